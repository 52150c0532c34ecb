"""Bilinear resizing with half-pixel centres."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf


def resize_bilinear(images: tf.Tensor, size: Sequence[int | tf.Tensor]) -> tf.Tensor:
    return tf.cast(tf.image.resize(images, size), images.dtype)
