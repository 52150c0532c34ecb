"""Instance norm, layer norm and AdaLIN: one layer that measures, and three ways to use the result."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.layers import statistics
from tf_i2i.layers.statistics import Moments


class Normalization(keras.layers.Layer):
    """Normalises each picture by its own statistics, in training and inference, in float32.

    A call's `slope` applies a leaky ReLU in the same pass over the features.
    """

    def __init__(self, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.epsilon = epsilon
        self.input_spec = keras.InputSpec(ndim=4)

    @staticmethod
    def formula(mean: tf.Tensor, variance: tf.Tensor, epsilon: float, *parameters: tf.Tensor) -> Moments:
        """The scale and offset for `features - mean`, from weights and style, as tensors or arrays."""
        raise NotImplementedError

    def frozen(self) -> Callable[..., Moments]:
        """`formula` in NumPy with the present weights, as a function of the moments and the style."""
        weights = [np.asarray(weight, np.float32) for weight in self.weights]
        return lambda mean, variance, *style: self.formula(
            mean, variance, self.epsilon, *weights, *(np.asarray(part, np.float32) for part in style)
        )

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
    formula: Callable[..., Moments],
    epsilon: float,
    slope: float | None,
    source: statistics.StatisticsSource,
    layer: Normalization | None = None,
) -> Callable[..., tf.Tensor]:
    def normalization(features: tf.Tensor, *parameters: tf.Tensor) -> tf.Tensor:
        mean, variance = source(layer, features)
        return kernels.rectify(
            kernels.normalize(features, mean, *formula(mean, variance, epsilon, *parameters)), slope
        )

    return normalization


@functools.cache
def _shared_kernel(*settings: Any) -> Callable[..., tf.Tensor]:
    return kernels.fused(_normalizer(*settings))


def _per_picture(values: tf.Tensor, channels: int) -> tf.Tensor:
    return (np.reshape if isinstance(values, np.ndarray) else tf.reshape)(values, [-1, 1, 1, channels])


def _over_channels(mean: tf.Tensor, variance: tf.Tensor, epsilon: float) -> Moments:
    """Layer norm's scale and offset, from each channel's own moments."""
    gap = mean - kernels.channel_mean(mean)
    scale = kernels.inverse_deviation(kernels.channel_mean(variance + gap * gap), epsilon)
    return scale, gap * scale


@keras.saving.register_keras_serializable("tf_i2i")
class InstanceNormalization(Normalization):
    """Each channel of each picture to mean 0 and variance 1; with `affine`, a learned gamma and beta.

    `gamma` is the value that it starts from.
    """

    def __init__(self, affine: bool = True, epsilon: float = 1e-5, gamma: float = 1.0, **kwargs: Any) -> None:
        super().__init__(epsilon, **kwargs)
        self.affine = affine
        self.initial_gamma = gamma

    def build(self, features_shape: tuple[int, ...]) -> None:
        if self.affine:
            self.gamma = self._per_channel("gamma", features_shape[-1], self.initial_gamma)
            self.beta = self._per_channel("beta", features_shape[-1], 0)

    @staticmethod
    def formula(mean: tf.Tensor, variance: tf.Tensor, epsilon: float, *parameters: tf.Tensor) -> Moments:
        scale = kernels.inverse_deviation(variance, epsilon)
        if not parameters:
            return scale, None
        gamma, beta = parameters
        return scale * gamma, beta


@keras.saving.register_keras_serializable("tf_i2i")
class LayerNormalization(Normalization):
    """Each picture, over height, width and channels at once; then a gamma and beta per channel."""

    def build(self, features_shape: tuple[int, ...]) -> None:
        self.gamma = self._per_channel("gamma", features_shape[-1], 1)
        self.beta = self._per_channel("beta", features_shape[-1], 0)

    @staticmethod
    def formula(mean: tf.Tensor, variance: tf.Tensor, epsilon: float, *parameters: tf.Tensor) -> Moments:
        gamma, beta = parameters
        scale, offset = _over_channels(mean, variance, epsilon)
        return scale * gamma, offset * gamma + beta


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
        if not 0 <= rho <= 1:
            raise ValueError(f"rho must be in [0, 1], not {rho}")
        super().__init__(epsilon, **kwargs)
        self.initial_rho = rho
        self.learn_rho = learn_rho

    def build(self, features_shape: tuple[int, ...]) -> None:
        self.rho = self._per_channel(
            "rho", features_shape[-1], self.initial_rho, trainable=self.learn_rho, constraint=UnitInterval()
        )

    @staticmethod
    def formula(mean: tf.Tensor, variance: tf.Tensor, epsilon: float, *parameters: tf.Tensor) -> Moments:
        rho, *style = parameters
        gamma, beta = (_per_picture(part, mean.shape[-1]) for part in style)
        layer_scale, layer_offset = _over_channels(mean, variance, epsilon)
        scale = kernels.inverse_deviation(variance, epsilon) * rho + layer_scale * (1 - rho)
        return gamma * scale, gamma * layer_offset * (1 - rho) + beta

    def call(  # type: ignore[override]
        self, features: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, slope: float | None = None
    ) -> tf.Tensor:
        return self._normalize(features, (gamma, beta), slope)
