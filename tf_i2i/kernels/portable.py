"""Exact forms for exported graphs, from the few operators that every runtime has and runs well.

Weights must be constants. Each convolution becomes an unpadded one, and no operator needs a
tensor's shape, so a graph for any size holds no shape arithmetic.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import tensorflow as tf

from tf_i2i.numeric import phases
from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.norms import Arithmetic

active: ContextVar[Portable | None] = ContextVar("portable", default=None)


class Portable(Arithmetic):
    """The forms that kernels take inside `applied`. A subclass adapts them to a number format.

    Sides that are unknown while tracing must be multiples of `size_multiple` at full scale.
    """

    def __init__(self, size_multiple: int = 1) -> None:
        self.size_multiple = size_multiple

    @contextmanager
    def applied(self) -> Iterator[None]:
        token = active.set(self)
        try:
            yield
        finally:
            active.reset(token)

    def convolve(
        self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, geometry: Geometry
    ) -> tf.Tensor:
        """For the generators' convolutions, which all have a bias and no dilation."""
        if bias is None or geometry.dilation > 1:
            raise NotImplementedError(f"no portable form for {geometry} with bias {bias}")
        values = tf.get_static_value(kernel)
        if geometry.upsampling == "transposed":
            padded = tf.pad(images, [[0, 0], [0, 1], [0, 1], [0, 0]])
            return self._by_phases(padded, phases.transposed(values), bias)
        if geometry.upsampling == "nearest":
            padded = mirror(images, 1, start=0) if geometry.reflect else _pad(images, 1)
            return self._by_phases(padded, phases.nearest(values), bias)[:, 1:-1, 1:-1]

        padded = (mirror if geometry.reflect else _pad)(images, geometry.padding)
        size, _, channels, filters = values.shape
        # Three colours leave most of a vector register idle, and those of a block of pixels fill it. Going
        # in, blocks also shrink XNNPACK's table of every window's pixels, its largest use of memory.
        block = 4 if filters == 3 else 2 if channels == 3 else 0
        keeps_size = size == 2 * geometry.padding + 1 and geometry.stride == 1
        sides = [side or self.size_multiple for side in images.shape[1:3]]
        if block and size > 3 and keeps_size and not any(side % block for side in sides):
            return self._by_phases(padded, phases.blocks(values, block), bias, block, stride=block)
        return self.correlate(padded, kernel, bias, geometry.stride)

    def correlate(self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, stride: int) -> tf.Tensor:
        return tf.nn.bias_add(tf.nn.conv2d(images, kernel, stride, "VALID"), bias)

    def moments(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        mean = spatial_mean(features)
        return mean, spatial_mean(tf.math.squared_difference(features, mean))

    def channel_mean(self, values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(values, 3, keepdims=True)

    def inverse_deviation(self, variance: tf.Tensor, epsilon: float) -> tf.Tensor:
        return tf.math.rsqrt(variance + epsilon)

    def _by_phases(
        self, images: tf.Tensor, merged: np.ndarray, bias: tf.Tensor, side: int = 2, stride: int = 1
    ) -> tf.Tensor:
        """One convolution gives each pixel of a block channels of its own, which are then spread out."""
        blocks = self.correlate(images, merged, np.tile(tf.get_static_value(bias), side**2), stride)
        return tf.nn.depth_to_space(blocks, side)


def spatial_mean(features: tf.Tensor) -> tf.Tensor:
    """Along rows and then down, as one float32 sum drifts over millions of pixels."""
    return tf.reduce_mean(tf.reduce_mean(features, 2, keepdims=True), 1, keepdims=True)


def _pad(images: tf.Tensor, margin: int) -> tf.Tensor:
    return tf.pad(images, [[0, 0], [margin, margin], [margin, margin], [0, 0]]) if margin else images


def mirror(images: tf.Tensor, margin: int, start: int = 1, spare_rows: int = 0) -> tf.Tensor:
    """Reflects from `start` pixels inside each edge. MirrorPad copies value by value, and is slower."""
    places = range(start, start + margin)
    for axis in (1, 2) if margin else ():
        lines = [slice(at, at + 1 or None) for at in (*reversed(places), *(-1 - at for at in places))]
        edges = [images[(slice(None),) * axis + (line,)] for line in lines]
        edges += edges[-1:] * (spare_rows if axis == 1 else 0)
        # In three pieces, because XNNPACK joins no more than five.
        images = tf.concat([tf.concat(edges[:margin], axis), images, tf.concat(edges[margin:], axis)], axis)
    return images
