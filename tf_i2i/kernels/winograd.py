"""Winograd's minimal filtering (Lavin and Gray 2016) on 6×6 tiles, for kernels of 2, 3 and 4.

A tile gives 5×5, 4×4 or 3×3 outputs for 36 multiplications per pair of channels, where the direct
sum takes 100, 144 or 144.
"""

import functools

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.kernels import pixels

TILE = 6
POINTS = np.array([0, 1, -1, 2, -0.5])


def spectrum(kernel: tf.Tensor) -> tf.Tensor:
    """A [k, k, C, K] kernel as the [36, C, K] that tiles are multiplied by."""
    return tf.reshape(_mix(_transforms(kernel.shape[0])[1], kernel), [TILE**2, *kernel.shape[2:]])


def correlate(
    images: tf.Tensor, grid: np.ndarray, kernel: tf.Tensor, ready: tf.Tensor | None = None
) -> tuple[tf.Tensor, np.ndarray]:
    """Convolves, unstrided, the picture that `grid` picks from `images`.

    Returns the outputs in tile order, and the grid that picks the resulting picture from them.
    A kernel that never changes can bring its `spectrum` along, as `ready`.
    """
    size, _, channels, filters = kernel.shape
    step = TILE + 1 - size
    batch, height, width = len(grid), grid.shape[1] - size + 1, grid.shape[2] - size + 1
    rows, columns = -(-height // step), -(-width // step)
    from_tiles, from_kernel, to_outputs = _transforms(size)

    grid = pixels.pad(grid, (0, rows * step - height), (0, columns * step - width))
    tiles = sliding_window_view(grid, (TILE, TILE), axis=(1, 2))[:, ::step, ::step].transpose(3, 4, 0, 1, 2)
    tiles = tf.reshape(_mix(from_tiles, pixels.take(images, tiles)), [TILE**2, -1, channels])

    @tf.custom_gradient
    def multiply(tiles: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        # XLA multiplies fastest by a transposed right side, so each product transforms the kernel its own way.
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            by_kernel = _mix(from_kernel.T, tf.matmul(tiles, upstream, transpose_a=True))
            return tf.matmul(upstream, spectrum(kernel), transpose_b=True), tf.reshape(
                by_kernel, kernel.shape
            )

        return tf.matmul(tiles, spectrum(tf.transpose(kernel, [0, 1, 3, 2])), transpose_b=True), gradients

    products = multiply(tiles, kernel) if ready is None else tf.matmul(tiles, ready)
    outputs = tf.reshape(_mix(to_outputs, products), [-1, filters])
    order = pixels.numbers(step, step, batch, rows, columns).transpose(2, 3, 0, 4, 1)
    return outputs, order.reshape(batch, rows * step, columns * step)[:, :height, :width]


@functools.cache
def _transforms(size: int) -> tuple[np.ndarray, ...]:
    """Toom-Cook's input, kernel and output matrices on POINTS and infinity, for flattened tiles."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(evaluation(TILE)).T, evaluation(size), evaluation(TILE + 1 - size).T
    return tuple(np.kron(matrix, matrix).astype(np.float32) for matrix in matrices)


def _mix(matrix: np.ndarray, tensor: tf.Tensor) -> tf.Tensor:
    """matrix @ tensor over the tensor's leading axes. XLA is slow if it has to transpose the matrix."""

    @tf.custom_gradient
    def product(flat: tf.Tensor) -> tf.Tensor:
        return tf.matmul(matrix, flat), lambda upstream: _mix(matrix.T, upstream)

    return product(tf.reshape(tensor, [matrix.shape[1], -1]))
