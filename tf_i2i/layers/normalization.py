"""Instance norm, layer norm and AdaLIN: one layer that measures, and three ways to use the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

from tf_i2i import kernels

Moments = tuple[tf.Tensor, tf.Tensor]
StatisticsSource = Callable[["Normalization", tf.Tensor], Moments]

_source: ContextVar[StatisticsSource] = ContextVar(
    "statistics", default=lambda _, features: kernels.moments(features)
)


@contextmanager
def statistics_from(source: StatisticsSource) -> Iterator[None]:
    """Norm layers called in here ask `source(layer, features)` for their statistics.

    It returns each channel's mean and variance, float32 [N, 1, 1, C]. That is how crops, tiles and
    video frames are normalised as parts of a larger whole.
    """
    token = _source.set(source)
    try:
        yield
    finally:
        _source.reset(token)


def pool_moments(mean: tf.Tensor, variance: tf.Tensor, axis: int) -> Moments:
    """The moments of the union of equally large samples along `axis`."""
    pooled = tf.reduce_mean(mean, axis, keepdims=True)
    return pooled, tf.reduce_mean(variance + tf.square(mean - pooled), axis, keepdims=True)


class Normalization(keras.layers.Layer):
    """Normalises each picture by its own statistics, in training and inference, in float32."""

    def __init__(self, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.epsilon = epsilon

    def coefficients(self, mean: tf.Tensor, variance: tf.Tensor, *style: tf.Tensor) -> Moments:
        """The scale and offset that are applied to `features - mean`."""
        raise NotImplementedError

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self._normalize(features)

    def compute_output_shape(self, features_shape: tuple[int, ...]) -> tuple[int, ...]:
        return features_shape

    def _normalize(self, features: tf.Tensor, *style: tf.Tensor) -> tf.Tensor:
        features = tf.cast(features, tf.float32)
        mean, variance = _source.get()(self, features)
        scale, offset = self.coefficients(mean, variance, *style)
        return tf.cast(kernels.normalize(features, mean, scale, offset), self.compute_dtype)

    def _per_channel(self, name: str, channels: int, value: float, **kwargs: Any) -> keras.Variable:
        initializer = keras.initializers.Constant(value)
        return self.add_weight(
            name=name, shape=(channels,), initializer=initializer, autocast=False, **kwargs
        )

    def _as_instance(self, variance: tf.Tensor) -> tf.Tensor:
        return tf.math.rsqrt(variance + self.epsilon)

    def _as_layer(self, mean: tf.Tensor, variance: tf.Tensor) -> Moments:
        layer_mean, layer_variance = pool_moments(mean, variance, axis=3)
        scale = tf.math.rsqrt(layer_variance + self.epsilon)
        return scale, (mean - layer_mean) * scale


@keras.saving.register_keras_serializable("tf_i2i")
class InstanceNormalization(Normalization):
    """Each channel of each picture to mean 0 and variance 1; with `affine`, a learned gamma and beta."""

    def __init__(self, affine: bool = True, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(epsilon, **kwargs)
        self.affine = affine

    def build(self, features_shape: tuple[int, ...]) -> None:
        if self.affine:
            self.gamma = self._per_channel("gamma", features_shape[-1], 1)
            self.beta = self._per_channel("beta", features_shape[-1], 0)

    def coefficients(self, mean: tf.Tensor, variance: tf.Tensor, *_: tf.Tensor) -> Moments:
        scale = self._as_instance(variance)
        return (scale * self.gamma, tf.convert_to_tensor(self.beta)) if self.affine else (scale, None)


@keras.saving.register_keras_serializable("tf_i2i")
class LayerNormalization(Normalization):
    """Each picture, over height, width and channels at once; then a gamma and beta per channel."""

    def build(self, features_shape: tuple[int, ...]) -> None:
        self.gamma = self._per_channel("gamma", features_shape[-1], 1)
        self.beta = self._per_channel("beta", features_shape[-1], 0)

    def coefficients(self, mean: tf.Tensor, variance: tf.Tensor, *_: tf.Tensor) -> Moments:
        scale, offset = self._as_layer(mean, variance)
        return scale * self.gamma, offset * self.gamma + self.beta


@keras.saving.register_keras_serializable("tf_i2i")
class UnitInterval(keras.constraints.Constraint):
    def __call__(self, weight: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(weight, 0.0, 1.0)


@keras.saving.register_keras_serializable("tf_i2i")
class AdaLIN(Normalization):
    """gamma * (rho * instance norm + (1 - rho) * layer norm) + beta: `layer(features, gamma, beta)`.

    gamma and beta are [N, C]. rho is learned per channel, and a constraint keeps it in [0, 1].
    """

    def __init__(
        self, rho: float = 0.9, learn_rho: bool = True, epsilon: float = 1e-5, **kwargs: Any
    ) -> None:
        super().__init__(epsilon, **kwargs)
        self.initial_rho = rho
        self.learn_rho = learn_rho

    def build(self, features_shape: tuple[int, ...]) -> None:
        self.rho = self._per_channel(
            "rho", features_shape[-1], self.initial_rho, trainable=self.learn_rho, constraint=UnitInterval()
        )

    def coefficients(self, mean: tf.Tensor, variance: tf.Tensor, *style: tf.Tensor) -> Moments:
        gamma, beta = (tf.reshape(tf.cast(part, tf.float32), [-1, 1, 1, mean.shape[-1]]) for part in style)
        layer_scale, layer_offset = self._as_layer(mean, variance)
        scale = self._as_instance(variance) * self.rho + layer_scale * (1 - self.rho)
        return gamma * scale, gamma * layer_offset * (1 - self.rho) + beta

    def call(self, features: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:  # type: ignore[override]
        return self._normalize(features, gamma, beta)
