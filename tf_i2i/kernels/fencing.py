"""Control over where XLA's fused loops end."""

from collections.abc import Sequence

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla


@tf.custom_gradient
def fenced(tensor: tf.Tensor) -> tf.Tensor:
    """The same values, written to memory in this very shape.

    XLA would otherwise repeat their arithmetic in each reader, or shape the loop after a later reshape.
    A loop whose innermost axis mixes pixels and channels is not vectorised, and three times as slow.
    """
    return fenced_together(tensor)[0], lambda upstream: upstream


def fenced_together(*tensors: tf.Tensor) -> Sequence[tf.Tensor]:
    """Nothing reads one of the results before all are written. There is no gradient."""
    return xla.optimization_barrier(*tensors) if tf.inside_function() else tensors
