"""From the terms of a map, wherever its rows lie in memory, to a float32 [H, W, C] window."""

from typing import NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from tf_i2i.numeric.loops.channels import FLOATS, INDICES, PIXELS, RUN, place
from tf_i2i.numeric.loops.machine import on_first_call, pointer
from tf_i2i.numeric.loops.tiles import gated
from tf_i2i.numeric.loops.vectors import LANES, inlined, load, prefetch, splat, store_often

TERMS = types.intp[:, ::1], FLOATS
"""A table and factors, as `terms.packed` makes them."""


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
        wanted = columns if row >= 0 else columns[:0]
        for term in range(len(table)):
            addresses, width, channels, first, adds = table[term]
            address = numba.carray(pointer(addresses), row + 1, np.intp)[row] if row >= 0 else 0
            if row >= 0 and not address:
                return False
            line = numba.carray(pointer(address), width * channels, np.float32)
            _gather_row(
                _Reading(line, wanted, channels, factors[start:]), out, place(out, y, 0) + first, adds
            )
            start += 2 * channels + 1
    return True


class _Reading(NamedTuple):
    line: np.ndarray
    columns: np.ndarray
    channels: int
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
    line, columns, channels, factors = reading
    scale, offset = load(factors, first, count), load(factors, channels + first, count)
    slope, pitch = factors[2 * channels], place(out, 0, 1)
    for x in range(left, right):
        values, target = splat(0), start + x * pitch + first
        column = columns[np.uintp(x)] if x < len(columns) else -1
        if column >= 0:
            prefetch(line, len(line) + column * channels + first)  # As a rule, the next row.
            values = load(line, column * channels + first, count) * scale + offset
            values = gated(values, values, slope)
        if add:
            values += load(out, target, count)
        store_often(out, target, values, count)
