"""Per-picture, per-channel statistics and their removal.

The fast forms centre on a mean that is cut off from the gradient, and add back a term that is zero
and carries the mean's gradient. That is exact at every order, and spares two passes over the features.
"""

import tensorflow as tf

from tf_i2i.kernels import portable
from tf_i2i.kernels.forms import rewrites
from tf_i2i.kernels.keeping import kept


def moments(features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean and biased variance of [N, H, W, C] over H and W, each [N, 1, 1, C]."""
    if form := portable.active.get():
        return form.moments(features)
    mean = tf.reduce_mean(features, [1, 2], keepdims=True)
    if not rewrites(features):
        return mean, tf.reduce_mean(tf.math.squared_difference(features, mean), [1, 2], keepdims=True)
    mean = kept(mean)
    centre = tf.stop_gradient(mean)
    spread = kept(tf.reduce_mean(tf.square(features - centre), [1, 2], keepdims=True))
    return mean, spread - tf.square(mean - centre)


def arithmetic() -> portable.Portable:
    """What a norm's formula is computed by."""
    return portable.active.get() or portable.Portable()


def normalize(features: tf.Tensor, mean: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor | None) -> tf.Tensor:
    """(features - mean) * scale + offset, with the last three per picture and channel."""
    if rewrites(features):
        centre = tf.stop_gradient(mean)
        mean, offset = centre, (centre - mean) * scale + (0 if offset is None else offset)
    scaled = (features - mean) * scale
    return scaled if offset is None else scaled + offset
