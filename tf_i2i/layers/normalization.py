"""Instance norm, layer norm and AdaLIN: one layer that measures, and three ways to use the result."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.layers import statistics
from tf_i2i.numeric import norms


class Normalization(keras.layers.Layer):
    """Normalises each picture by its own statistics, in training and inference, in float32.

    A call's `slope` applies a leaky ReLU in the same pass over the features.
    """

    formula: str
    """Its name in `norms.FORMULAS`."""

    def __init__(self, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.epsilon = epsilon
        self.input_spec = keras.InputSpec(ndim=4)

    def call(self, features: tf.Tensor, slope: float | None = None) -> tf.Tensor:
        return self._normalize(features, (), slope)

    def compute_output_shape(self, features_shape: tuple[int, ...]) -> tuple[int, ...]:
        return features_shape

    def _normalize(self, features: tf.Tensor, style: tuple[tf.Tensor, ...], slope: float | None) -> tf.Tensor:
        source = statistics.source.get()
        if isinstance(source, statistics.Measured):
            normalize = _shared_kernel(self.formula, self.epsilon, slope, source)
        else:
            normalize = _normalizer(self.formula, self.epsilon, slope, source, self)
        return tf.cast(normalize(tf.cast(features, tf.float32), *self._parameters(style)), self.compute_dtype)

    def _parameters(self, style: tuple[tf.Tensor, ...]) -> list[tf.Tensor]:
        return [tf.cast(tf.convert_to_tensor(value), tf.float32) for value in (*self.weights, *style)]

    def _per_channel(self, name: str, channels: int, value: float, **kwargs: Any) -> keras.Variable:
        initializer = keras.initializers.Constant(value)
        with tf.init_scope():
            return self.add_weight(
                name=name, shape=(channels,), initializer=initializer, autocast=False, **kwargs
            )


def _normalizer(
    formula: str,
    epsilon: float,
    slope: float | None,
    source: statistics.StatisticsSource,
    layer: Normalization | None = None,
) -> Callable[..., tf.Tensor]:
    def normalization(features: tf.Tensor, *parameters: tf.Tensor) -> tf.Tensor:
        mean, variance = source(layer, features)
        scale, offset = norms.FORMULAS[formula](kernels.arithmetic(), mean, variance, epsilon, *parameters)
        return kernels.rectify(kernels.normalize(features, mean, scale, offset), slope)

    return normalization


@functools.cache
def _shared_kernel(*settings: Any) -> Callable[..., tf.Tensor]:
    return kernels.fused(_normalizer(*settings))


@keras.saving.register_keras_serializable("tf_i2i")
class InstanceNormalization(Normalization):
    """Each channel of each picture to mean 0 and variance 1; with `affine`, a learned gamma and beta.

    `gamma` is the value that it starts from.
    """

    formula = "instance"

    def __init__(self, affine: bool = True, epsilon: float = 1e-5, gamma: float = 1.0, **kwargs: Any) -> None:
        super().__init__(epsilon, **kwargs)
        self.affine = affine
        self.initial_gamma = gamma

    def build(self, features_shape: tuple[int, ...]) -> None:
        if self.affine:
            self.gamma = self._per_channel("gamma", features_shape[-1], self.initial_gamma)
            self.beta = self._per_channel("beta", features_shape[-1], 0)


@keras.saving.register_keras_serializable("tf_i2i")
class LayerNormalization(Normalization):
    """Each picture, over height, width and channels at once; then a gamma and beta per channel."""

    formula = "layer"

    def build(self, features_shape: tuple[int, ...]) -> None:
        self.gamma = self._per_channel("gamma", features_shape[-1], 1)
        self.beta = self._per_channel("beta", features_shape[-1], 0)


@keras.saving.register_keras_serializable("tf_i2i")
class UnitInterval(keras.constraints.Constraint):
    def __call__(self, weight: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(weight, 0.0, 1.0)


@keras.saving.register_keras_serializable("tf_i2i")
class AdaLIN(Normalization):
    """gamma * (rho * instance norm + (1 - rho) * layer norm) + beta: `layer(features, gamma, beta)`.

    gamma and beta are [N, C]. rho is learned per channel, and a constraint keeps it in [0, 1].
    """

    formula = "adalin"

    def __init__(
        self, rho: float = 0.9, learn_rho: bool = True, epsilon: float = 1e-5, **kwargs: Any
    ) -> None:
        if not 0 <= rho <= 1:
            raise ValueError(f"rho must be in [0, 1], not {rho}")
        super().__init__(epsilon, **kwargs)
        self.initial_rho = rho
        self.learn_rho = learn_rho

    def build(self, features_shape: tuple[int, ...]) -> None:
        self.rho = self._per_channel(
            "rho", features_shape[-1], self.initial_rho, trainable=self.learn_rho, constraint=UnitInterval()
        )

    def call(  # type: ignore[override]
        self, features: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, slope: float | None = None
    ) -> tf.Tensor:
        style = (tf.reshape(part, [-1, 1, 1, features.shape[-1]]) for part in (gamma, beta))
        return self._normalize(features, tuple(style), slope)
