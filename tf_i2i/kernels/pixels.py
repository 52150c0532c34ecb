"""Padding, tiling and interleaving as one gather, planned in NumPy on a grid of pixel numbers.

XLA copies whole pixels at memory speed, but is slow at pads and reversals that it fuses into other
loops, and at a gather's own gradient, a scatter.
"""

import numpy as np
import tensorflow as tf

ZERO = -1
"""In a grid, a pixel of zeros."""


def numbers(*shape: int) -> np.ndarray:
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


def pad(
    grid: np.ndarray, rows: tuple[int, int], columns: tuple[int, int], mode: str = "constant"
) -> np.ndarray:
    return np.pad(
        grid, [(0, 0), rows, columns], mode, **({"constant_values": ZERO} if mode == "constant" else {})
    )


def take(tensor: tf.Tensor, grid: np.ndarray) -> tf.Tensor:
    """The pixels of [..., C] that `grid` numbers, as [*grid.shape, C]."""
    shape = tensor.shape
    count = shape[:-1].num_elements()
    if np.array_equal(grid.ravel(), np.arange(count)):
        return tf.reshape(tensor, [*grid.shape, shape[-1]])

    @tf.custom_gradient
    def gather(tensor: tf.Tensor) -> tf.Tensor:
        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            return tf.reshape(tf.add_n([take(upstream, uses) for uses in _uses(grid, count)]), shape)

        taken = tf.gather(tf.reshape(tensor, [count, -1]), np.maximum(grid.ravel(), 0))
        if (grid == ZERO).any():
            taken = tf.where(grid.reshape(-1, 1) == ZERO, 0.0, taken)
        return tf.reshape(taken, [*grid.shape, shape[-1]]), gradient

    return gather(tensor)


def _uses(grid: np.ndarray, count: int) -> np.ndarray:
    """Row n holds each pixel's nth place in the flattened grid."""
    places = np.argsort(grid, axis=None, kind="stable")[np.count_nonzero(grid == ZERO) :]
    pixels = grid.ravel()[places]
    repeats = np.arange(len(pixels)) - np.searchsorted(pixels, pixels)
    uses = np.full((repeats.max(initial=0) + 1, count), ZERO, np.int32)
    uses[repeats, pixels] = places
    return uses
