"""Convolutions in int8, between norms that stay in floating point.

TFLite gives a tensor one range. Norms cannot bear that, and channels before a norm differ widely, so
each channel is shifted and scaled to [-1, 1] around a convolution, whose weights undo it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tf_i2i.exporting.half_precision import HalfSafe
from tf_i2i.kernels.portable import Portable

CLIPPED_PICTURES = 0.2
"""The share of pictures whose extreme value in a channel may be clipped, for finer steps in all."""
FLOAT_LAYERS = 4
"""The first convolutions stay in floating point: rounding there makes bands in smooth skies, which the
rest amplifies. So do all that take or give colours."""


class Recorder(Portable):
    """Surveys one picture on both sides of each convolution, in the order of the calls."""

    def __init__(self) -> None:
        super().__init__()
        self.surveys: list[np.ndarray] = []

    def correlate(self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, stride: int) -> tf.Tensor:
        outputs = super().correlate(images, kernel, bias, stride)
        measures = tf.reduce_min, tf.reduce_max
        for values in (images, outputs):
            self.surveys.append(np.stack([measure(values, (0, 1, 2)) for measure in measures]))
        return outputs


@dataclass(frozen=True)
class Range:
    """Each channel's values are clipped to within `radius` of `centre`."""

    centre: np.ndarray
    radius: np.ndarray

    @classmethod
    def of(cls, surveys: Iterable[np.ndarray]) -> Range:
        lows, highs = np.stack(list(surveys), axis=1)
        low, high = np.quantile(lows, CLIPPED_PICTURES, 0), np.quantile(highs, 1 - CLIPPED_PICTURES, 0)
        radius = (high - low) / 2
        return cls((low + high) / 2, np.maximum(radius, max(radius.max(), 1e-2) / 100))


class Quantized(HalfSafe):
    """For one trace of the network that `recordings` were made from."""

    def __init__(self, recordings: Iterable[Recorder]) -> None:
        super().__init__()
        ranges = list(map(Range.of, zip(*(one.surveys for one in recordings), strict=True)))
        self.layers = list(zip(ranges[::2], ranges[1::2], strict=True))
        self.calls = 0

    def correlate(self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, stride: int) -> tf.Tensor:
        index, self.calls = self.calls, self.calls + 1
        if index < FLOAT_LAYERS or index == len(self.layers) - 1 or kernel.shape[2] == 3:
            return super().correlate(images, kernel, bias, stride)
        (before, after), (kernel, bias) = self.layers[index], map(tf.get_static_value, (kernel, bias))
        bias = (bias + before.centre @ kernel.sum((0, 1)) - after.centre) / after.radius
        kernel = kernel * before.radius[:, None] / after.radius
        peak = np.maximum(np.abs(kernel).max((0, 1, 2)), 1e-4)
        kernel = tf.quantization.fake_quant_with_min_max_vars_per_channel(
            kernel, -peak, peak, narrow_range=True
        )
        inputs = _rounded(images * (1 / before.radius) - before.centre / before.radius)
        return _rounded(super().correlate(inputs, kernel, bias, stride)) * after.radius + after.centre


def _rounded(values: tf.Tensor) -> tf.Tensor:
    """The converter turns a convolution between two of these into an integer one."""
    return tf.quantization.fake_quant_with_min_max_args(values, -128 / 127, 1)
