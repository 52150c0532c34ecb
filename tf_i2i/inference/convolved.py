"""A convolution layer, tile by tile.

Tiles have one shape whatever the picture's, and weights are arguments. So all the layers of one
form share one XLA program, and a new picture size compiles nothing.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.inference.maps import Map, Tiled, as_slice, overlap
from tf_i2i.layers import Convolution

ALIGNMENT = 64
_tracing = threading.Lock()


@dataclass(frozen=True)
class Form:
    """All that a tile's program depends on."""

    geometry: kernels.Geometry
    kernel_shape: tuple[int, ...]
    window_shape: tuple[int, ...]
    side: int


class Convolved(Tiled):
    compiled = False
    """Whether tiles run as an XLA program, or as plain operators."""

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
        self.work = source.channels * layer.kernel_size**2 * min(step, 1) ** 2
        window = len(self.reach(range(self.side)))
        self.form = Form(
            self.geometry, tuple(layer.kernel.shape), (1, window, window, source.channels), self.side
        )
        self.weights = tf.convert_to_tensor(layer.kernel), tf.convert_to_tensor(layer.bias)

    def reach(self, span: range, axis: int = 0) -> range:
        geometry = self.geometry
        if geometry.upsampling:
            return range(span.start // 2 - (geometry.upsampling == "nearest"), (span.stop + 1) // 2 + 1)
        last = (span.stop - 1) * geometry.stride + geometry.dilation * (self.layer.kernel_size - 1)
        return range(span.start * geometry.stride - geometry.padding, last + 1 - geometry.padding)

    def compute(self, rows: range, columns: range) -> np.ndarray:
        reaches = self.reach(rows), self.reach(columns)
        shape = (
            self.form.window_shape if self.compiled else (1, *map(len, reaches), self.form.window_shape[3])
        )
        window = _aligned(shape)
        if shape[1:3] != tuple(map(len, reaches)):
            window.fill(0)
        self._read_padded(*reaches, window[0, : len(reaches[0]), : len(reaches[1])])
        tensor = tf.experimental.dlpack.from_dlpack(window.__dlpack__())
        if self.compiled:
            with _tracing:
                function = _program(self.form)
            outputs = function(tensor, *self.weights)
        else:
            outputs = _convolve_window(self.form, tensor, *self.weights)
        return np.asarray(outputs)[0, : len(rows), : len(columns)]

    def warm_up(self) -> None:
        """Compiles this layer's program."""
        with _tracing:
            function = _program(self.form)
        function(tf.zeros(self.form.window_shape), *self.weights)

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


def _convolve_window(form: Form, window: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    geometry = form.geometry
    if not geometry.upsampling:
        return kernels.convolve(window, kernel, replace(geometry, padding=0, reflect=False)) + bias
    start = 2 * (geometry.upsampling == "nearest")
    inner = slice(start, start + form.side)
    return kernels.convolve(window, kernel, replace(geometry, reflect=False))[:, inner, inner] + bias


@cache
def _program(form: Form) -> Callable[..., tf.Tensor]:
    function = kernels.compiled(lambda *tensors: _convolve_window(form, *tensors), xla=True)
    filters = form.kernel_shape[2 if form.geometry.upsampling == "transposed" else 3]
    return function.get_concrete_function(
        *map(tf.TensorSpec, (form.window_shape, form.kernel_shape, [filters]))
    )


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty float32 array that TensorFlow can use without copying it."""
    count = shape[1] * shape[2] * shape[3]
    memory = np.empty(count + ALIGNMENT // 4, np.float32)
    start = -memory.ctypes.data % ALIGNMENT // 4
    return memory[start : start + count].reshape(shape)
