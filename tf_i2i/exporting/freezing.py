"""A network as a function of its inputs alone."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_i2i.kernels.portable import Portable


def frozen(network: keras.Model, form: Portable) -> Callable[..., tf.Tensor]:
    """Calls `network` in `form`, with constants for weights: no loader has variables to restore."""

    def call(*inputs: tf.Tensor) -> tf.Tensor:
        constants = [(weight, tf.constant(values)) for weight, values in weights]
        with keras.StatelessScope(constants), form.applied():
            return network(*inputs)

    with tf.init_scope():
        weights = [(weight, weight.numpy()) for weight in network.weights]
    return call
