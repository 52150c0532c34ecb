"""Control over where XLA's fused loops end."""

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla


@tf.custom_gradient
def fenced(tensor: tf.Tensor) -> tf.Tensor:
    """The same values, written to memory in this very shape.

    XLA would otherwise repeat their arithmetic in each reader, or shape the loop after a later reshape.
    A loop whose innermost axis mixes pixels and channels is not vectorised, and three times as slow.
    """
    return xla.optimization_barrier(tensor)[0] if tf.inside_function() else tensor, lambda upstream: upstream
