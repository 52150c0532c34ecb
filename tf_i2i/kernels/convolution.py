"""Convolution: the plain operators, and the reduction of every geometry to an unstrided one."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.kernels import direct, pixels, portable, winograd
from tf_i2i.kernels.fencing import fenced
from tf_i2i.kernels.forms import fused, fuses, rewrites
from tf_i2i.kernels.keeping import kept
from tf_i2i.phases import NEAREST_TAPS

WINOGRAD_FROM = {2: (64, 2000), 3: (32, 200), 4: (32, 200)}
"""By kernel size, the width C * K / (C + K) and the pixels from which the saving outweighs the transforms."""
SMALL_MAP = 800
"""Output pixels."""


@dataclass(frozen=True)
class Geometry:
    """Where a kernel is applied. Padding is per side, as in PyTorch."""

    stride: int = 1
    padding: int = 0
    reflect: bool = False
    dilation: int = 1
    upsampling: Literal["transposed", "nearest"] | None = None

    def padded(self, grid: np.ndarray) -> np.ndarray:
        margin = self.padding, self.padding
        return pixels.pad(grid, margin, margin, "reflect" if self.reflect else "constant")


def convolve(
    images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry, bias: tf.Tensor | None = None
) -> tf.Tensor:
    """[N, H, W, C] with a [k, k, C, K] kernel, or a [k, k, K, C] one if transposed."""
    if form := portable.active.get():
        return form.convolve(images, kernel, bias, geometry)
    given = {} if bias is None else {"bias": bias}
    if fuses(images) and has_spectrum(kernel, geometry, images.shape[:-1].num_elements()):
        given["spectrum"] = winograd.shared_spectrum(kernel)
    return _convolution(geometry, *given)(images, kernel, *given.values())


def has_spectrum(kernel: tf.Tensor, geometry: Geometry, pixel_count: float = np.inf) -> bool:
    """Whether the fast form is Winograd's, with this very kernel."""
    unstrided = geometry.stride == 1 and not geometry.upsampling
    _, size, channels, filters = kernel.shape
    return unstrided and _suits_winograd(size, channels, filters, pixel_count)


def sizes(tensor: tf.Tensor) -> list[int | tf.Tensor]:
    """Each dimension as an int where it is known, so that static graphs hold no shape arithmetic."""
    return [tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)]


