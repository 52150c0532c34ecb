"""Between square tiles of pixels and their frequencies: matrix @ tile @ matrix.T, for a vector of channels.

Pixels are the rows of a [count, channels] array. A table [tiles, groups, rows, columns] lists each tile's,
with -1 for none. In a stack, a tile is a row of each frequency's matrix, and each group starts a new vector.
A tile of one pixel is its own single frequency.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from tf_i2i.kernels.loops.products import Stack, at
from tf_i2i.kernels.loops.vectors import (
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
from tf_i2i.toom_cook import ACCURATE, TILE, to_frequencies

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


SAME = _constant(np.eye(1))
FROM_2, FROM_3, FROM_4, FROM_5, FROM_6 = (_constant(to_frequencies(side, ACCURATE)) for side in range(2, 7))
TO_2, TO_3, TO_4, TO_5, TO_6 = (_constant(to_frequencies(side, ACCURATE).T) for side in range(2, 7))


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
                    _mix(matrix, line, mixed)
                    for y in range(points):
                        half[y * TILE + x] = mixed[y]
                for y in range(points):
                    for x in range(side):
                        line[x] = half[y * TILE + x]
                    _mix(matrix, line, mixed)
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
                    _mix(matrix, line, mixed)
                    for y in range(side):
                        half[y * TILE + x] = mixed[y]
                for y in range(side):
                    for x in range(points):
                        line[x] = half[y * TILE + x]
                    _mix(matrix, line, mixed)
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
def _mix(matrix: Matrix, line: Registers, mixed: Registers) -> None:
    for row in range(len(matrix)):
        total = splat(-0.0)  # The compiler drops the addition of this zero, and not of the other.
        for column in range(len(matrix[0])):
            if matrix[row][column]:
                total += splat(matrix[row][column]) * line[column]
        mixed[row] = total
