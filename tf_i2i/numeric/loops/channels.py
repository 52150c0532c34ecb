"""Measuring, rescaling and resizing float32 [H, W, C] NumPy arrays, each in one pass.

An array may be a part of a larger one, as long as a pixel's channels are adjacent.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from tf_i2i.numeric.loops.machine import once, stored
from tf_i2i.numeric.loops.tiles import gated
from tf_i2i.numeric.loops.vectors import LANES, Vector, inlined, load, splat, store

_READ, _WRITTEN = (types.Array(types.float32, 3, "A", readonly=only) for only in (True, False))
_PER_CHANNEL = types.float32[::1]
_NEIGHBOURS = types.intp[::1], types.intp[::1], types.float32[::1]
RUN = 32
"""Pixels that stay in the first-level cache while their channels are taken a vector at a time."""


def _on_first_call(*signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        code = once(
            lambda: stored(function, function.__name__, functools.partial(numba.njit, signature, nogil=True))
        )
        return lambda *arguments: code()(*arguments)

    return decorate


@_on_first_call(_READ)
def moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and biased variance, in float64."""
    height, width, channels = features.shape
    totals, sums = np.zeros((2, channels)), np.empty((2, channels), np.float32)
    for y in range(height):
        for first in range(0, channels, LANES):
            # Counting from one of the array's own pixels loses no digits, and is exact for a flat one.
            count, origin = channels - first, load(features, first, channels - first)
            start, total, squares = y * features.strides[0] // 4 + first, splat(0), splat(0)
            for x in range(width):
                gap = load(features, start + x * (features.strides[1] // 4), count) - origin
                total, squares = total + gap, squares + gap * gap
            store(sums, first, total, count)
            store(sums, channels + first, squares, count)
        for channel in range(channels):
            totals[0, channel] += sums[0, channel]
            totals[1, channel] += sums[1, channel]
    for channel in range(channels):
        gap, square = totals[0, channel] / (height * width), totals[1, channel] / (height * width)
        totals[0, channel], totals[1, channel] = features[0, 0, channel] + gap, max(square - gap * gap, 0)
    return totals[0], totals[1]


@_on_first_call(_READ, _PER_CHANNEL, _PER_CHANNEL, types.float32, types.boolean, _WRITTEN)
def rescale(
    features: np.ndarray, scale: np.ndarray, offset: np.ndarray, slope: np.float32, add: bool, out: np.ndarray
) -> None:
    """Writes or adds features * scale + offset, times `slope` where that is negative."""
    height, width, channels = features.shape
    for y in range(height):
        for left in range(0, width, RUN):
            for first in range(0, channels, LANES):
                count = channels - first
                factor, shift = load(scale, first, count), load(offset, first, count)
                for x in range(left, min(left + RUN, width)):
                    values = load(features, _place(features, y, x) + first, count) * factor + shift
                    values, target = gated(values, values, slope), _place(out, y, x) + first
                    store(out, target, values + load(out, target, count) if add else values, count)


@_on_first_call(_READ, *_NEIGHBOURS, *_NEIGHBOURS, _WRITTEN)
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
    height, width, channels = out.shape
    for y in range(height):
        for x in range(width):
            for first in range(0, channels, LANES):
                count = channels - first
                above = _between(features, tops[y], lefts[x], rights[x], across[x], first, count)
                below = _between(features, bottoms[y], lefts[x], rights[x], across[x], first, count)
                store(out, _place(out, y, x) + first, above + (below - above) * splat(down[y]), count)


@inlined
def _between(
    features: np.ndarray, y: int, left: int, right: int, share: np.float32, first: int, count: int
) -> Vector:
    start = load(features, _place(features, y, left) + first, count)
    return start + (load(features, _place(features, y, right) + first, count) - start) * splat(share)


@inlined
def _place(array: np.ndarray, y: int, x: int) -> int:
    return y * (array.strides[0] // 4) + x * (array.strides[1] // 4)
