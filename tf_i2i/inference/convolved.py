"""A convolution layer, tile by tile."""

import numpy as np

from tf_i2i.inference.maps import Cut, Map, Tiled, as_slice, overlap
from tf_i2i.numeric.frozen import FrozenConvolution
from tf_i2i.numeric.geometry import Geometry


class Convolved(Tiled):
    def __init__(self, source: Map, geometry: Geometry, program: FrozenConvolution, cut: Cut) -> None:
        """`program` convolves a window that holds its own padding."""
        self.geometry, self.program = geometry, program
        self.kernel_size, filters = program.kernel_shape[0], len(program.bias)
        step = 0.5 if self.geometry.upsampling else self.geometry.stride
        stride = source.stride * step
        height, width = (self.geometry.output_side(side, self.kernel_size) for side in source.size)
        tile_size = cut((height, width), max(filters, source.channels * step**2), stride)
        super().__init__([source], (height, width), filters, tile_size)
        self.stride = stride
        self.products = source.channels * self.kernel_size**2 * min(step, 1) ** 2

    def reach(self, span: range, axis: int = 0) -> range:
        geometry = self.geometry
        if geometry.upsampling:
            return range(span.start // 2 - (geometry.upsampling == "nearest"), (span.stop + 1) // 2 + 1)
        last = (span.stop - 1) * geometry.stride + geometry.dilation * (self.kernel_size - 1)
        return range(span.start * geometry.stride - geometry.padding, last + 1 - geometry.padding)

    def compute(self, rows: range, columns: range) -> np.ndarray:
        down, across = self.reach(rows), self.reach(columns)
        window = np.empty((len(down), len(across), self.sources[0].channels), np.float32)
        self._read_padded(down, across, window)
        start = 2 * (self.geometry.upsampling == "nearest")
        return self.program(window[None])[0, start : start + len(rows), start : start + len(columns)]

    def _read_padded(self, rows: range, columns: range, out: np.ndarray) -> None:
        """Reads the source, and pads only where the rectangle passes the edge of the whole map."""
        source = self.sources[0]
        down, across = overlap(rows, range(source.size[0])), overlap(columns, range(source.size[1]))
        source.read(down, across, out[as_slice(down, rows.start), as_slice(across, columns.start)])
        # Mirroring an enlarged map repeats the edge of the small one. A transposed kernel always meets zeros.
        mirrors = self.geometry.reflect and self.geometry.upsampling != "transposed"
        repeats = self.geometry.upsampling == "nearest"
        for lines, span, length in (
            (out, rows, source.size[0]),
            (out.swapaxes(0, 1), columns, source.size[1]),
        ):
            for index in (*range(span.start, 0), *range(length, span.stop)):
                twin = -index - repeats if index < 0 else 2 * (length - 1) - index + repeats
                lines[index - span.start] = lines[twin - span.start] if mirrors else 0
