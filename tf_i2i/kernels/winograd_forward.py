"""Winograd's convolution of one picture, for a kernel that never changes and needs no gradient.

With no transformed tiles to keep, each of their six rows goes through to the end before the next begins,
and so stays in a core's cache. The spectrum comes as six tensors, since XLA copies a slice of one.
"""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tf_i2i.kernels import pixels, winograd
from tf_i2i.kernels.fencing import fenced, fenced_together
from tf_i2i.kernels.winograd import TILE, weighted_sum

Lines = Callable[[tf.Tensor], list[tf.Tensor]]


def spectrum_rows(kernel: tf.Tensor) -> list[tf.Tensor]:
    """Each is [6, K, C], which with AVX-512 XLA multiplies by a tenth faster than [6, C, K]."""
    return tf.split(tf.transpose(winograd.spectrum(kernel), [0, 2, 1]), TILE)


def correlate(images: tf.Tensor, grid: np.ndarray, size: int, spectrum: Sequence[tf.Tensor]) -> tf.Tensor:
    """Convolves the picture that a [1, H, W] `grid` picks from `images` with a kernel of `size`."""
    step = TILE + 1 - size
    height, width = (side + 1 - size for side in grid.shape[1:])
    filled = pixels.pad(grid, (0, -height % step), (0, -width % step), "edge")
    outputs = _by_rows(
        fenced(pixels.take(images, filled[0])),
        lambda window: [window[y : y + height : step] for y in range(TILE)],
        lambda row: [row[:, x : x + width : step] for x in range(TILE)],
        size,
        spectrum,
    )
    return tf.reshape(outputs, [1, height + -height % step, -1, outputs.shape[-1]])[:, :height, :width]


def correlate_listed(
    listing: tf.Tensor, tiles: tf.Tensor, size: int, spectrum: Sequence[tf.Tensor]
) -> tf.Tensor:
    """The outputs, tile after tile, of the [6, 6, T] `tiles` of pixel numbers."""
    return _by_rows(
        listing,
        lambda listing: [pixels.gather(listing, row[..., None], zeros=False) for row in tf.unstack(tiles)],
        tf.unstack,
        size,
        spectrum,
    )


def _by_rows(
    source: tf.Tensor, rows_of: Lines, columns_of: Lines, size: int, spectrum: Sequence[tf.Tensor]
) -> tf.Tensor:
    """[n, step, m, step, K]. `columns_of` one of the `rows_of` the tiles are their pixels, each [n, m, C]."""
    from_tiles, _, to_outputs = winograd.transforms(size)
    finished = []
    for weights, factors in zip(from_tiles, spectrum, strict=True):
        columns = columns_of(fenced(weighted_sum(weights, rows_of(source))))
        row = fenced(tf.stack([weighted_sum(one, columns) for one in from_tiles]))
        products = tf.matmul(tf.reshape(row, [TILE, -1, row.shape[-1]]), factors, transpose_b=True)
        row = _spread(to_outputs, tf.unstack(tf.reshape(products, [*row.shape[:-1], -1])), axis=2)
        row, source = fenced_together(row, source)
        finished.append(row)
    return fenced(_spread(to_outputs, finished, axis=1))


def _spread(matrix: np.ndarray, lines: list[tf.Tensor], axis: int) -> tf.Tensor:
    """matrix @ lines, along a new inner axis. A stack would read the lines again for each of its parts."""
    shape = [-1] + [1] * (lines[0].shape.rank - axis)
    terms = zip(matrix.T.astype(np.float32), lines, strict=True)
    return tf.add_n([tf.expand_dims(line, axis) * weights.reshape(shape) for weights, line in terms])
