"""Narrow and strided convolutions. XLA runs them well only forwards, so their gradients are written so."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.kernels import pixels, slabs

FEW = 4
"""Up to this many output channels leave most of a vector register idle."""


def correlate(images: tf.Tensor, kernel: tf.Tensor, stride: int, padding: int) -> tf.Tensor:
    """A zero-padded convolution with a [k, k, C, K] kernel."""
    size = [(side + 2 * padding - kernel.shape[0]) // stride + 1 for side in images.shape[1:3]]

    @tf.custom_gradient
    def forward(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            by_images = spread(upstream, kernel, stride, padding, images.shape[1:3])
            return by_images, _kernel_gradient(images, upstream, kernel.shape[0], stride, padding)

        return _window(images, kernel, (-padding, -padding), size, stride), gradients

    return forward(images, kernel)


def spread(
    images: tf.Tensor, kernel: tf.Tensor, stride: int, padding: int, size: tuple[int, int]
) -> tf.Tensor:
    """The transpose of `correlate` on a picture of `size`."""

    def phase(images: tf.Tensor, kernel: tf.Tensor, place: tuple[int, int]) -> tf.Tensor:
        """Each of the stride² interleaved sub-grids is an unstrided convolution with its own taps."""
        reach, first = np.divmod(np.add(place, padding), stride)
        taps = tf.transpose(kernel[first[0] :: stride, first[1] :: stride][::-1, ::-1], [0, 1, 3, 2])
        return _window(images, taps, reach + 1 - taps.shape[:2], [-(-side // stride) for side in size])

    @tf.custom_gradient
    def forward(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            by_kernel = _kernel_gradient(upstream, images, kernel.shape[0], stride, padding)
            return correlate(upstream, kernel, stride, padding), by_kernel

        phases = [[phase(images, kernel, (y, x)) for x in range(stride)] for y in range(stride)]
        whole = tf.stack([tf.concat(row, axis=-1) for row in phases], axis=2)
        whole = tf.reshape(whole, [images.shape[0], whole.shape[1] * stride, -1, kernel.shape[2]])
        return whole[:, : size[0], : size[1]], gradients

    return forward(images, kernel)


def _kernel_gradient(
    images: tf.Tensor, upstream: tf.Tensor, size: int, stride: int, padding: int
) -> tf.Tensor:
    channels, filters = images.shape[-1], upstream.shape[-1]
    if stride == 1 and filters <= FEW < channels:
        swapped = _kernel_gradient(upstream, images, size, 1, size - 1 - padding)
        return tf.transpose(swapped[::-1, ::-1], [0, 1, 3, 2])
    grid = pixels.pad(pixels.numbers(*images.shape[:3]), (padding, padding), (padding, padding))
    if stride == 1:
        # Each input channel is a picture, and the gradient is the kernel. The padding comes first, because
        # XLA swaps the sides of a convolution whose kernel is the larger, and is then slow.
        pictures = tf.transpose(pixels.take(images, grid), [3, 1, 2, 0])
        return tf.transpose(
            tf.nn.conv2d(pictures, tf.transpose(upstream, [1, 2, 0, 3]), 1, "VALID"), [1, 2, 0, 3]
        )

    def by_slab(patches: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.matmul(outputs, tf.reshape(pixels.gather(images, patches), [-1, size * size * channels]))

    windows = sliding_window_view(grid, (size, size), axis=(1, 2))[:, ::stride, ::stride]
    patches = slabs.split(windows.reshape(-1, size * size), channels, fewest=2 * filters)
    places = np.minimum(pixels.numbers(*patches.shape[:2]), upstream.shape[:-1].num_elements() - 1)
    outputs = tf.transpose(pixels.take(upstream, places), [0, 2, 1])
    product = slabs.total(by_slab, [filters, size * size * channels], patches, outputs)
    return tf.reshape(tf.transpose(product), [size, size, channels, filters])


def _window(
    images: tf.Tensor, kernel: tf.Tensor, corner: Sequence[int], size: Sequence[int], stride: int = 1
) -> tf.Tensor:
    """`size` outputs of a convolution whose first tap lies at `corner`, with zeros outside the picture."""
    rows, columns, channels, filters = kernel.shape
    if filters <= FEW < channels and stride == 1 < rows:
        # Each row of the kernel gets output channels of its own, which are then shifted and summed.
        by_row = tf.reshape(tf.transpose(kernel, [1, 2, 0, 3]), [1, columns, channels, rows * filters])
        parts = tf.split(_window(images, by_row, corner, (size[0] + rows - 1, size[1])), rows, axis=-1)
        return tf.add_n([part[:, shift : shift + size[0]] for shift, part in enumerate(parts)])
    start = np.array(corner)
    stop = start + (np.array(size) - 1) * stride + (rows, columns)
    margins = np.maximum([-start, stop - images.shape[1:3]], 0).T.tolist()
    inside = images[:, max(start[0], 0) : stop[0], max(start[1], 0) : stop[1]]
    return tf.nn.conv2d(inside, kernel, stride, [[0, 0], *margins, [0, 0]])
