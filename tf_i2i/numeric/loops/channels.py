"""Reading, measuring and resizing float32 [H, W, C] maps, each in one pass."""

from typing import NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from tf_i2i.numeric.loops.machine import on_first_call, pointer
from tf_i2i.numeric.loops.tiles import gated
from tf_i2i.numeric.loops.vectors import (
    LANES,
    Vector,
    compiled,
    inlined,
    load,
    prefetch,
    splat,
    store,
    store_often,
)

PIXELS, FLOATS, INDICES = types.float32[:, :, ::1], types.float32[::1], types.int32[::1]
TERMS = types.intp[:, ::1], FLOATS
"""A table and factors, as `terms.packed` makes them."""
RUN = 16
"""Pixels that stay in the first-level cache while their channels are taken a vector at a time."""


@on_first_call(*TERMS, INDICES, INDICES, PIXELS)
def read(
    table: np.ndarray, factors: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """The terms at these rows and columns. Those numbered -1 give zeros, as do any further ones of `out`."""
    if not gather(table, factors, rows, columns, out):
        raise IndexError("a row is not in memory")


@register_jitable
def gather(
    table: np.ndarray, factors: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> bool:
    """`read`, for other loops. Whether the rows were all there."""
    for y in range(len(out)):
        row, start = rows[y] if y < len(rows) else -1, 0
        for term in range(len(table)):
            addresses, channels = numba.carray(pointer(table[term, 0]), row + 1, np.intp), table[term, 1]
            if row >= 0 and not addresses[row]:
                return False
            line = numba.carray(pointer(addresses[row] if row >= 0 else 0), 0, np.float32)
            reading = _Reading(
                line, columns[: len(columns) * (row >= 0)], channels, table[term, 2], factors[start:]
            )
            _gather_row(reading, out, _place(out, y, 0) + table[term, 3], table[term, 4])
            start += 2 * channels + 1
    return True


class _Reading(NamedTuple):
    line: np.ndarray
    columns: np.ndarray
    channels: int
    width: int
    factors: np.ndarray


@inlined
def _gather_row(reading: _Reading, out: np.ndarray, start: int, add: int) -> None:
    for left in range(0, out.shape[1], RUN):
        right = min(left + RUN, out.shape[1])
        for first in range(0, reading.channels, LANES):
            count = reading.channels - first
            # The usual cases get loops of their own, without the branches.
            if count < LANES or right > len(reading.columns):
                _gather_run(reading, out, start, left, right, first, count, add)
            elif add:
                _gather_run(reading, out, start, left, right, first, np.intp(LANES), np.intp(1))
            else:
                _gather_run(reading, out, start, left, right, first, np.intp(LANES), np.intp(0))


@inlined
def _gather_run(
    reading: _Reading, out: np.ndarray, start: int, left: int, right: int, first: int, count: int, add: int
) -> None:
    line, columns, channels, width, factors = reading
    scale, offset = load(factors, first, count), load(factors, channels + first, count)
    slope, pitch = factors[2 * channels], _place(out, 0, 1)
    for x in range(left, right):
        values, target = splat(0), start + x * pitch + first
        column = columns[np.uintp(x)] if x < len(columns) else -1
        if column >= 0:
            prefetch(line, (width + column) * channels + first)
            values = load(line, column * channels + first, count) * scale + offset
            values = gated(values, values, slope)
        if add:
            values += load(out, target, count)
        store_often(out, target, values, count)


@on_first_call(PIXELS)
def power_sums(features: np.ndarray) -> np.ndarray:
    """Of each channel's values and of their squares: float64 [2, C]."""
    channels = features.shape[2]
    sums = np.zeros((2, channels))
    deposit(features, np.zeros(channels, np.float32), features, np.empty((3, channels), np.float32), sums)
    return sums


@compiled
def deposit(
    features: np.ndarray, bias: np.ndarray, out: np.ndarray, room: np.ndarray, sums: np.ndarray
) -> None:
    """Writes as much of features + bias as `out` takes, and adds its `power_sums` to zeroed `sums`.

    `room` is float32 [3, C].
    """
    height, width, channels = out.shape
    for channel in range(channels):
        # Counting from one of the pixels loses no digits.
        room[2, channel] = features[0, 0, channel] + bias[channel]
    for y in range(height):
        for left in range(0, width, RUN):
            for first in range(0, channels, LANES):
                count = channels - first
                shift, origin = load(bias, first, count), load(room, 2 * channels + first, count)
                total = load(room, first, count) if left else splat(0)
                squares = load(room, channels + first, count) if left else splat(0)
                for x in range(left, min(left + RUN, width)):
                    values = load(features, _place(features, y, x) + first, count) + shift
                    store_often(out, _place(out, y, x) + first, values, count)
                    prefetch(out, _place(out, y + 1, x) + first)
                    gap = values - origin
                    total, squares = total + gap, squares + gap * gap
                store(room, first, total, count)
                store(room, channels + first, squares, count)
        for channel in range(channels):
            sums[0, channel] += room[0, channel]
            sums[1, channel] += room[1, channel]
    for channel in range(channels):
        zero, gaps = np.float64(room[2, channel]), sums[0, channel]
        sums[0, channel] += zero * height * width
        sums[1, channel] += zero * (gaps + sums[0, channel])


@on_first_call(PIXELS, *[INDICES, INDICES, FLOATS] * 2, PIXELS)
def interpolate(
    features: np.ndarray,
    tops: np.ndarray,
    bottoms: np.ndarray,
    down: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
    across: np.ndarray,
    out: np.ndarray,
) -> None:
    """Bilinearly. Each row and column of `out` has its two neighbours, and the share of the second."""
    line = np.empty(features[0].size, np.float32)
    for y in range(len(out)):
        for first in range(0, len(line), LANES):
            above, below = (tops[y] * len(line) + first, bottoms[y] * len(line) + first)
            store(
                line, first, _between(features, above, below, down[y], len(line) - first), len(line) - first
            )
        _stretch(line, lefts, rights, across, out, _place(out, y, 0))


@inlined
def _stretch(
    line: np.ndarray, lefts: np.ndarray, rights: np.ndarray, across: np.ndarray, out: np.ndarray, start: int
) -> None:
    _, width, channels = out.shape
    for x in range(width):
        left, right, share = lefts[x] * channels, rights[x] * channels, across[x]
        for first in range(0, channels, LANES):
            values = _between(line, left + first, right + first, share, channels - first)
            store_often(out, start + x * channels + first, values, channels - first)


@inlined
def _between(floats: np.ndarray, first: int, second: int, share: np.float32, count: int) -> Vector:
    start = load(floats, first, count)
    return start + (load(floats, second, count) - start) * splat(share)


@inlined
def _place(array: np.ndarray, y: int, x: int) -> int:
    return y * (array.strides[0] // 4) + x * (array.strides[1] // 4)
