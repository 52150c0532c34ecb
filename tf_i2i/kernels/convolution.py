"""Convolution."""

from dataclasses import dataclass
from typing import Literal

import tensorflow as tf


@dataclass(frozen=True)
class Geometry:
    """Where a kernel is applied. Padding is per side, as in PyTorch."""

    stride: int = 1
    padding: int = 0
    reflect: bool = False
    dilation: int = 1
    upsampling: Literal["transposed", "nearest"] | None = None


def convolve(images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry) -> tf.Tensor:
    """[N, H, W, C] with a [k, k, C, K] kernel, or a [k, k, K, C] one if transposed."""
    if geometry.upsampling == "transposed":
        batch, height, width, _ = sizes(images)
        full = [batch, 2 * height + 1, 2 * width + 1, kernel.shape[2]]
        return tf.nn.conv2d_transpose(images, kernel, full, 2, "VALID")[:, 1:, 1:]
    if geometry.upsampling == "nearest":
        images = tf.nn.depth_to_space(tf.concat([images] * 4, axis=-1), 2)
    if geometry.padding:
        margin = [geometry.padding] * 2
        images = tf.pad(
            images, [[0, 0], margin, margin, [0, 0]], "REFLECT" if geometry.reflect else "CONSTANT"
        )
    return tf.nn.conv2d(images, kernel, geometry.stride, "VALID", dilations=geometry.dilation)


def sizes(tensor: tf.Tensor) -> list[int | tf.Tensor]:
    """Each dimension as an int where it is known, so that static graphs hold no shape arithmetic."""
    return [tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)]
