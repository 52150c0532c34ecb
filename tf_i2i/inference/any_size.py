"""A generator for pictures of any size, as one Keras model. The exports are made from it."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_i2i.kernels.convolution import sizes
from tf_i2i.networks.generator import Generator, Network


def _padded_side(generator: Generator, size: Any) -> Any:
    """The length, an int or a tensor like `size`, to which a side is padded for `generator`."""
    least = (max if isinstance(size, int) else tf.maximum)(size, generator.smallest_side)
    return (least + generator.size_multiple - 1) // generator.size_multiple * generator.size_multiple


@keras.saving.register_keras_serializable("tf_i2i")
class AnySize(Network):
    """[N, H, W, 3] in [0, 1] to the same, from 1×1 up: mirrors the bottom and right edges, runs, crops.

    A generator with a style input gets `model(images, style)`, [N or 1, style_size], or else the fixed
    `code`, which is zeros by default. Known sizes give only operators that a phone's GPU accepts.
    """

    def __init__(self, generator: Generator, code: Sequence[float] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.generator = generator
        self.code = (0.0,) * generator.style_size if code is None else tuple(map(float, code))

    def call(self, images: tf.Tensor, style: tf.Tensor | None = None) -> tf.Tensor:
        _, height, width, _ = sizes(images)
        padded = images * 2 - 1
        for axis, size in ((1, height), (2, width)):
            padded = _mirror(padded, axis, size, _padded_side(self.generator, size))
        if self.generator.style_size:
            outputs = self.generator(
                padded, tf.constant([self.code], padded.dtype) if style is None else style
            )
        else:
            outputs = self.generator(padded)
        if not (images.shape[1:].is_fully_defined() and outputs.shape[1:] == images.shape[1:]):
            outputs = outputs[:, :height, :width]
        return outputs * 0.5 + 0.5

    def compute_output_shape(self, images_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return images_shape

    def get_config(self) -> dict[str, Any]:
        generator = keras.saving.serialize_keras_object(self.generator)
        return {"name": self.name, "generator": generator, "code": list(self.code)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> AnySize:
        return cls(**{**config, "generator": keras.saving.deserialize_keras_object(config["generator"])})

    def build_from_config(self, config: dict[str, Any]) -> None:
        self.create_weights()


def _mirror(images: tf.Tensor, axis: int, size: Any, target: Any) -> tf.Tensor:
    """Extends an axis from `size` to `target` as `np.pad(mode="reflect")` does, folding many times over."""
    if not isinstance(size, int):
        period = tf.maximum(2 * size - 2, 1)
        phase = tf.range(target) % period
        return tf.gather(images, tf.minimum(phase, period - phase), axis=axis)
    if size == 1:
        images, size = tf.concat([images, images], axis), 2
    while size < target:
        margin = min(target - size, size - 1)
        images = tf.pad(images, [[0, margin * (index == axis)] for index in range(4)], "REFLECT")
        size += margin
    return images
