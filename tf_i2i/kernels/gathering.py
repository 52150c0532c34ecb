"""Grids of pixel numbers in a graph."""

import hashlib
from weakref import WeakValueDictionary

import numpy as np
import tensorflow as tf

from tf_i2i.numeric.pixels import ZERO

_captured: WeakValueDictionary[tuple, tf.Tensor] = WeakValueDictionary()
"""Layers of one size, and their gradients, have the same grids."""


def captured(grid: np.ndarray) -> tf.Tensor:
    """As an argument of the graph. Of a constant in it, TensorFlow would keep some fifteen copies."""
    key = grid.shape, grid.dtype, hashlib.blake2b(grid.tobytes()).digest()
    if (tensor := _captured.get(key)) is None:
        with tf.init_scope():
            tensor = _captured[key] = tf.constant(grid)
    return tensor


def take(tensor: tf.Tensor, grid: np.ndarray) -> tf.Tensor:
    """The pixels of [..., C] that `grid` numbers, as [*grid.shape, C].

    Its gradient is a gather too, since XLA is slow at a scatter.
    """

    @tf.custom_gradient
    def taken(tensor: tf.Tensor) -> tf.Tensor:
        flat = captured(grid.ravel())
        pixels = tf.gather(tf.reshape(tensor, [-1, tensor.shape[-1]]), tf.maximum(flat, 0))
        if (grid == ZERO).any():
            pixels = tf.where(flat[:, None] == ZERO, 0.0, pixels)
        return tf.reshape(pixels, [*grid.shape, -1]), lambda upstream: _put_back(upstream, grid, tensor.shape)

    return taken(tensor)


def _put_back(pixels: tf.Tensor, grid: np.ndarray, shape: tf.TensorShape) -> tf.Tensor:
    """The transpose of `take`: each pixel of a tensor of `shape` is the sum of its copies."""
    return tf.reshape(
        tf.add_n([take(pixels, uses) for uses in _uses(grid, shape[:-1].num_elements())]), shape
    )


def _uses(grid: np.ndarray, count: int) -> np.ndarray:
    """Row n holds each pixel's nth place in the flattened grid."""
    places = np.argsort(grid, axis=None, kind="stable")[np.count_nonzero(grid == ZERO) :]
    pixels = grid.ravel()[places]
    repeats = np.arange(len(pixels)) - np.searchsorted(pixels, pixels)
    uses = np.full((repeats.max(initial=0) + 1, count), ZERO, np.int32)
    uses[repeats, pixels] = places
    return uses
