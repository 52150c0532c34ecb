"""Bilinear resizing between the levels of a pyramid."""

from typing import Any

import keras
import tensorflow as tf

from tf_i2i.kernels import resize_bilinear
from tf_i2i.kernels.convolution import sizes


@keras.saving.register_keras_serializable("tf_i2i")
class Resize(keras.layers.Layer):
    """`layer(images, like)` resizes `images` to `scale` times the height and width of `like`."""

    def __init__(self, scale: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = scale

    def side(self, size: Any) -> Any:
        """Rounds in integers, so that Python, TensorFlow and an export all find the same size."""
        return (size * round(self.scale * 4096) + 2048) // 4096

    def call(self, images: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
        return resize_bilinear(images, [self.side(size) for size in sizes(like)[1:3]])

    def compute_output_shape(
        self, images_shape: tuple[int | None, ...], like_shape: tuple[int | None, ...]
    ) -> tuple[int | None, ...]:
        return (images_shape[0], *(size and self.side(size) for size in like_shape[1:3]), images_shape[-1])
