"""Adam as the papers' PyTorch code has it, with loss scaling and a guard against non-finite steps.

Keras's Adam puts epsilon elsewhere. Its LossScaleOptimizer tests the gradients before replicas sum
them, so one replica's overflow reaches the weights, and its scale has no floor.
"""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_i2i.config.common import Optimizer

EPSILON = 1e-8


class Adam:
    def __init__(self, weights: Sequence[keras.Variable], settings: Optimizer) -> None:
        self.weights = weights
        self.settings = settings
        self.count = tf.Variable(0.0, trainable=False)
        self.first = [tf.Variable(tf.zeros(weight.shape), trainable=False) for weight in weights]
        self.second = [tf.Variable(tf.zeros(weight.shape), trainable=False) for weight in weights]

    def minimize(self, tape: tf.GradientTape, loss: tf.Tensor, rate: tf.Tensor) -> None:
        gradients = tape.gradient(loss, [w.value for w in self.weights], unconnected_gradients="zero")
        beta_1, beta_2 = self.settings.beta_1, self.settings.beta_2
        count = self.count.assign_add(1)
        rate, correction = rate / (1 - beta_1**count), tf.math.rsqrt(1 - beta_2**count)
        for weight, gradient, first, second in zip(
            self.weights, gradients, self.first, self.second, strict=True
        ):
            mean = first.assign(beta_1 * first + (1 - beta_1) * gradient)
            square = second.assign(beta_2 * second + (1 - beta_2) * tf.square(gradient))
            moved = weight - rate * mean / (tf.sqrt(square) * correction + EPSILON)
            weight.assign(weight.constraint(moved) if weight.constraint else moved)