@functools.cache
def _convolution(geometry: Geometry, *names: str) -> Callable[..., tf.Tensor]:
    def convolution(images: tf.Tensor, kernel: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        given = dict(zip(names, others, strict=True))
        if rewrites(images):
            outputs = _rewritten(images, kernel, geometry, given.get("spectrum"))
        else:
            outputs = _plain(images, kernel, geometry)
        return outputs + given["bias"] if "bias" in given else outputs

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
        outputs = tf.nn.atrous_conv2d(images, kernel, geometry.dilation, "VALID")
        return outputs[:, :: geometry.stride, :: geometry.stride]
    return tf.nn.conv2d(images, kernel, geometry.stride, "VALID")


def _rewritten(
    images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry, spectrum: tf.Tensor | None = None
) -> tf.Tensor:
    batch, height, width, channels = images.shape
    size, filters = kernel.shape[0], kernel.shape[3]
    stride, padding, rate = geometry.stride, geometry.padding, geometry.dilation
    grid = pixels.numbers(batch, height, width)
    if geometry.upsampling == "transposed":
        return direct.spread(images, kernel, 2, 1, (2 * height, 2 * width))
    if geometry.upsampling == "nearest":
        mode: pixels.Mode = "edge" if geometry.reflect else "constant"
        return _enlarged(images, pixels.pad(grid, (1, 1), (1, 1), mode), kernel)
    if stride > size or padding >= size * rate or min(stride, rate) > 1:
        return _plain(images, kernel, geometry)

    padded = geometry.padded(grid)
    if stride > 1 and grid.size <= SMALL_MAP * stride**2:
        return _by_patches(images, padded, kernel, stride)
    if (stride, size) == (2, 4) and _suits_winograd(2, 4 * channels, filters, grid.size // 4):
        return _halved(images, padded, kernel)
    if stride == 1:
        return _dilated(images, padded, kernel, rate, spectrum)
    if geometry.reflect:
        images, padding = pixels.take(images, padded), 0
    return direct.correlate(images, kernel, stride, padding)


def _by_patches(images: tf.Tensor, grid: np.ndarray, kernel: tf.Tensor, stride: int) -> tf.Tensor:
    """One product. XLA's own convolution would spend its time on reading the kernel again for each row."""
    windows = sliding_window_view(grid, kernel.shape[:2], axis=(1, 2))[:, ::stride, ::stride]
    matrix = tf.reshape(kernel, [-1, kernel.shape[3]])
    patches = kept(tf.reshape(fenced(pixels.take(images, windows)), [-1, matrix.shape[0]]))
    return tf.reshape(patches @ matrix, [*windows.shape[:3], -1])


def _enlarged(images: tf.Tensor, grid: np.ndarray, kernel: tf.Tensor) -> tf.Tensor:
    """Under a 3×3 kernel, 2×2 doubled pixels give the four outputs around the corner that they share."""
    channels, filters = kernel.shape[2:]
    taps = np.einsum("piy,qjx->ijpqyx", NEAREST_TAPS, NEAREST_TAPS)
    merged = tf.einsum("ijpqyx,yxck->ijcpqk", taps, kernel)
    outputs, order = _unstrided(images, grid, tf.reshape(merged, [2, 2, channels, 4 * filters]))
    batch, rows, columns = order.shape
    order = 4 * order[:, :, None, :, None] + pixels.numbers(2, 1, 2)
    order = order.reshape(batch, 2 * rows, 2 * columns)[:, 1:-1, 1:-1]
    return pixels.take(tf.reshape(outputs, [-1, filters]), order)


def _halved(images: tf.Tensor, grid: np.ndarray, kernel: tf.Tensor) -> tf.Tensor:
    """A 4×4 kernel at stride 2 is a 2×2 one on blocks of 2×2 pixels."""
    channels, filters = kernel.shape[2:]
    batch, rows, columns = len(grid), grid.shape[1] // 2, grid.shape[2] // 2
    grid = grid[:, : 2 * rows, : 2 * columns].reshape(batch, rows, 2, columns, 2).swapaxes(2, 3)
    blocks = tf.reshape(fenced(pixels.take(images, grid)), [batch, rows, columns, 4 * channels])
    kernel = tf.transpose(tf.reshape(kernel, [2, 2, 2, 2, channels, filters]), [0, 2, 1, 3, 4, 5])
    kernel = tf.reshape(kernel, [2, 2, 4 * channels, filters])
    return pixels.take(*_unstrided(blocks, pixels.numbers(batch, rows, columns), kernel))


def _dilated(
    images: tf.Tensor, grid: np.ndarray, kernel: tf.Tensor, rate: int, spectrum: tf.Tensor | None
) -> tf.Tensor:
    """A dilated convolution is a plain one on each of the interleaved sub-grids."""
    batch = len(grid)
    height, width = (side - rate * (kernel.shape[0] - 1) for side in grid.shape[1:])
    grid = pixels.pad(grid, (0, -grid.shape[1] % rate), (0, -grid.shape[2] % rate))
    grid = np.concatenate([grid[:, row::rate, column::rate] for row, column in np.ndindex(rate, rate)])
    outputs, order = _unstrided(images, grid, kernel, spectrum)
    _, rows, columns = order.shape
    order = order.reshape(rate, rate, batch, rows, columns).transpose(2, 3, 0, 4, 1)
    return pixels.take(outputs, order.reshape(batch, rows * rate, columns * rate)[:, :height, :width])


def _unstrided(
    images: tf.Tensor, grid: np.ndarray, kernel: tf.Tensor, spectrum: tf.Tensor | None = None
) -> tuple[tf.Tensor, np.ndarray]:
    """Convolves the picture that `grid` picks. Returns the outputs, and the grid that puts them in order."""
    _, size, channels, filters = kernel.shape
    if _suits_winograd(size, channels, filters, images.shape[:-1].num_elements()):
        return winograd.correlate(images, grid, kernel, spectrum)
    outputs = direct.correlate(pixels.take(images, grid), kernel, 1, 0)
    return outputs, pixels.numbers(*outputs.shape[:3])


def _suits_winograd(size: int, channels: int, filters: int, count: float) -> bool:
    width, fewest = WINOGRAD_FROM.get(size, (np.inf, np.inf))
    return channels * filters / (channels + filters) >= width and count >= fewest
