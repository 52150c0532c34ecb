"""Per-picture, per-channel statistics and their removal, in float32."""

import tensorflow as tf


def moments(features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean and biased variance of [N, H, W, C] over H and W, each [N, 1, 1, C]."""
    mean = tf.reduce_mean(features, [1, 2], keepdims=True)
    return mean, tf.reduce_mean(tf.math.squared_difference(features, mean), [1, 2], keepdims=True)


def normalize(features: tf.Tensor, mean: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor | None) -> tf.Tensor:
    """(features - mean) * scale + offset, with the last three per picture and channel."""
    scaled = (features - mean) * scale
    return scaled if offset is None else scaled + offset
