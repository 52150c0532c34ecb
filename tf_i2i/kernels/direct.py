"""Narrow and strided convolutions. XLA runs them well only forwards, so their gradients are written so."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_i2i.kernels import pixels
from tf_i2i.kernels.kernel_gradient import FEW, kernel_gradient

FULL = 64
"""The output channels that keep XLA's products at full speed."""


def correlate(images: tf.Tensor, kernel: tf.Tensor, stride: int, padding: int) -> tf.Tensor:
    """A zero-padded convolution with a [k, k, C, K] kernel."""
    size = [(side + 2 * padding - kernel.shape[0]) // stride + 1 for side in images.shape[1:3]]

    @tf.custom_gradient
    def forward(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            by_images = spread(upstream, kernel, stride, padding, images.shape[1:3])
            return by_images, kernel_gradient(images, upstream, kernel.shape[0], stride, padding)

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
            by_kernel = kernel_gradient(upstream, images, kernel.shape[0], stride, padding)
            return correlate(upstream, kernel, stride, padding), by_kernel

        phases = tf.stack([phase(images, kernel, place) for place in np.ndindex(stride, stride)])
        _, batch, rows, columns, channels = phases.shape
        whole = tf.transpose(tf.reshape(phases, [stride, stride, *phases.shape[1:]]), [2, 3, 0, 4, 1, 5])
        whole = tf.reshape(whole, [batch, rows * stride, columns * stride, channels])
        return whole[:, : size[0], : size[1]], gradients

    return forward(images, kernel)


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
    run = max(FULL // filters, 1) if channels <= FEW < filters and stride == 1 else 1
    if run > 1:
        # With so little to sum, several neighbouring outputs are taken at once, as more channels.
        kernel = tf.concat(
            [tf.pad(kernel, [[0, 0], [x, run - 1 - x], [0, 0], [0, 0]]) for x in range(run)], -1
        )
    stop = start + (np.array([size[0], size[1] + -size[1] % run]) - 1) * stride + (rows, columns)
    margins = np.maximum([-start, stop - images.shape[1:3]], 0).T.tolist()
    inside = images[:, max(start[0], 0) : stop[0], max(start[1], 0) : stop[1]]
    if stride > 1 or (run == 1 and inside.shape[1:3] == size):
        return tf.nn.conv2d(inside, kernel, stride, [[0, 0], *margins, [0, 0]])
    # Padding that changes the size would send XLA to a slower library.
    padded = pixels.take(inside, pixels.pad(pixels.numbers(*inside.shape[:3]), *margins))
    outputs = tf.nn.conv2d(padded, kernel, [1, run], "VALID")
    return tf.reshape(outputs, [images.shape[0], size[0], -1, filters])[:, :, : size[1]]
