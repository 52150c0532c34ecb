"""Bilinear resizing between the levels of a pyramid."""

from typing import Any

import keras
import tensorflow as tf

from tf_i2i.kernels import resize_bilinear
from tf_i2i.kernels.convolution import sizes
from tf_i2i.numeric.geometry import scaled_side


@keras.saving.register_keras_serializable("tf_i2i")
class Resize(keras.layers.Layer):
    """`layer(images, like)` resizes `images` to `scale` times the height and width of `like`."""

    def __init__(self, scale: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = scale

    def call(self, images: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
        return resize_bilinear(images, [scaled_side(size, self.scale) for size in sizes(like)[1:3]])

    def compute_output_shape(
        self, images_shape: tuple[int | None, ...], like_shape: tuple[int | None, ...]
    ) -> tuple[int | None, ...]:
        sides = (size and scaled_side(size, self.scale) for size in like_shape[1:3])
        return (images_shape[0], *sides, images_shape[-1])
