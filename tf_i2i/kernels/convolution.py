"""Convolution: the plain operators, and the reduction of every geometry to an unstrided one."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import tensorflow as tf

from tf_i2i.kernels import direct, pixels, portable, winograd
from tf_i2i.kernels.forms import fused, rewrites

WIDE = 32
"""Winograd's transforms grow with C + K and its saving with C * K. It wins from about 64 channels a side."""
FEWEST_WINOGRAD_PIXELS = 200
"""On fewer, transforming the kernel costs more than is saved."""
MERGED_TAPS = np.array([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]], np.float32)


@dataclass(frozen=True)
class Geometry:
    """Where a kernel is applied. Padding is per side, as in PyTorch."""

    stride: int = 1
    padding: int = 0
    reflect: bool = False
    dilation: int = 1
    upsampling: Literal["transposed", "nearest"] | None = None


def convolve(
    images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry, bias: tf.Tensor | None = None
) -> tf.Tensor:
    """[N, H, W, C] with a [k, k, C, K] kernel, or a [k, k, K, C] one if transposed."""
    if form := portable.active.get():
        return form.convolve(images, kernel, bias, geometry)
    return _convolution(geometry)(images, kernel, *([] if bias is None else [bias]))


def sizes(tensor: tf.Tensor) -> list[int | tf.Tensor]:
    """Each dimension as an int where it is known, so that static graphs hold no shape arithmetic."""
    return [tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)]


@functools.cache
def _convolution(geometry: Geometry) -> Callable[..., tf.Tensor]:
    def convolution(images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
        outputs = (_rewritten if rewrites(images) else _plain)(images, kernel, geometry)
        return outputs if bias is None else outputs + bias

    return fused(convolution, split_gradient=True)


def _plain(images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry) -> tf.Tensor:
    if geometry.upsampling == "transposed":
        batch, height, width, _ = sizes(images)
        full = [batch, 2 * height + 1, 2 * width + 1, kernel.shape[2]]
        return tf.nn.conv2d_transpose(images, kernel, full, 2, "VALID")[:, 1:, 1:]
    if geometry.upsampling == "nearest":
        images = tf.nn.depth_to_space(tf.concat([images] * 4, axis=-1), 2)
    if geometry.padding:
        margin = [geometry.padding] * 2
        images = tf.pad(
            images, [[0, 0], margin, margin, [0, 0]], "REFLECT" if geometry.reflect else "CONSTANT"
        )
    if geometry.dilation > 1:  # conv2d's own dilation has no gradient on a CPU.
        return tf.nn.atrous_conv2d(images, kernel, geometry.dilation, "VALID")
    return tf.nn.conv2d(images, kernel, geometry.stride, "VALID")


def _rewritten(images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry) -> tf.Tensor:
    batch, height, width, channels = images.shape
    size, filters = kernel.shape[0], kernel.shape[3]
    stride, padding, rate = geometry.stride, geometry.padding, geometry.dilation
    grid = pixels.numbers(batch, height, width)
    if geometry.upsampling == "transposed":
        return direct.spread(images, kernel, 2, 1, (2 * height, 2 * width))
    if geometry.upsampling == "nearest":
        # Doubled pixels under a 3×3 kernel are single pixels under a transposed 4×4 one.
        merged = tf.einsum("ijyx,yxck->ijkc", np.einsum("iy,jx->ijyx", MERGED_TAPS, MERGED_TAPS), kernel)
        if geometry.reflect:
            images, padding = pixels.take(images, pixels.pad(grid, (1, 1), (1, 1), "edge")), 3
        return direct.spread(images, merged, 2, padding, (2 * height, 2 * width))
    if stride > size or padding >= size * rate:
        return _plain(images, kernel, geometry)

    wide = channels * filters / (channels + filters) >= WIDE and grid.size >= FEWEST_WINOGRAD_PIXELS
    by_winograd = wide and stride == 1 and size in (3, 4)
    if not (by_winograd or geometry.reflect or rate > 1):
        return direct.correlate(images, kernel, stride, padding)
    grid = pixels.pad(grid, (padding,) * 2, (padding,) * 2, "reflect" if geometry.reflect else "constant")
    height, width = (side - rate * (size - 1) for side in grid.shape[1:])
    # A dilated convolution is a plain one on each of the interleaved sub-grids.
    grid = pixels.pad(grid, (0, -grid.shape[1] % rate), (0, -grid.shape[2] % rate))
    grid = np.concatenate([grid[:, row::rate, column::rate] for row, column in np.ndindex(rate, rate)])
    if by_winograd:
        outputs, order = winograd.correlate(images, grid, kernel)
    else:
        outputs = direct.correlate(pixels.take(images, grid), kernel, stride, 0)
        order = pixels.numbers(*outputs.shape[:3])
    _, rows, columns = order.shape
    order = order.reshape(rate, rate, batch, rows, columns).transpose(2, 3, 0, 4, 1)
    return pixels.take(outputs, order.reshape(batch, rows * rate, columns * rate)[:, :height, :width])
