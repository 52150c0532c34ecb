"""Training state that is no weight."""

from typing import Any

import tensorflow as tf


def local_variable(value: Any) -> tf.Variable:
    """A variable that each replica updates by itself, all in the same way, so nothing is sent."""
    return tf.Variable(
        value,
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
    )
