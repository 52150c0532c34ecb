"""Convolutions as XLA runs them in translation, where weights never change.

Tiles have one shape whatever the picture's, and weights are arguments. So all the layers of one
form share a program, and a new picture size compiles nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.kernels import Geometry, winograd
from tf_i2i.kernels.convolution import has_spectrum
from tf_i2i.layers import Convolution

Program = Callable[..., tf.Tensor]


@dataclass(frozen=True)
class Form:
    """All that a tile's program depends on."""

    geometry: Geometry
    kernel_shape: tuple[int, ...]
    window_shape: tuple[int, ...]
    side: int

    def convolve(self, window: tf.Tensor, *weights: tf.Tensor) -> tf.Tensor:
        """From a window that holds all that a tile depends on, padding included, to the tile."""
        if not self.geometry.upsampling:
            return convolve(replace(self.geometry, padding=0, reflect=False), window, *weights)
        start = 2 * (self.geometry.upsampling == "nearest")
        inner = slice(start, start + self.side)
        return convolve(replace(self.geometry, reflect=False), window, *weights)[:, inner, inner]

    def program(self, weights: list[tf.Tensor]) -> Program:
        """`convolve` with these weights. The first call to any of a form's programs compiles them all."""
        function = _traced(self, *(tf.TensorSpec(weight.shape) for weight in weights))
        # An ordinary call checks each argument's type in Python, for a tenth of the time that a tile takes.
        return lambda window: function._call_flat([window, *weights], function.captured_inputs)


def plain_weights(layer: Convolution) -> list[tf.Tensor]:
    return [tf.convert_to_tensor(layer.kernel), tf.convert_to_tensor(layer.bias)]


def prepared_weights(layer: Convolution) -> list[tf.Tensor]:
    """Adds a wide kernel's Winograd spectrum, which takes as long to find as a small tile does to run."""
    weights = plain_weights(layer)
    if has_spectrum(weights[0], layer.geometry):
        weights.append(winograd.spectrum(weights[0]))
    return weights


def convolve(geometry: Geometry, images: tf.Tensor, kernel: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
    return kernels.convolve(images, kernel, geometry, *others)


@cache
def _traced(form: Form, *weights: tf.TensorSpec) -> tf.types.experimental.ConcreteFunction:
    function = kernels.compiled(form.convolve, xla=True)
    return function.get_concrete_function(tf.TensorSpec(form.window_shape), *weights)
