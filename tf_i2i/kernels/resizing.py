"""Bilinear resizing with half-pixel centres."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tf_i2i.kernels.forms import fused, fuses, rewrites


def resize_bilinear(images: tf.Tensor, size: Sequence[int | tf.Tensor]) -> tf.Tensor:
    if fuses(images) or rewrites(images):
        return _by_matrices(*size)(images)
    # In float32: under XLA the gradient comes out in that type, whatever the input was.
    return tf.cast(tf.image.resize(tf.cast(images, tf.float32), size), images.dtype)


@functools.cache
def _by_matrices(height: int, width: int) -> Callable[[tf.Tensor], tf.Tensor]:
    def resize(images: tf.Tensor) -> tf.Tensor:
        rows = tf.einsum("yh,nhwc->nywc", _interpolation(images.shape[1], height), images)
        return tf.einsum("xw,nywc->nyxc", _interpolation(images.shape[2], width), rows)

    return fused(resize)


def _interpolation(old: int, new: int) -> np.ndarray:
    centres = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
    return np.maximum(1 - np.abs(centres[:, None] - np.arange(old)), 0).astype(np.float32)
