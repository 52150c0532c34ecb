"""ReLU and leaky ReLU."""

import keras
import tensorflow as tf

from tf_i2i.kernels.forms import fuses


def rectify(features: tf.Tensor, slope: float | None) -> tf.Tensor:
    """`slope` is that of the negative side; None leaves the features alone."""
    if slope is None:
        return features
    if not slope:
        return keras.ops.relu(features)
    if not fuses(features):
        return keras.ops.leaky_relu(features, slope)

    # TensorFlow's own gradient keeps the inputs in memory, and at the second order sends zeros
    # back through every earlier layer. The outputs have the same signs, and the next layer keeps them anyway.
    @tf.custom_gradient
    def leaky(features: tf.Tensor) -> tf.Tensor:
        outputs = tf.nn.leaky_relu(features, slope)
        signs = tf.stop_gradient(outputs)
        return outputs, lambda upstream: tf.raw_ops.LeakyReluGrad(
            gradients=upstream, features=signs, alpha=slope
        )

    return leaky(features)
