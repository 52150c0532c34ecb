"""Between square tiles of pixels and their frequencies: matrix @ tile @ matrix.T, for a vector of channels.

Pixels are the rows of a [count, channels] array. A table [tiles, groups, rows, columns] lists each tile's,
with -1 for none. In a stack, a tile is a row of each frequency's matrix, and each group starts a new vector.
A tile of one pixel is its own single frequency.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from tf_i2i.numeric.loops.products import Stack, at
from tf_i2i.numeric.loops.vectors import (
    LANES,
    Registers,
    Vector,
    compiled,
    inlined,
    load,
    prefetch,
    registers,
    splat,
    store,
    where_positive,
)
from tf_i2i.numeric.toom_cook import TILE, to_frequencies

type Matrix = tuple[tuple[float, ...], ...]

FREQUENCIES = TILE**2
AHEAD = 12
"""Pixels. A tile's rows are too many and too short for the processor to foresee them by itself."""


class Picture(NamedTuple):
    pixels: np.ndarray
    table: np.ndarray
    signs: np.ndarray
    """Where one is not positive, a value passes times `slope`. With none, a written value's own decides."""
    slope: np.float32


class Panel(NamedTuple):
    """A stack that holds `width` of the tiles' vectors, from the one numbered `start`."""

    stack: Stack
    start: int
    width: int


def _constant(matrix: np.ndarray) -> Matrix:
    return tuple(map(tuple, matrix.astype(np.float32)))


HALVES = np.eye(TILE)
"""From the sum and the difference of each pair of opposite points, back to the two."""
HALVES[1:5, 1:5] = np.kron(np.eye(2), [[0.5, 0.5], [0.5, -0.5]])
SAME = _constant(np.eye(1))
FROM_2, FROM_3, FROM_4, FROM_5, FROM_6 = (_constant(to_frequencies(side)) for side in range(2, 7))
TO_2, TO_3, TO_4, TO_5, TO_6 = (_constant(to_frequencies(side).T @ HALVES) for side in range(2, 7))


@register_jitable
def frequencies_of(table: np.ndarray) -> int:
    return 1 if table.shape[2] == 1 else FREQUENCIES


