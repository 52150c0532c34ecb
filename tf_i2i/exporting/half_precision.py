"""A norm for phone GPUs, which compute in float16 whatever the file's type."""

import numpy as np
import tensorflow as tf

from tf_i2i.kernels.portable import Portable

LARGEST = float(np.finfo(np.float16).max)
SMALLEST_PEAK = 2.0**-6


class HalfSafe(Portable):
    """Scales what a norm sums by its own peak, so that no sum overflows whatever the picture."""

    def moments(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # A row or a column of squared differences, each at most twice the peak, must fit with room to spare.
        factor = _factor(features, [1, 2], peak=(LARGEST / 8 / max(features.shape[1:3])) ** 0.5)
        mean, variance = super().moments(features * factor)
        return mean / factor, variance / factor / factor

    def channel_mean(self, values: tf.Tensor) -> tf.Tensor:
        factor = _factor(values, [3], peak=min(LARGEST / 2 / values.shape[3], 64))
        return super().channel_mean(values * factor) / factor

    def inverse_deviation(self, variance: tf.Tensor, epsilon: float) -> tf.Tensor:
        # Some GPUs flush an epsilon this small to zero, and a flat picture would then come out as NaN.
        return tf.minimum(super().inverse_deviation(variance, epsilon), epsilon**-0.5)


class Audit(Portable):
    """Records the largest of the values that `HalfSafe` cannot bound: features and their variances."""

    largest = 0.0

    def correlate(self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, stride: int) -> tf.Tensor:
        return self._note(super().correlate(images, kernel, bias, stride))

    def channel_mean(self, values: tf.Tensor) -> tf.Tensor:
        return super().channel_mean(self._note(values))

    def inverse_deviation(self, variance: tf.Tensor, epsilon: float) -> tf.Tensor:
        return super().inverse_deviation(self._note(variance), epsilon)

    def _note(self, values: tf.Tensor) -> tf.Tensor:
        self.largest = max(self.largest, float(np.abs(values).max()))
        return values


def _factor(values: tf.Tensor, axes: list[int], peak: float) -> tf.Tensor:
    """What brings the largest magnitude along `axes` to just under `peak`."""
    largest = tf.reduce_max(tf.abs(values), axes, keepdims=True)
    return peak / (largest + SMALLEST_PEAK)
