"""Bilinear resizing with half-pixel centres."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tf_i2i.kernels.forms import fused, fuses, rewrites
from tf_i2i.kernels.gathering import take
from tf_i2i.numeric import pixels


def resize_bilinear(images: tf.Tensor, size: Sequence[int | tf.Tensor]) -> tf.Tensor:
    if fuses(images) or rewrites(images):
        return _by_neighbours(*size)(images)
    # In float32: under XLA the gradient comes out in that type, whatever the input was.
    return tf.cast(tf.image.resize(tf.cast(images, tf.float32), size), images.dtype)


@functools.cache
def _by_neighbours(height: int, width: int) -> Callable[[tf.Tensor], tf.Tensor]:
    def resize(images: tf.Tensor) -> tf.Tensor:
        return _along(2, width, _along(1, height, images))

    return fused(resize)


def _along(axis: int, new: int, images: tf.Tensor) -> tf.Tensor:
    old = images.shape[axis]
    centres = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
    grid = pixels.numbers(*images.shape[:3])
    before, after = (take(images, grid.take(f(centres).astype(int), axis)) for f in (np.floor, np.ceil))
    share = (centres % 1).astype(np.float32).reshape(-1, *[1] * (3 - axis))
    return before * (1 - share) + after * share
