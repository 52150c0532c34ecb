"""Stacks of matrices that lie in the cache, and their products."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from tf_i2i.numeric.loops.vectors import (
    LANES,
    compiled,
    element,
    inlined,
    load,
    prefetch,
    registers,
    splat,
    store,
)

type Stack = np.ndarray
"""[matrices, rows / ROWS, vectors in a row, ROWS * LANES]."""

ROWS, VECTORS = 4, 3
"""A block of sums, which takes 12 of AVX2's 16 registers."""
SUMS = ROWS * VECTORS
LINE = 16
"""Floats in a line of the cache."""


class Product(NamedTuple):
    left: Stack
    right: Stack
    out: Stack
    rows: int
    depth: int
    transposed: bool
    add: bool


@register_jitable
def stack_shape(matrices: int, vectors: int, rows: int) -> tuple[int, int, int, int]:
    """With odd sides, or the same place in every matrix would compete for one set of the cache."""
    return matrices, -(-rows // ROWS) | 1, vectors | 1, ROWS * LANES


@register_jitable
def new_stack(matrices: int, vectors: int, rows: int) -> Stack:
    shape = stack_shape(matrices, vectors, rows)
    floats = np.empty(shape[0] * shape[1] * shape[2] * shape[3] + LINE, np.float32)
    start = -np.intp(floats.ctypes.data) // 4 % LINE
    return floats[start : start - LINE].reshape(shape)


@inlined
def at(stack: Stack, matrix: int, vector: int, row: int) -> int:
    return (((matrix * stack.shape[1] + row // ROWS) * stack.shape[2] + vector) * ROWS + row % ROWS) * LANES


@compiled
def multiply(left: Stack, right: Stack, out: Stack, rows: int, depth: int, vectors: int) -> None:
    """out = left @ right. It goes on to a multiple of ROWS."""
    _by_strips(Product(left, right, out, rows, depth, False, False), vectors)


@compiled
def multiply_transposed(
    left: Stack, right: Stack, out: Stack, rows: int, depth: int, vectors: int, add: bool
) -> None:
    """Likewise left.T @ right, which may be added to `out`."""
    _by_strips(Product(left, right, out, rows, depth, True, add), vectors)


@inlined
def _by_strips(product: Product, vectors: int) -> None:
    for matrix in range(len(product.left)):
        first: Any = np.intp(0)
        while first < vectors:
            # Numba would compile the function anew for each literal, so these are np.intp.
            if vectors - first == 1:
                first += _strip(product, matrix, first, np.intp(1), vectors)
            elif vectors - first in (2, 4):
                first += _strip(product, matrix, first, np.intp(2), vectors)
            else:
                first += _strip(product, matrix, first, np.intp(3), vectors)


@inlined
def _strip(product: Product, matrix: int, first: int, width: int, vectors: int) -> int:
    """A constant `width` of the `vectors`, from the `first` on. Loops run to VECTORS, to be unrolled."""
    left, right, out, rows, depth, transposed, add = product
    sums, band = registers(SUMS), right.shape[2] * ROWS * LANES
    following = (
        at(right, matrix, first + width, 0) if first + width < vectors else at(right, matrix + 1, 0, 0)
    )
    for top in range(0, rows, ROWS):
        corner = at(out, matrix, first, top)
        for row in range(ROWS):
            for column in range(VECTORS):
                if column < width:
                    place = corner + (column * ROWS + row) * LANES
                    sums[VECTORS * row + column] = load(out, place) if add else splat(0)
        for line in range(0, width * ROWS * LANES, LINE):
            prefetch(out, at(out, matrix, first, top + ROWS) + line)
        # While the rows pass, the next strip of `right` comes from memory.
        ahead = following + top // ROWS % (SUMS * LANES // LINE) * LINE
        for piece in range(-(-depth // ROWS)):
            prefetch(right, ahead + piece * band)
            factors = at(right, matrix, first, 0) + piece * band
            if transposed:
                values, down, across = at(left, matrix, top // LANES, piece * ROWS) + top % LANES, 1, LANES
                prefetch(left, values + ROWS * LANES + top % LANES // ROWS * LINE)
            else:
                lane = piece * ROWS
                values, down, across = at(left, matrix, lane // LANES, top) + lane % LANES, LANES, 1
            for step in range(ROWS):
                for row in range(ROWS):
                    value = splat(element(left, values + row * down + step * across))
                    for column in range(VECTORS):
                        if column < width:
                            factor = load(right, factors + (column * ROWS + step) * LANES)
                            sums[VECTORS * row + column] += value * factor
                if piece * ROWS + step + 1 == depth:
                    break
        for row in range(ROWS):
            for column in range(VECTORS):
                if column < width:
                    store(out, corner + (column * ROWS + row) * LANES, sums[VECTORS * row + column])
    return width
