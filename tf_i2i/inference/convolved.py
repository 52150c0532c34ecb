"""A convolution layer, tile by tile."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_i2i.inference.maps import Map, Tiled, as_slice, overlap
from tf_i2i.inference.programs import Form, Program, TileForm, is_wide, listed, plain_weights
from tf_i2i.layers import Convolution

ALIGNMENT = 64
LARGE_MAP = 1 << 25
ONE_PIECE_TILES = 16
WIDEST_CACHED = 128


class Convolved(Tiled):
    program: Program | None = None
    """Runs a window of the form's shape. Without one, tiles go through plain operators."""

    def __init__(self, source: Map, layer: Convolution, side: Callable[[float, float], int]) -> None:
        """`side(values, stride)` picks the tiles from the values that one pixel touches, and its stride."""
        self.layer, self.geometry = layer, layer.geometry
        step = 0.5 if self.geometry.upsampling else self.geometry.stride
        stride = source.stride * step
        _, height, width, channels = layer.compute_output_shape((1, *source.size, source.channels))
        assert height and width and channels
        super().__init__(
            [source], (height, width), channels, side(max(channels, source.channels * step**2), stride)
        )
        self.stride = stride
        self.products = source.channels * layer.kernel_size**2 * min(step, 1) ** 2
        window = len(self.reach(range(self.side)))
        self.tile_form = TileForm(
            self.geometry, tuple(layer.kernel.shape), (1, window, window, source.channels), self.side
        )
        self.form: Form = self.tile_form

    def reach(self, span: range, axis: int = 0) -> range:
        geometry = self.geometry
        if geometry.upsampling:
            return range(span.start // 2 - (geometry.upsampling == "nearest"), (span.stop + 1) // 2 + 1)
        last = (span.stop - 1) * geometry.stride + geometry.dilation * (self.layer.kernel_size - 1)
        return range(span.start * geometry.stride - geometry.padding, last + 1 - geometry.padding)

    def fills(self, rows: range, columns: range) -> bool:
        """Whether a tile is worth a program. Plain operators are half as fast, and compute nothing spare."""
        return 2 * len(rows) * len(columns) >= self.side**2

    def compute(self, rows: range, columns: range) -> np.ndarray:
        down, across = self.reach(rows), self.reach(columns)
        program = self.program if self.fills(rows, columns) else None
        fitted = 1, len(down), len(across), self.sources[0].channels
        window = _aligned(self.tile_form.window_shape if program else fitted)
        window[0, len(down) :] = window[0, :, len(across) :] = 0
        self._read_padded(down, across, window[0, : len(down), : len(across)])
        tensor = _as_tensor(window)
        outputs = program(tensor) if program else self.tile_form.convolve(tensor, *plain_weights(self.layer))
        tile = np.asarray(outputs)[0, : len(rows), : len(columns)]
        # glibc cannot fit one of TensorFlow's aligned blocks into the gap that another has left, so
        # keeping them would double a large map's memory.
        return tile.copy() if self.count > LARGE_MAP else tile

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


class ConvolvedWhole(Convolved):
    """A wide layer's small map in one piece.

    Each tile would read the whole spectrum, and most would lie at an edge and be part empty.
    """

    def __init__(self, source: Map, layer: Convolution) -> None:
        super().__init__(source, layer, lambda *_: max(source.size))
        self.window = [self.reach(range(length)) for length in self.size]
        self.form, *self.grids = listed(tuple(layer.kernel.shape), *map(len, self.window))

    def fills(self, rows: range, columns: range) -> bool:
        return True

    def compute(self, rows: range, columns: range) -> np.ndarray:
        if not self.program:
            return super().compute(rows, columns)
        down, across = self.window
        listing = _aligned(self.form.inputs[0].shape)
        self._read_padded(
            down, across, listing[: len(down) * len(across)].reshape(len(down), len(across), -1)
        )
        outputs = np.asarray(self.program(_as_tensor(listing), *self.grids))
        return outputs[: len(rows) * len(columns)].reshape(len(rows), len(columns), -1)


def convolved(source: Map, layer: Convolution, side: Callable[[float, float], int]) -> Convolved:
    tiled = Convolved(source, layer, side)
    if not is_wide(layer):
        return tiled
    if tiled.size == source.size and math.prod(tiled.size) <= ONE_PIECE_TILES * tiled.side**2:
        return ConvolvedWhole(source, layer)
    # Each tile reads the whole spectrum, which for a smaller one costs more than the cache saves.
    return Convolved(source, layer, lambda values, stride: side(min(values, WIDEST_CACHED), stride))


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty float32 array that TensorFlow can use without copying it."""
    count = math.prod(shape)
    memory = np.empty(count + ALIGNMENT // 4, np.float32)
    start = -memory.ctypes.data % ALIGNMENT // 4
    return memory[start : start + count].reshape(shape)


def _as_tensor(aligned: np.ndarray) -> tf.Tensor:
    return tf.experimental.dlpack.from_dlpack(aligned.__dlpack__())
