"""Measuring and resizing float32 [H, W, C] maps, each in one pass."""

import numpy as np
from numba import types

from tf_i2i.numeric.loops.machine import on_first_call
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
RUN = 16
"""Pixels that stay in the first-level cache while their channels are taken a vector at a time."""


@on_first_call(PIXELS)
def power_sums(features: np.ndarray) -> np.ndarray:
    """Of each channel's values and of their squares: float64 [2, C]. It rewrites them, unchanged."""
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
                    values = load(features, place(features, y, x) + first, count) + shift
                    store_often(out, place(out, y, x) + first, values, count)
                    prefetch(out, place(out, y + 1, x) + first)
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
            above, below, count = (
                tops[y] * len(line) + first,
                bottoms[y] * len(line) + first,
                len(line) - first,
            )
            store(line, first, _between(features, above, below, down[y], count), count)
        _stretch(line, lefts, rights, across, out, place(out, y, 0))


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
def place(array: np.ndarray, y: int, x: int) -> int:
    return y * (array.strides[0] // 4) + x * (array.strides[1] // 4)
