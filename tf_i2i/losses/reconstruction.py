"""Distances between pictures or codes, and roughness."""

import tensorflow as tf


def l1(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.abs(tf.cast(first, tf.float32) - tf.cast(second, tf.float32)))


def mean_square(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(tf.cast(values, tf.float32)))


def cosine_distance(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """The mean of |1 - cosine| between each pixel's colours. Mid-grey is the zero vector, hence the floor."""
    first, second = (tf.math.l2_normalize(tf.cast(x, tf.float32), -1, 1e-6) for x in (first, second))
    return tf.reduce_mean(tf.abs(1 - tf.reduce_sum(first * second, axis=-1)))


def total_variation(images: tf.Tensor) -> tf.Tensor:
    """TuiGAN's form. The sum printed by Li et al. would swamp the other losses at their weight."""
    images = tf.cast(images, tf.float32)
    return 2 * (
        mean_square(images[:, 1:] - images[:, :-1]) + mean_square(images[:, :, 1:] - images[:, :, :-1])
    )
