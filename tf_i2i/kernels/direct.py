"""Narrow and strided convolutions. XLA runs them well forwards, so their gradients are written as such."""

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.kernels import pixels

FEW = 4
"""Up to this many channels leave most of a vector register idle."""


def correlate(images: tf.Tensor, kernel: tf.Tensor, stride: int = 1) -> tf.Tensor:
    """An unpadded convolution with a [k, k, C, K] kernel."""

    @tf.custom_gradient
    def forward(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            by_images = spread(upstream, kernel, stride, images.shape[1:3])
            return by_images, _kernel_gradient(images, upstream, kernel.shape[0], stride)

        return _convolve(images, kernel, stride), gradients

    return forward(images, kernel)


def spread(
    images: tf.Tensor, kernel: tf.Tensor, stride: int, size: tuple[int, int], crop: int = 0
) -> tf.Tensor:
    """The transpose of `correlate`: `size` pixels of it, from row and column `crop` on."""
    batch, height, width, _ = images.shape
    grid, side = pixels.numbers(batch, height, width), kernel.shape[0]

    @tf.custom_gradient
    def forward(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            full = [(length - 1) * stride + side for length in (height, width)]
            margins = [(crop, max(whole - crop - kept, 0)) for whole, kept in zip(full, size, strict=True)]
            padded = pixels.take(
                upstream, pixels.pad(pixels.numbers(batch, *size), *margins)[:, : full[0], : full[1]]
            )
            return correlate(padded, kernel, stride), _kernel_gradient(padded, images, side, stride)

        # Each of the stride² interleaved sub-grids of the result is an unstrided convolution with its own taps.
        taps = -(-side // stride)
        rows, columns = (-(-(crop + length) // stride) for length in size)
        after = (taps - 1, max(rows - height, 0)), (taps - 1, max(columns - width, 0))
        padded = pixels.take(images, pixels.pad(grid, *after)[:, : rows + taps - 1, : columns + taps - 1])
        kernel_rows = []
        for row in range(stride):
            phases = []
            for column in range(stride):
                own = tf.transpose(kernel[row::stride, column::stride][::-1, ::-1], [0, 1, 3, 2])
                phases.append(_convolve(padded, own, 1)[:, -rows:, -columns:])
            kernel_rows.append(tf.stack(phases, axis=3))
        whole = tf.reshape(tf.stack(kernel_rows, axis=2), [batch, rows * stride, columns * stride, -1])
        return whole[:, crop : crop + size[0], crop : crop + size[1]], gradients

    return forward(images, kernel)


def _convolve(images: tf.Tensor, kernel: tf.Tensor, stride: int) -> tf.Tensor:
    height, width, channels, filters = kernel.shape
    if filters > FEW or channels <= FEW or stride > 1:
        return tf.nn.conv2d(images, kernel, stride, "VALID")
    # Each row of the kernel gets output channels of its own, which are then shifted and summed.
    by_row = tf.reshape(tf.transpose(kernel, [1, 2, 0, 3]), [1, width, channels, height * filters])
    rows = tf.split(tf.nn.conv2d(images, by_row, 1, "VALID"), height, axis=-1)
    return tf.add_n([row[:, shift : shift + images.shape[1] - height + 1] for shift, row in enumerate(rows)])


def _kernel_gradient(images: tf.Tensor, upstream: tf.Tensor, size: int, stride: int) -> tf.Tensor:
    """One matmul of shifted copies of both sides. The shifts go where they make the least to copy."""
    channels, filters = images.shape[-1], upstream.shape[-1]
    choices = [(size, size)] if stride > 1 else [(size, size), (size, 1), (1, 1)]
    here = min(choices, key=lambda shifts: np.prod(shifts) * channels + size**2 // np.prod(shifts) * filters)
    there = [size // shifts for shifts in here]
    left = sliding_window_view(pixels.numbers(*images.shape[:3]), here, axis=(1, 2))[:, ::stride, ::stride]
    right = pixels.pad(pixels.numbers(*upstream.shape[:3]), *((shifts - 1, shifts - 1) for shifts in there))
    right = sliding_window_view(right, there, axis=(1, 2))[..., ::-1, ::-1]
    count = np.prod(left.shape[:3])
    product = tf.matmul(
        tf.reshape(pixels.take(images, left), [count, -1]),
        tf.reshape(pixels.take(upstream, right), [count, -1]),
        transpose_a=True,
    )
    product = tf.transpose(tf.reshape(product, [*here, channels, *there, filters]), [0, 3, 1, 4, 2, 5])
    return tf.reshape(product, [size, size, channels, filters])
