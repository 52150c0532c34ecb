"""An unstrided convolution as its plain sum, for kernels so small that laying out tiles costs as much."""

import numba
import numpy as np
from numba.extending import register_jitable

from tf_i2i.numeric.loops.channels import place
from tf_i2i.numeric.loops.machine import RECORD, Arguments, floats, pointer
from tf_i2i.numeric.loops.vectors import (
    LANES,
    Registers,
    compiled,
    element,
    inlined,
    load,
    registers,
    splat,
    store,
)

FILTERS, SUMS = 16, 8
"""A block of outputs has so many filters, in so many registers."""
VECTORS = FILTERS // LANES
PIXELS = SUMS // VECTORS


@register_jitable
def direct_convolution(arguments: Arguments) -> None:
    """Takes a padded window, outputs at least PIXELS wide, and a kernel with whole blocks of FILTERS."""
    _convolve(_pixels(arguments, 0), _pixels(arguments, 1), floats(arguments, 2))


@register_jitable
def _pixels(arguments: Arguments, index: int) -> np.ndarray:
    end = (index + 1) * RECORD
    shape = arguments[end - 3], arguments[end - 2], arguments[end - 1]
    return numba.carray(pointer(arguments[index * RECORD]), shape, np.float32)


@compiled
def _convolve(window: np.ndarray, outputs: np.ndarray, kernel: np.ndarray) -> None:
    (height, width, filters), sums = outputs.shape, registers(SUMS)
    for y in range(height):
        for left in range(0, width, PIXELS):
            x = min(left, width - PIXELS)
            for first in range(0, filters, FILTERS):
                _sum_block(window, place(window, y, x), kernel, first, len(window) - height + 1, sums)
                for index in range(SUMS):
                    pixel, vector = divmod(index, VECTORS)
                    store(outputs, place(outputs, y, x + pixel) + first + vector * LANES, sums[index])


@inlined
def _sum_block(
    window: np.ndarray, corner: int, kernel: np.ndarray, first: int, size: int, sums: Registers
) -> None:
    """The values that a row of the kernel meets lie side by side, so they take one loop."""
    channels, filters = window.shape[2], kernel.shape[1]
    for index in range(SUMS):
        sums[index] = splat(0)
    for row in range(size):
        for step in range(size * channels):
            values, factors = corner + place(window, row, 0) + step, (row * size * channels + step) * filters
            for index in range(SUMS):
                pixel, vector = divmod(index, VECTORS)
                value = splat(element(window, values + pixel * channels))
                sums[index] += value * load(kernel, factors + first + vector * LANES)
