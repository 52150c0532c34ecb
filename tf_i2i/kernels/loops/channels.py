"""Measuring and rescaling the channels of float32 [H, W, C] NumPy arrays, each in one pass.

An array may be a part of a larger one, as long as a pixel's channels are adjacent.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from tf_i2i.kernels.loops.machine import once, stored
from tf_i2i.kernels.loops.tiles import gated
from tf_i2i.kernels.loops.vectors import LANES, load, splat, store

_READ, _WRITTEN = (types.Array(types.float32, 3, "A", readonly=only) for only in (True, False))
_PER_CHANNEL = types.float32[::1]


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


@_on_first_call(_READ, _PER_CHANNEL, _PER_CHANNEL, types.float32, _WRITTEN)
def rescale(
    features: np.ndarray, scale: np.ndarray, offset: np.ndarray, slope: np.float32, out: np.ndarray
) -> None:
    """features * scale + offset, times `slope` where that is negative. `out` may be `features`."""
    height, width, channels = features.shape
    for y in range(height):
        for x in range(width):
            source = (y * features.strides[0] + x * features.strides[1]) // 4
            target = (y * out.strides[0] + x * out.strides[1]) // 4
            for first in range(0, channels, LANES):
                count = channels - first
                values = load(features, source + first, count) * load(scale, first, count)
                values += load(offset, first, count)
                store(out, target + first, gated(values, values, slope), count)
