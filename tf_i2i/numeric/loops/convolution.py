"""A convolution and its gradients, a part at a time so that what lies between the steps stays in the cache.

The kernel has a table too: each "tile" is a lane of the inputs, with a group for each group of outputs.
"""

import numba
import numpy as np
from numba.extending import register_jitable

from tf_i2i.numeric.loops.machine import Arguments, floats, integers, pointer
from tf_i2i.numeric.loops.packing import analyse, synthesise, vectors
from tf_i2i.numeric.loops.products import (
    ROWS,
    Stack,
    at,
    multiply,
    multiply_transposed,
    new_stack,
    stack_shape,
)
from tf_i2i.numeric.loops.tiles import Panel, Picture, frequencies_of, vectors_of
from tf_i2i.numeric.loops.vectors import LANES, element, load, pasted, store
from tf_i2i.numeric.toom_cook import TILE

OUTPUTS, BY_INPUTS, BY_WEIGHTS, SPECTRUM, OUTPUTS_BY_SPECTRUM = range(5)
"""What to find. They share one function, since compiling it takes long."""
BLOCK_BYTES = 250_000
"""Half of a small second-level cache."""
PANEL = 48 // LANES
"""Vectors of a spectrum that is not held whole."""


@register_jitable
def convolution(arguments: Arguments) -> None:
    """Takes what to find, the three tables, the signs and the slope, and then the floats as follows."""
    wanted, signs, slope = integers(arguments, 0).item(), floats(arguments, 4), floats(arguments, 5)[0, 0]
    tiles, places, taps = integers(arguments, 1), integers(arguments, 2), integers(arguments, 3)
    none, one = signs[:0], np.float32(1)
    first, second, third, last = (
        floats(arguments, 6),
        floats(arguments, 7),
        floats(arguments, 8),
        floats(arguments, 9),
    )
    if wanted == SPECTRUM:  # The kernel, to a stack.
        kernel = Picture(second, taps, none, one)
        shape = stack_shape(frequencies_of(taps), vectors(kernel), len(taps))
        analyse(kernel, Panel(numba.carray(pointer(last.ctypes.data), shape, np.float32), 0, vectors(kernel)))
    elif wanted == BY_WEIGHTS:  # Images and the gradient by the outputs, to those by the bias and the kernel.
        images, upstream = Picture(first, tiles, none, one), Picture(second, places, signs, slope)
        _correlate(images, upstream, third, Picture(last, taps, none, one))
    else:  # Images, kernel and bias, to outputs. Or backwards, where the ReLU comes first.
        images, outputs = Picture(first, tiles, none, one), Picture(last, places, signs, slope)
        if wanted == BY_INPUTS:
            images, outputs = Picture(first, tiles, signs, slope), Picture(last, places, none, one)
            second = _transposed(second, last.shape[1])
        ready = second if wanted == OUTPUTS_BY_SPECTRUM else none
        _convolve(images, Picture(second, taps, none, one), ready, third, outputs)


@pasted
def _convolve(
    images: Picture, kernel: Picture, ready: np.ndarray, bias: np.ndarray, outputs: Picture
) -> None:
    if not bias.size:
        outputs.pixels.fill(0)
    depth, count = len(kernel.table), len(images.table)
    block, step, inputs, spectrum, products = _workspace(images, outputs, depth, ready)
    for first in range(0, count, block):
        analyse(_part(images, first, block), inputs)
        for start in range(0, vectors(outputs), step):
            width = min(step, vectors(outputs) - start)
            if not first and not ready.size:
                analyse(kernel, Panel(spectrum, start, width))
            multiply(inputs.stack, spectrum, products, min(block, count - first), depth, width)
            synthesise(Panel(products, start, width), _part(outputs, first, block), bias)


@pasted
def _correlate(images: Picture, upstream: Picture, by_bias: np.ndarray, by_kernel: Picture) -> None:
    depth, count = len(by_kernel.table), len(images.table)
    block, step, inputs, spectrum, outputs = _workspace(images, upstream, depth, by_bias[:0])
    # Where the outputs are groups, several of them can meet one weight.
    zeros = np.zeros((0 if by_kernel.table.shape[1] > 1 else 1, by_bias.size), np.float32)
    if not zeros.size:
        by_kernel.pixels.fill(0)
    by_bias.fill(0)
    total = TILE + 1 if len(outputs) > 1 else 0  # The frequency that is a tile's sum.
    for first in range(0, count, block):
        analyse(_part(images, first, block), inputs)
        rows = min(block, count - first)
        for start in range(0, vectors(by_kernel), step):
            width = min(step, vectors(by_kernel) - start)
            analyse(_part(upstream, first, block), Panel(outputs, start, width))
            multiply_transposed(inputs.stack, outputs, spectrum, depth, rows, width, first > 0)
            for vector in range(width):
                place = (start + vector) % vectors_of(by_bias.size) * LANES
                sums = load(by_bias, place, by_bias.size - place)
                for row in range(rows):
                    sums += load(outputs, at(outputs, total, vector, row))
                store(by_bias, place, sums, by_bias.size - place)
            if first + block >= count:
                synthesise(Panel(spectrum, start, width), by_kernel, zeros)


@register_jitable
def _workspace(
    images: Picture, outputs: Picture, depth: int, ready: np.ndarray
) -> tuple[int, int, Panel, Stack, Stack]:
    """How many tiles and vectors of outputs to take at once, and stacks for the inputs, kernel and outputs.

    Either all the tiles are held, or the whole of the kernel's spectrum.
    """
    tiles, step, frequencies = len(images.table), vectors(outputs), frequencies_of(images.table)
    if 2 * tiles <= step * LANES and not ready.size:
        block, step = max(tiles, 1), PANEL
    else:
        # Each block reads the whole spectrum, so one that is too large for the cache takes larger blocks.
        fitting = min(BLOCK_BYTES // (4 * frequencies * (depth + step * LANES)), 128)
        blocks = -(-tiles // max(fitting, min(depth, step * LANES, 256) // 2, 16))
        block = -(-tiles // (blocks * ROWS)) * ROWS
    inputs = Panel(new_stack(frequencies, vectors(images), block), 0, vectors(images))
    if ready.size:
        spectrum = numba.carray(pointer(ready.ctypes.data), stack_shape(frequencies, step, depth), np.float32)
    else:
        spectrum = new_stack(frequencies, step, depth)
    return block, step, inputs, spectrum, new_stack(frequencies, step, block)


@register_jitable
def _part(picture: Picture, first: int, count: int) -> Picture:
    return Picture(picture.pixels, picture.table[first : first + count], picture.signs, picture.slope)


@register_jitable
def _transposed(kernel: np.ndarray, channels: int) -> np.ndarray:
    """[taps * channels, filters] to [taps * filters, channels]."""
    filters = kernel.shape[1]
    swapped = np.empty((kernel.size // channels, channels), np.float32)
    for tap in range(len(kernel) // channels):
        for start in range(0, channels, 8):
            for row in range(filters):
                for channel in range(start, min(start + 8, channels)):
                    value = element(kernel, (tap * channels + channel) * filters + row)
                    swapped[np.uintp(tap * filters + row), np.uintp(channel)] = value
    return swapped