@register_jitable
def vectors_of(channels: int) -> int:
    return -(-channels // LANES)


@compiled
def analyse(picture: Picture, panel: Panel) -> None:
    match picture.table.shape[2]:
        case 1:
            _analyse(SAME, picture, panel)
        case 2:
            _analyse(FROM_2, picture, panel)
        case 3:
            _analyse(FROM_3, picture, panel)
        case 4:
            _analyse(FROM_4, picture, panel)
        case 5:
            _analyse(FROM_5, picture, panel)
        case 6:
            _analyse(FROM_6, picture, panel)


@compiled
def synthesise(panel: Panel, picture: Picture, bias: np.ndarray) -> None:
    """The transpose of `analyse`. With an empty `bias`, it adds to the pixels, and has no slope."""
    match picture.table.shape[2]:
        case 1:
            _synthesise(SAME, panel, picture, bias)
        case 2:
            _synthesise(TO_2, panel, picture, bias)
        case 3:
            _synthesise(TO_3, panel, picture, bias)
        case 4:
            _synthesise(TO_4, panel, picture, bias)
        case 5:
            _synthesise(TO_5, panel, picture, bias)
        case 6:
            _synthesise(TO_6, panel, picture, bias)


@inlined
def _analyse(matrix: Matrix, picture: Picture, panel: Panel) -> None:
    (pixels, table, signs, slope), (stack, start, width) = picture, panel
    points, side, channels = len(matrix), len(matrix[0]), pixels.shape[1]
    line, mixed, half = registers(TILE), registers(TILE), registers(FREQUENCIES)
    for tile in range(len(table)):
        for group in range(table.shape[1]):
            before = group * vectors_of(channels) - start
            for vector in range(max(before, 0), min(before + vectors_of(channels), width)):
                first = (vector - before) * LANES
                for x in range(side):
                    for y in range(side):
                        pixel, line[y] = table[tile, group, y, x], splat(0)
                        if pixel >= 0:
                            place = pixel * channels + first
                            line[y] = load(pixels, place, channels - first)
                            prefetch(pixels, place + AHEAD * channels)
                            if len(signs):
                                prefetch(signs, place + AHEAD * channels)
                                line[y] = gated(line[y], load(signs, place, channels - first), slope)
                    _spread(matrix, line, mixed)
                    for y in range(points):
                        half[y * TILE + x] = mixed[y]
                for y in range(points):
                    for x in range(side):
                        line[x] = half[y * TILE + x]
                    _spread(matrix, line, mixed)
                    for x in range(points):
                        store(stack, at(stack, y * TILE + x, vector, tile), mixed[x])


@inlined
def _synthesise(matrix: Matrix, panel: Panel, picture: Picture, bias: np.ndarray) -> None:
    (pixels, table, signs, slope), (stack, start, width) = picture, panel
    side, points, channels = len(matrix), len(matrix[0]), pixels.shape[1]
    line, mixed, half = registers(TILE), registers(TILE), registers(FREQUENCIES)
    for tile in range(len(table)):
        for group in range(table.shape[1]):
            before = group * vectors_of(channels) - start
            for vector in range(max(before, 0), min(before + vectors_of(channels), width)):
                first = (vector - before) * LANES
                count = channels - first
                offset = load(bias, first, count) if bias.size else splat(0)
                for x in range(points):
                    for y in range(points):
                        line[y] = load(stack, at(stack, y * TILE + x, vector, tile))
                    _collect(matrix, line, mixed)
                    for y in range(side):
                        half[y * TILE + x] = mixed[y]
                for y in range(side):
                    for x in range(points):
                        line[x] = half[y * TILE + x]
                    _collect(matrix, line, mixed)
                    for x in range(side):
                        pixel = table[tile, group, y, x]
                        if pixel >= 0:
                            place = pixel * channels + first
                            prefetch(pixels, place + AHEAD * channels)
                            if side == TILE or not bias.size:
                                value = mixed[x] + load(pixels, place, count)
                            else:
                                value = mixed[x] + offset
                                value = gated(
                                    value, load(signs, place, count) if len(signs) else value, slope
                                )
                            store(pixels, place, value, count)


@inlined
def gated(values: Vector, signs: Vector, slope: np.float32) -> Vector:
    return where_positive(signs, values, values * splat(slope))


@inlined
def _spread(matrix: Matrix, line: Registers, mixed: Registers) -> None:
    """matrix @ line. Opposite points share the sum of their even terms, and that of their odd ones."""
    last = len(matrix) - 1
    mixed[0], mixed[last] = _dot(matrix[0], line, 0, 1), _dot(matrix[last], line, 0, 1)
    for row in range(1, last, 2):
        even, odd = _dot(matrix[row], line, 0, 2), _dot(matrix[row], line, 1, 2)
        mixed[row], mixed[row + 1] = even + odd, even - odd


@inlined
def _collect(matrix: Matrix, line: Registers, mixed: Registers) -> None:
    """Its transpose, from the sums and differences of opposite points. It changes `line`."""
    for column in range(1, len(matrix[0]) - 1, 2):
        line[column], line[column + 1] = line[column] + line[column + 1], line[column] - line[column + 1]
    for row in range(len(matrix)):
        mixed[row] = _dot(matrix[row], line, 0, 1)


@inlined
def _dot(factors: tuple[float, ...], line: Registers, start: int, step: int) -> Vector:
    total = splat(-0.0)  # The compiler drops the addition of this zero, and not of the other.
    for index in range(len(factors)):
        if factors[index] and index % step == start:
            total += splat(factors[index]) * line[index]
    return total
