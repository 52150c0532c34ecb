"""Winograd's minimal filtering (Lavin and Gray 2016) on 6×6 tiles, for kernels of 2, 3 and 4.

A tile gives 5×5, 4×4 or 3×3 outputs for 36 multiplications per pair of channels, where the direct
sum takes 100, 144 or 144.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.kernels import pixels, slabs
from tf_i2i.kernels.fencing import fenced
from tf_i2i.kernels.forms import fused
from tf_i2i.kernels.keeping import kept, recalled

TILE = 6
WIDE = 256
ONE_SLAB_BYTES = 13_000_000
"""Tiles up to this size are transformed at once, and kept for the kernel's gradient."""
POINTS = np.array([0, 1, -1, 2, -0.5])


def spectrum(kernel: tf.Tensor) -> tf.Tensor:
    """A [k, k, C, K] kernel as the [36, C, K] that tiles are multiplied by."""
    return _mix_at_once(transforms(kernel.shape[0])[1], tf.reshape(kernel, [-1, *kernel.shape[2:]]))


_fused_spectrum = fused(spectrum)


def shared_spectrum(kernel: tf.Tensor) -> tf.Tensor:
    """For a kernel that a graph has just read from a variable, one spectrum until the variable is written."""
    if not tf.is_symbolic_tensor(kernel) or kernel.op.type != "ReadVariableOp":
        return _fused_spectrum(tf.stop_gradient(kernel))
    (handle,) = kernel.op.inputs
    writes = sum(use.type != "ReadVariableOp" for use in handle.consumers())
    spectra = vars(handle).setdefault("spectra", {})
    if writes not in spectra:
        spectra[writes] = _fused_spectrum(tf.stop_gradient(kernel))
    return spectra[writes]


def correlate(
    images: tf.Tensor, grid: np.ndarray, kernel: tf.Tensor, ready: tf.Tensor | None = None
) -> tuple[tf.Tensor, np.ndarray]:
    """Convolves, unstrided, the picture that `grid` picks from `images`.

    Returns the outputs in tile order, and the grid that picks the resulting picture from them.
    `ready` is the kernel's `spectrum`, if that is known already.
    """
    size, _, channels, filters = kernel.shape
    from_tiles, from_kernel, to_outputs = transforms(size)
    tiles, order = _in_slabs(grid, kernel.shape)
    # What only fills up a tile reaches no output, so any pixel will do there.
    zeros, source = bool((grid == pixels.ZERO).any()), fenced(images)

    def transform(slab: tf.Tensor) -> tf.Tensor:
        return _mix(from_tiles, pixels.captured(slab), functools.partial(pixels.gather, source, zeros=zeros))

    factors = spectrum(kernel) if ready is None else recalled(spectrum(kernel), ready)
    transformed = _once(transform, tiles)

    @tf.custom_gradient
    def forward(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            spread = _once(functools.partial(_mix_at_once, to_outputs.T), fenced(upstream))

            def by_tiles(outputs: tf.Tensor) -> tf.Tensor:
                return _mix_at_once(from_tiles.T, tf.matmul(spread(outputs), factors, transpose_b=True))

            def by_kernel(slab: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
                products = tf.matmul(transformed(slab), spread(outputs), transpose_a=True)
                return _mix_at_once(from_kernel.T, products)

            by_images = pixels.put_back(slabs.each(by_tiles, upstream), tiles, images.shape)
            summed = slabs.total(by_kernel, [size * size, channels, filters], tiles, upstream)
            return by_images, tf.reshape(summed, kernel.shape)

        outputs = slabs.each(lambda slab: _mix(to_outputs, transformed(slab) @ factors), tiles)
        return outputs, gradients

    return forward(images, kernel), order


def _once(function: Callable[..., tf.Tensor], stack: slabs.Stack) -> Callable[..., tf.Tensor]:
    """A function of a slab. If there is only one, its result is kept for the programs that follow."""
    if stack.shape[0] > 1:
        return function
    result = kept(function(stack[0]))
    return lambda _: result


def tiling(grid: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The tiles' pixels as [tiles, 36], and where each output lies in [tiles, outputs]."""
    step = TILE + 1 - size
    batch, height, width = len(grid), grid.shape[1] - size + 1, grid.shape[2] - size + 1
    rows, columns = -(-height // step), -(-width // step)
    grid = pixels.pad(grid, (0, rows * step - height), (0, columns * step - width))
    tiles = sliding_window_view(grid, (TILE, TILE), axis=(1, 2))[:, ::step, ::step].reshape(-1, TILE**2)
    order = pixels.numbers(batch, rows, columns, step, step).swapaxes(2, 3)
    return tiles, order.reshape(batch, rows * step, columns * step)[:, :height, :width]


def _in_slabs(grid: np.ndarray, kernel_shape: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """`tiling` as [slabs, 36, tiles], and in [slabs, outputs, tiles]."""
    size, _, channels, filters = kernel_shape
    tiles, order = tiling(grid, size)
    # Every slab reads the whole spectrum, so one that is too large for the cache takes larger slabs.
    widest = max(channels, filters)
    fewest = WIDE if min(channels, filters) >= WIDE else widest // 4
    tiles = slabs.split(tiles, widest, len(tiles) if 4 * tiles.size * channels <= ONE_SLAB_BYTES else fewest)
    places = pixels.numbers(len(tiles), (TILE + 1 - size) ** 2, tiles.shape[1])
    return tiles.swapaxes(1, 2), places.swapaxes(1, 2).ravel()[order]


@functools.cache
def transforms(size: int) -> tuple[np.ndarray, ...]:
    """Toom-Cook's input, kernel and output matrices on POINTS and infinity, for one side of a tile."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    return np.linalg.inv(evaluation(TILE)).T.round(12), evaluation(size), evaluation(TILE + 1 - size).T


def weighted_sum(weights: np.ndarray, lines: Sequence[tf.Tensor]) -> tf.Tensor:
    return tf.add_n([weight * line for weight, line in zip(weights, lines, strict=True) if weight])


def _mix(matrix: np.ndarray, tiles: tf.Tensor, read: Callable[..., tf.Tensor] = tf.identity) -> tf.Tensor:
    """matrix @ tile @ matrix.T, for tiles that are flattened into the first axis.

    The tiles may hold pixel numbers, which `read` turns into pixels within the first of the two passes.
    """

    def combine(lines: list[tf.Tensor]) -> tf.Tensor:
        return fenced(tf.stack([weighted_sum(row, lines) for row in matrix]))

    square = tf.reshape(tiles, [-1, matrix.shape[1], *tiles.shape[1:]])
    mixed = combine(tf.unstack(combine(list(map(read, tf.unstack(square, axis=1)))), axis=1))
    return tf.reshape(mixed, [-1, *mixed.shape[2:]])


def _mix_at_once(matrix: np.ndarray, tiles: tf.Tensor) -> tf.Tensor:
    """`_mix` as one product, which compiles sooner. For tiles that are in memory it is a little slower."""
    both = np.kron(matrix, matrix).astype(np.float32)
    return tf.reshape(tf.matmul(both, tf.reshape(tiles, [both.shape[1], -1])), [-1, *tiles.shape[1:]])
