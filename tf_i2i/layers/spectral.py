"""Spectral normalisation that leaves the stored kernel alone."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("tf_i2i")
class SpectralNormalization(keras.layers.Wrapper):
    """Calls a layer with its `kernel` (or `embeddings`) divided by its largest singular value, estimated.

    Keras's wrapper overwrites the kernel, which stops the gradient through sigma and rounds the
    kernel under mixed precision. This one divides in the forward pass, in float32. Every call
    iterates from the stored vector; a call with `training=True` also stores the new vector.
    """

    def __init__(self, layer: keras.layers.Layer, power_iterations: int = 1, **kwargs: Any) -> None:
        if power_iterations < 1:
            raise ValueError(f"power_iterations must be at least 1, not {power_iterations}")
        # The wrapper's own policy decides how it reads the kernel; the wrapped layer keeps its policy.
        super().__init__(layer, **{**kwargs, "dtype": "float32", "autocast": False})
        self.power_iterations = power_iterations

    def build(self, input_shape: tuple[int, ...]) -> None:
        super().build(input_shape)
        self.vector = self.add_weight(
            name="vector",
            shape=(1, self._weight().shape[-1]),
            initializer=keras.initializers.RandomNormal(stddev=1.0),
            trainable=False,
            aggregation="only_first_replica",
        )

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        kernel = tf.convert_to_tensor(self._weight())
        matrix = tf.reshape(kernel, [-1, kernel.shape[-1]])
        right = stored = tf.convert_to_tensor(self.vector)
        for _ in range(self.power_iterations):
            left = tf.stop_gradient(tf.math.l2_normalize(tf.matmul(right, matrix, transpose_b=True)))
            projection = tf.matmul(left, matrix)
            right = tf.stop_gradient(tf.math.l2_normalize(projection))
        sigma = tf.reduce_sum(projection * right)
        # A kernel of zeros passes as it is, and must not leave a vector of zeros, which would never recover.
        if training:
            self.vector.assign(tf.where(sigma > 0, right, stored))
        normalized = kernel / tf.where(sigma > 0, sigma, 1.0)

        # The other weights are named too, because this scope hides one that the caller may have opened.
        values = [(w, normalized if w is self._weight() else w) for w in self.layer.weights]
        with keras.StatelessScope(values, collect_losses=True, initialize_variables=False) as scope:
            outputs = self.layer(inputs)
        for loss in scope.losses:
            self.add_loss(loss)
        return outputs

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return self.layer.compute_output_shape(input_shape)

    def compute_output_spec(self, inputs: keras.KerasTensor, training: bool = False) -> keras.KerasTensor:
        return self.layer.compute_output_spec(inputs)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "power_iterations": self.power_iterations}

    def _weight(self) -> keras.Variable:
        weight = getattr(self.layer, "kernel", getattr(self.layer, "embeddings", None))
        if not isinstance(weight, keras.Variable):
            raise ValueError(f"{type(self.layer).__name__} has no kernel or embeddings to normalise")
        return weight
