"""Convolutions as XLA runs them in translation, where weights never change.

Weights are arguments, and no program depends on the picture's size. So all the layers of one form
share a program, and a job of many sizes compiles only a few.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.kernels import Geometry, pixels, winograd_forward
from tf_i2i.kernels.convolution import has_spectrum
from tf_i2i.kernels.winograd import TILE, tiling
from tf_i2i.layers import Convolution

Program = Callable[..., tf.Tensor]


class Form(ABC):
    """All that a program depends on."""

    @property
    @abstractmethod
    def inputs(self) -> list[tf.TensorSpec]: ...

    @abstractmethod
    def convolve(self, *inputs_and_weights: tf.Tensor) -> tf.Tensor: ...

    def program(self, weights: list[tf.Tensor]) -> Program:
        """`convolve` with these weights. The first call to any of a form's programs compiles them all."""
        function = _traced(self, *(tf.TensorSpec(weight.shape) for weight in weights))
        # An ordinary call checks each argument's type in Python, for a tenth of the time that a tile takes.
        return lambda *inputs: function._call_flat([*inputs, *weights], function.captured_inputs)


@dataclass(frozen=True)
class TileForm(Form):
    """From a window that holds all that a square tile depends on, padding included, to the tile."""

    geometry: Geometry
    kernel_shape: tuple[int, ...]
    window_shape: tuple[int, ...]
    side: int

    @property
    def inputs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec(self.window_shape)]

    def convolve(self, *inputs_and_weights: tf.Tensor) -> tf.Tensor:
        if not self.geometry.upsampling:
            return convolve(replace(self.geometry, padding=0, reflect=False), *inputs_and_weights)
        start = 2 * (self.geometry.upsampling == "nearest")
        inner = slice(start, start + self.side)
        return convolve(replace(self.geometry, reflect=False), *inputs_and_weights)[:, inner, inner]


@dataclass(frozen=True)
class ListForm(Form):
    """Winograd's convolution from a list of pixels to another. The window's shape is in two more inputs."""

    kernel_shape: tuple[int, ...]
    tiles: int

    @property
    def inputs(self) -> list[tf.TensorSpec]:
        outputs = self.tiles * (TILE + 1 - self.kernel_shape[0]) ** 2
        grids = (tf.TensorSpec(shape, tf.int32) for shape in ([TILE, TILE, self.tiles], [outputs]))
        return [tf.TensorSpec([self.tiles * TILE**2, self.kernel_shape[2]]), *grids]

    def convolve(self, *inputs_and_weights: tf.Tensor) -> tf.Tensor:
        window, tiles, order, kernel, bias, *spectrum = inputs_and_weights
        outputs = winograd_forward.correlate_listed(window, tiles, kernel.shape[0], spectrum)
        return pixels.gather(outputs, order, zeros=False) + bias


@lru_cache(maxsize=32)
def listed(kernel_shape: tuple[int, ...], height: int, width: int) -> tuple[ListForm, tf.Tensor, tf.Tensor]:
    """The form for a window of this size, and the two inputs that describe the window."""
    tiles, order = tiling(pixels.numbers(1, height, width), kernel_shape[0])
    # Idle tiles fill up to one of four counts in each octave, so that many sizes share a program.
    tiles = np.pad(tiles, [(0, -len(tiles) % 2 ** max(len(tiles).bit_length() - 3, 4)), (0, 0)])
    form = ListForm(kernel_shape, len(tiles))
    order = np.resize(order, form.inputs[2].shape)
    return form, tf.constant(tiles.T.reshape(TILE, TILE, -1)), tf.constant(order)


def is_wide(layer: Convolution) -> bool:
    return has_spectrum(layer.kernel, layer.geometry) and layer.geometry.dilation == 1


def plain_weights(layer: Convolution) -> list[tf.Tensor]:
    return [tf.convert_to_tensor(layer.kernel), tf.convert_to_tensor(layer.bias)]


def prepared_weights(layer: Convolution) -> list[tf.Tensor]:
    """Adds a wide kernel's Winograd spectrum, which takes as long to find as a small tile does to run."""
    kernel, bias = plain_weights(layer)
    return [kernel, bias, *(winograd_forward.spectrum_rows(kernel) if is_wide(layer) else [])]


def convolve(
    geometry: Geometry, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, *spectrum: tf.Tensor
) -> tf.Tensor:
    if not spectrum:
        return kernels.convolve(images, kernel, geometry, bias)
    grid = geometry.padded(pixels.numbers(*images.shape[:3]))
    return winograd_forward.correlate(images, grid, kernel.shape[0], spectrum) + bias


@cache
def _traced(form: Form, *weights: tf.TensorSpec) -> tf.types.experimental.ConcreteFunction:
    function = kernels.compiled(form.convolve, xla=True)
    return function.get_concrete_function(*form.inputs, *weights)
