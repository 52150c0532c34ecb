"""A convolution's gradient by its kernel: a small result, summed over very many pixels."""

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.kernels import pixels, slabs
from tf_i2i.kernels.fencing import fenced

FEW = 4
"""Up to this many channels leave most of a vector register idle."""
SHORTEST_ROW = 16
ROW_SLAB_BYTES = 400_000


def kernel_gradient(
    images: tf.Tensor, upstream: tf.Tensor, size: int, stride: int, padding: int
) -> tf.Tensor:
    """[size, size, C, K], for zero-padded `images` and the gradient `upstream` by the outputs."""
    channels, filters = images.shape[-1], upstream.shape[-1]
    if stride == 1 and (filters <= FEW < channels or (size == 1 and filters < channels)):
        # The first of the two gets transposed, which is cheaper for the narrow one.
        swapped = kernel_gradient(upstream, images, size, 1, size - 1 - padding)
        return tf.transpose(swapped[::-1, ::-1], [0, 1, 3, 2])
    grid = pixels.pad(pixels.numbers(*images.shape[:3]), (padding, padding), (padding, padding))
    if channels <= FEW:
        return _by_planes(pixels.take(images, grid), upstream, size, stride)
    if stride == 1 and upstream.shape[2] >= SHORTEST_ROW:
        return _by_rows(pixels.take(images, grid), upstream, size)
    return _by_patches(images, grid, upstream, size, stride)


def _by_planes(padded: tf.Tensor, upstream: tf.Tensor, size: int, stride: int) -> tf.Tensor:
    """With each channel a plane, what one tap meets along a row of outputs is one run of memory."""
    (batch, height, width, filters), channels = upstream.shape, padded.shape[-1]
    planes = tf.transpose(padded, [0, 1, 3, 2])
    runs = tf.stack([planes[..., x : x + stride * (width - 1) + 1 : stride] for x in range(size)], axis=2)
    rows = sliding_window_view(pixels.numbers(*runs.shape[:-1]), size, axis=1)[:, ::stride]
    taps = np.moveaxis(rows, -1, 2).reshape(batch * height, -1)

    def by_row(taps: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return pixels.gather(runs, taps, zeros=False) @ outputs

    product = slabs.total(by_row, [taps.shape[1], filters], taps, tf.reshape(upstream, [-1, width, filters]))
    return tf.reshape(product, [size, size, channels, filters])


def _by_rows(padded: tf.Tensor, upstream: tf.Tensor, size: int) -> tf.Tensor:
    """The inputs shifted down, times the gradient shifted across: `size` copies of each, not size² of one."""
    (batch, height, width, channels), filters = padded.shape, upstream.shape[-1]
    column = pixels.pad(pixels.numbers(batch, height - size + 1, 1), (0, size - 1), (0, 0)).reshape(-1, 1)
    places = slabs.split(column, width * size * (channels + filters), 1, ROW_SLAB_BYTES)
    count, tall, _ = places.shape
    # Rows of the next picture, or past the last one, meet only zeros of the gradient.
    rows = (tall * np.arange(count)[:, None] + np.arange(tall + size - 1)) % (batch * height)
    input_rows = tf.reshape(padded, [-1, width, channels])
    output_rows = tf.reshape(upstream, [-1, upstream.shape[2] * filters])

    def by_slab(rows: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        inputs = tf.transpose(tf.gather(input_rows, rows), [0, 2, 1])
        inputs = tf.concat([inputs[y : y + tall] for y in range(size)], axis=1)
        outputs = tf.reshape(pixels.gather(output_rows, places), [tall, -1, filters])
        outputs = tf.concat([tf.pad(outputs, [[0, 0], [x, size - 1 - x], [0, 0]]) for x in range(size)], -1)
        return tf.reduce_sum(inputs @ outputs, axis=0)

    product = slabs.total(by_slab, [size * channels, size * filters], rows, places)
    return tf.transpose(tf.reshape(product, [size, channels, size, filters]), [0, 2, 1, 3])


def _by_patches(
    images: tf.Tensor, grid: np.ndarray, upstream: tf.Tensor, size: int, stride: int
) -> tf.Tensor:
    channels, filters = images.shape[-1], upstream.shape[-1]

    def by_slab(patches: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        inputs = fenced(pixels.gather(images, patches, zeros=zeros))
        return tf.matmul(outputs, tf.reshape(inputs, [-1, size * size * channels]), transpose_a=True)

    windows = sliding_window_view(grid, (size, size), axis=(1, 2))[:, ::stride, ::stride]
    patches = slabs.split(windows.reshape(-1, size * size), channels, fewest=2 * filters)
    zeros = bool((patches == pixels.ZERO).any())
    places = np.minimum(pixels.numbers(*patches.shape[:2]), upstream.shape[:-1].num_elements() - 1)
    product = slabs.total(by_slab, [filters, size * size * channels], patches, pixels.take(upstream, places))
    return tf.reshape(tf.transpose(product), [size, size, channels, filters])
