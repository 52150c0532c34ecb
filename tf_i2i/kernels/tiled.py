"""The compiled convolution in a graph, with a bias and a leaky ReLU.

Once the ReLU's signs are known, the convolution and its gradients by the inputs and by the weights are
linear, and the gradients of each are the other two. So every order is exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from tf_i2i import cores
from tf_i2i.kernels import operators
from tf_i2i.kernels.activation import rectify
from tf_i2i.kernels.gathering import captured
from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.loops.convolution import BY_INPUTS, BY_WEIGHTS, OUTPUTS, convolution
from tf_i2i.numeric.loops.machine import NOTHING
from tf_i2i.numeric.tiling import Tiling, phased, tiling

type Differentiable = tuple[Any, Callable[..., Any]]

LEAST_SHARE = 1024
"""Pixels for one core."""
MOST_SHARES = 8


def convolve(
    images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry, bias: tf.Tensor | None, slope: float | None
) -> tf.Tensor:
    plan = tiling(geometry, tuple(images.shape), tuple(kernel.shape))
    kernel = phased(kernel, geometry, tf.einsum)
    if plan.finishes:
        return _Layer(plan, kernel.shape, 1.0 if slope is None else slope).outputs(images, kernel, bias)
    outputs = _Layer(plan, kernel.shape, 1.0).outputs(images, kernel)
    return rectify(outputs if bias is None else outputs + bias, slope)


@dataclass(frozen=True)
class _Layer:
    plan: Tiling
    kernel_shape: tf.TensorShape
    slope: float
    signs: tf.Tensor | None = None

    def outputs(self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
        @tf.custom_gradient
        def apply(images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Differentiable:
            outputs = self._in_bands(
                OUTPUTS, self.plan, images, kernel, bias if self.plan.finishes else NOTHING
            )
            known = self.slope == 1 or self.signs is not None
            layer = self if known else replace(self, signs=tf.stop_gradient(outputs))
            return outputs, lambda upstream: (
                layer.by_inputs(upstream, kernel),
                *layer.by_weights(images, upstream),
            )

        return apply(images, kernel, tf.zeros(kernel.shape[-1]) if bias is None else bias)

    def by_inputs(self, upstream: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        @tf.custom_gradient
        def apply(upstream: tf.Tensor, kernel: tf.Tensor) -> Differentiable:
            by_images = self._in_bands(BY_INPUTS, self.plan.transposed, upstream, kernel, NOTHING)
            return by_images, lambda images: (
                self.outputs(images, kernel),
                self.by_weights(images, upstream)[0],
            )

        return apply(upstream, kernel)

    def by_weights(self, images: tf.Tensor, upstream: tf.Tensor) -> list[tf.Tensor]:
        """By the kernel, and by the bias."""

        @tf.custom_gradient
        def apply(images: tf.Tensor, upstream: tf.Tensor) -> Differentiable:
            def gradients(kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                return self.by_inputs(upstream, kernel), self.outputs(images, kernel, bias)

            plan, shapes = self.plan, (upstream.shape[-1:], self.kernel_shape)
            parts = (np.array_split(table, self._shares) for table in (plan.tiles, plan.places))
            shares = [
                self._run(BY_WEIGHTS, (*tables, plan.kernel_rows), self.signs, (images, upstream), *shapes)
                for tables in zip(*parts, strict=True)
            ]
            by_bias, by_kernel = map(tf.add_n, zip(*shares, strict=True))
            return [by_kernel, by_bias], gradients

        return apply(images, upstream)

    @property
    def _shares(self) -> int:
        """An operator runs on one core, so each core gets one of its own."""
        pixels = min(math.prod(shape[:3]) for shape in (self.plan.read, self.plan.written))
        threads = tf.config.threading.get_intra_op_parallelism_threads() or cores.for_each_operation()
        return max(min(threads, MOST_SHARES, pixels // LEAST_SHARE, len(self.plan.tiles)), 1)

    def _in_bands(self, wanted: int, plan: Tiling, *floats: Any) -> tf.Tensor:
        bands, start, channels = [], 0, plan.written[-1]
        for *tables, length in plan.bands(self._shares):
            signs = self.signs
            if wanted == OUTPUTS and signs is not None:
                signs = tf.reshape(signs, [-1, channels])[start : start + length]
            bands += self._run(wanted, (*tables, plan.kernel_rows), signs, floats, [length, channels])
            start += length
        return tf.reshape(tf.concat(bands, 0), plan.written)

    def _run(self, wanted: int, tables: Any, signs: Any, floats: Any, *shapes: Any) -> list[tf.Tensor]:
        gate = NOTHING if signs is None else signs, float(self.slope)
        return operators.run(convolution, [wanted, *map(captured, tables), *gate, *floats], *shapes)
