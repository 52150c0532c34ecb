"""The one convolution layer."""

from typing import Any, Literal

import keras
import tensorflow as tf

from tf_i2i.kernels import Geometry, convolve


@keras.saving.register_keras_serializable("tf_i2i")
class Convolution(keras.layers.Layer):
    """A square convolution with the papers' padding and initial weights.

    `padding` is per side, and defaults to what keeps the size at stride 1; TensorFlow's "same" is
    lopsided for strided and even kernels. `upsampling` doubles the size with a 3×3 kernel.
    `deviation` is that of the first weights; None is He's, which keeps a signal's strength through a ReLU.
    A call's `slope` applies a leaky ReLU in the same pass over the features.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int,
        stride: int = 1,
        padding: int | None = None,
        reflect: bool = False,
        dilation: int = 1,
        upsampling: Literal["transposed", "nearest"] | None = None,
        deviation: float | None = 0.02,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.deviation = deviation
        if padding is None:
            padding = dilation * (kernel_size - 1) // 2
        if upsampling and (kernel_size, stride, padding, dilation) != (3, 1, 1, 1):
            raise ValueError("upsampling needs kernel_size=3, stride=1, padding=1 and dilation=1")
        self.filters = filters
        self.kernel_size = kernel_size
        self.geometry = Geometry(stride, padding, reflect, dilation, upsampling)

    def build(self, input_shape: tuple[int, ...]) -> None:
        channels = (input_shape[-1], self.filters)
        if self.geometry.upsampling == "transposed":
            channels = channels[::-1]
        self.first_deviation = self.deviation or (2 / input_shape[-1]) ** 0.5 / self.kernel_size
        with tf.init_scope():  # Inside a trace, making a variable takes ten times as long.
            self.kernel = self.add_weight(
                name="kernel",
                shape=(self.kernel_size, self.kernel_size, *channels),
                initializer=keras.initializers.RandomNormal(stddev=self.first_deviation),
            )
            self.bias = self.add_weight(name="bias", shape=(self.filters,), initializer="zeros")

    def call(self, images: tf.Tensor, slope: float | None = None) -> tf.Tensor:
        kernel, bias = map(tf.convert_to_tensor, (self.kernel, self.bias))
        return convolve(images, kernel, self.geometry, bias, slope)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        sides = (side and self.geometry.output_side(side, self.kernel_size) for side in input_shape[1:3])
        return (input_shape[0], *sides, self.filters)
