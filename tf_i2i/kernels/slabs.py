"""Work on a large picture a slab at a time, so that what lies between two steps stays in the cache."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_i2i.kernels import pixels

type Stack = tf.Tensor | np.ndarray
SLAB_BYTES = 2_500_000


def split(rows: np.ndarray, channels: int, fewest: int, size: int | None = None) -> np.ndarray:
    """[n, m] pixel numbers as [slabs, rows, m], filled up with zeros.

    A slab's pixels take about `size` bytes, unless that is less than `fewest` rows.
    """
    count = -(-len(rows) // max((size or SLAB_BYTES) // (4 * rows.shape[1] * channels), fewest))
    filled = np.pad(rows, [(0, -len(rows) % count), (0, 0)], constant_values=pixels.ZERO)
    return filled.reshape(count, -1, rows.shape[1])


def each(function: Callable[..., tf.Tensor], *stacks: Stack) -> tf.Tensor:
    """Stacks the results of `function` on each slab of the stacks."""
    if stacks[0].shape[0] == 1:
        return function(*(stack[0] for stack in stacks))[None]
    tensors = tuple(map(pixels.captured, stacks))
    return tf.map_fn(lambda slab: function(*slab), tensors, fn_output_signature=tf.float32)


def total(function: Callable[..., tf.Tensor], shape: list[int], *stacks: Stack) -> tf.Tensor:
    """Sums them instead. Each has `shape`."""
    if stacks[0].shape[0] == 1:
        return function(*(stack[0] for stack in stacks))
    tensors = tuple(map(pixels.captured, stacks))
    return tf.foldl(lambda so_far, slab: so_far + function(*slab), tensors, tf.zeros(shape))
