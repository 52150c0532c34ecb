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


@dataclass(frozen=True)
class Range:
    """Each channel's values lie within `radius` of `centre`, or are clipped to that."""

    centre: np.ndarray
    radius: np.ndarray


class Recorder(Portable):
    """Keeps the extremes of each channel on both sides of each convolution, in the order of the calls."""

    def __init__(self) -> None:
        super().__init__()
        self.extremes: list[np.ndarray] = []

    def correlate(self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, stride: int) -> tf.Tensor:
        outputs = super().correlate(images, kernel, bias, stride)
        for values in (images, outputs):
            self.extremes.append(
                np.stack([tf.reduce_min(values, (0, 1, 2)), tf.reduce_max(values, (0, 1, 2))])
            )
        return outputs


class Quantized(HalfSafe):
    """For one trace of the network that `recordings` were made from."""

    def __init__(self, recordings: Iterable[Recorder]) -> None:
        super().__init__()
        self.ranges = [
            _range(np.array(seen)) for seen in zip(*(one.extremes for one in recordings), strict=True)
        ]

    def correlate(self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, stride: int) -> tf.Tensor:
        before, after = self.ranges.pop(0), self.ranges.pop(0)
        if kernel.shape[2] == 3 or not self.ranges:
            # The layers that touch colours hold little work, and their errors would show directly.
            return super().correlate(images, kernel, bias, stride)
        kernel, bias = map(tf.get_static_value, (kernel, bias))
        bias = (bias + before.centre @ kernel.sum((0, 1)) - after.centre) / after.radius
        kernel = kernel * before.radius[:, None] / after.radius
        peak = np.maximum(np.abs(kernel).max((0, 1, 2)), 1e-4)
        kernel = tf.quantization.fake_quant_with_min_max_vars_per_channel(
            kernel, -peak, peak, narrow_range=True
        )
        inputs = _rounded(images * (1 / before.radius) - before.centre / before.radius)
        return _rounded(super().correlate(inputs, kernel, bias, stride)) * after.radius + after.centre


def _range(extremes: np.ndarray) -> Range:
    """From [pictures, 2, C]."""
    low, high = extremes[:, 0].min(0), extremes[:, 1].max(0)
    radius = (high - low) / 2
    return Range((low + high) / 2, np.maximum(radius, max(radius.max(), 1e-2) / 100))


def _rounded(values: tf.Tensor) -> tf.Tensor:
    """The converter turns a convolution between two of these into an integer one."""
    return tf.quantization.fake_quant_with_min_max_args(values, -128 / 127, 1)
