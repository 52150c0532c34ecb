"""Every geometry as an unstrided convolution between groups of pixels, cut into tiles for the compiled loops.

A stride gathers each block of inputs into a group, an enlargement spreads a group over a block of outputs,
and a large kernel becomes a smaller one between blocks. Where that leaves a side of 2, 3 or 4, Winograd's
minimal filtering (Lavin and Gray 2016) gives 5×5, 4×4 or 3×3 outputs from a 6×6 tile, with 36 multiplications
for each pair of channels where the direct sum takes 100, 144 or 144. Otherwise a tile is one pixel.
"""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.loops.packing import pitch
from tf_i2i.numeric.loops.products import ROWS
from tf_i2i.numeric.loops.vectors import FEW
from tf_i2i.numeric.phases import NEAREST_TAPS, TRANSPOSED_TAPS
from tf_i2i.numeric.pixels import ZERO, numbers, pad
from tf_i2i.numeric.toom_cook import TILE

NEAREST_PHASES = np.einsum("piy,qjx->ijpqyx", NEAREST_TAPS, NEAREST_TAPS).reshape(2, 2, 4, 3, 3)
LARGEST_KERNEL = 4
BLOCK = 2
"""Larger blocks would make the spectrum of a 7×7 kernel too large for the cache."""
FEWEST_PIXELS = 100
"""A tiny picture's maps can be flat. Winograd rounds each pixel differently, which norms would blow up."""
SPECTRUM_TILES = 10
"""Preparing a kernel takes about as long as applying it to this many tiles."""

type Grids = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Numbers: of the inputs and outputs, [N, H, W, groups], and of the taps, [k, k, groups in, groups out]."""


@dataclass(frozen=True, eq=False)
class Tiling:
    tiles: np.ndarray
    """The pixels that are read: [tiles, groups, side, side]."""
    places: np.ndarray
    """Likewise those that are written."""
    taps: np.ndarray
    """[groups read, groups written, side, side]."""
    read: tuple[int, ...]
    """[N, H, W, C]."""
    written: tuple[int, ...]

    @functools.cached_property
    def transposed(self) -> Self:
        return type(self)(self.places, self.tiles, self.taps.swapaxes(0, 1), self.written, self.read)

    @functools.cached_property
    def kernel_rows(self) -> np.ndarray:
        """For each lane of the inputs, the rows that it meets in the kernel as a [taps * C, K] matrix."""
        groups, channels = len(self.taps), self.read[-1]
        lanes = numbers(pitch(groups, channels), 1, 1, 1)
        rows = np.where(
            (self.taps[:, None] == ZERO) | (lanes >= channels), ZERO, self.taps[:, None] * channels + lanes
        )
        return np.ascontiguousarray(np.concatenate(rows)[: (groups - 1) * len(lanes) + channels])

    @property
    def finishes(self) -> bool:
        """Whether the loops can add a bias and apply a ReLU."""
        return pitch(self.places.shape[1], self.written[-1]) > FEW

    def bands(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """For each of `count` runs of the written pixels: its tiles, its places from 0, and its length."""
        for start, stop in pairwise(np.linspace(0, np.prod(self.written[:3]), count + 1).astype(np.int32)):
            inside = (self.places >= start) & (self.places < stop)
            wanted = inside.any(axis=(1, 2, 3))
            yield self.tiles[wanted], np.where(inside, self.places - start, ZERO)[wanted], int(stop - start)


@functools.lru_cache(maxsize=128)
def tiling(geometry: Geometry, shape: tuple[int, ...], kernel_shape: tuple[int, ...]) -> Tiling:
    """For [N, H, W, C] inputs, and a kernel that is not yet `phased`."""
    size, (channels, _) = kernel_shape[0], channel_counts(geometry, kernel_shape)
    if shape[-1] != channels or min(geometry.output_side(side, size) for side in shape[1:3]) < 1:
        raise ValueError(
            f"a kernel of {kernel_shape} does not fit {shape[1]}×{shape[2]} pixels of {shape[3]} channels"
        )
    sides = [geometry.output_side(side, size) for side in shape[1:3]]
    return _tiling(geometry, geometry.padded(numbers(*shape[:3])), shape, sides, kernel_shape)


@functools.lru_cache(maxsize=1024)
def window_tiling(geometry: Geometry, sides: tuple[int, int], kernel_shape: tuple[int, ...]) -> Tiling:
    """For a few outputs, from a window that holds its own padding."""
    window = [geometry.window_side(side, kernel_shape[0]) for side in sides]
    read = 1, *window, channel_counts(geometry, kernel_shape)[0]
    return _tiling(geometry, numbers(1, *window), read, sides, kernel_shape)


def full_sides(geometry: Geometry, size: int) -> range:
    """The sides of a `window_tiling` that leave none of its tiles partly unused."""
    if geometry.upsampling:
        period = 2 * (TILE - 1)
        return range(period - 2 * (geometry.upsampling == "nearest"), sys.maxsize, period)
    plain = geometry.stride == 1
    taps = size if plain else -(-geometry.window_side(1, size) // geometry.stride)
    if _suits_blocks(taps):
        period = BLOCK * (TILE + 1 - _size_between_blocks(taps))
    else:
        period = TILE + 1 - taps if 1 < taps <= LARGEST_KERNEL else ROWS
    period *= geometry.dilation if plain else 1
    return range(period, sys.maxsize, period)


def channel_counts(geometry: Geometry, kernel_shape: tuple[int, ...]) -> tuple[int, ...]:
    """Of the inputs and the outputs."""
    return kernel_shape[:1:-1] if geometry.upsampling == "transposed" else kernel_shape[2:]


def _tiling(
    geometry: Geometry,
    padded: np.ndarray,
    read: tuple[int, ...],
    sides: Sequence[int],
    kernel_shape: tuple[int, ...],
) -> Tiling:
    written = read[0], *sides, channel_counts(geometry, kernel_shape)[1]
    inputs, outputs, taps = _unstrided(geometry, padded, numbers(*written[:3]), kernel_shape[0])
    if _suits_blocks(len(taps)):
        inputs, outputs, taps = _by_blocks(inputs, outputs, taps)
    tile, step = TILE, TILE + 1 - len(taps)
    if not _suits_winograd(outputs, len(taps)):
        windows = _windows(inputs, len(taps), 1, outputs.shape[1:3]).transpose(0, 2, 3, 1)
        inputs, taps = windows.reshape(*outputs.shape[:3], -1), taps.reshape(1, 1, -1, taps.shape[-1])
        tile = step = 1
    counts = _counts(outputs, step)
    tiles, places = _windows(inputs, tile, step, counts), _windows(outputs, step, step, counts)
    return Tiling(tiles, places, taps.transpose(2, 3, 0, 1), read, written)


def phased(kernel: Any, geometry: Geometry, einsum: Callable[..., Any]) -> Any:
    """The kernel as [taps..., C, K]. Nearest upsampling has 2×2 summed taps for each of four outputs."""
    if geometry.upsampling == "nearest":
        return einsum("ijpyx,yxck->ijpck", NEAREST_PHASES, kernel)
    return einsum("yxkc->yxck", kernel) if geometry.upsampling else kernel


def _unstrided(geometry: Geometry, inputs: np.ndarray, outputs: np.ndarray, size: int) -> Grids:
    # 2×2 doubled pixels give the four outputs around their shared corner.
    if geometry.upsampling == "nearest":
        return inputs[..., None], _blocks(pad(outputs, [(1, 1)] * 2), 2), numbers(2, 2, 1, 4)
    if geometry.upsampling == "transposed":
        taps = np.einsum("pay,qbx,yx->abpq", TRANSPOSED_TAPS, TRANSPOSED_TAPS, numbers(3, 3) - ZERO) + ZERO
        return inputs[..., None], _blocks(outputs, 2), taps.astype(np.int32).reshape(2, 2, 1, 4)
    taps = numbers(1, size, size)
    if geometry.stride == 1:  # A dilated convolution is a plain one on each of the interleaved sub-grids.
        inputs, outputs = (
            np.concatenate(np.unstack(_blocks(grid, geometry.dilation), axis=-1))
            for grid in (inputs, outputs)
        )
    else:
        spread = np.full((1, *[(size - 1) * geometry.dilation + 1] * 2), ZERO)
        spread[:, :: geometry.dilation, :: geometry.dilation], taps = taps, spread
    return _blocks(inputs, geometry.stride), outputs[..., None], _blocks(taps, geometry.stride)[0, ..., None]


def _by_blocks(inputs: np.ndarray, outputs: np.ndarray, taps: np.ndarray) -> Grids:
    """From blocks of inputs to blocks of outputs, between which a large kernel is a small one."""
    size = _size_between_blocks(len(taps))
    spread = np.full((BLOCK, BLOCK, size * BLOCK, size * BLOCK, *taps.shape[2:]), ZERO, np.int32)
    for y, x in product(range(BLOCK), repeat=2):
        spread[y, x, y : y + len(taps), x : x + len(taps)] = taps
    spread = spread.reshape(BLOCK**2, size, BLOCK, size, BLOCK, *taps.shape[2:])
    inputs, outputs = (
        np.concatenate([_blocks(group, BLOCK) for group in np.unstack(grid, axis=-1)], -1)
        for grid in (inputs, outputs)
    )
    return inputs, outputs, spread.transpose(1, 3, 5, 2, 4, 6, 0).reshape(size, size, inputs.shape[-1], -1)


def _size_between_blocks(size: int) -> int:
    return (size + 2 * BLOCK - 2) // BLOCK


def _suits_blocks(size: int) -> bool:
    return _size_between_blocks(size) <= LARGEST_KERNEL < size


def _suits_winograd(outputs: np.ndarray, size: int) -> bool:
    pixels = outputs[..., 0].size
    if not 1 < size <= LARGEST_KERNEL or pixels < FEWEST_PIXELS:
        return False
    tiles = len(outputs) * np.prod(_counts(outputs, TILE + 1 - size))
    return bool(TILE**2 * (tiles + SPECTRUM_TILES) < size**2 * (pixels + SPECTRUM_TILES))


def _counts(grid: np.ndarray, step: int) -> list[int]:
    return [-(-side // step) for side in grid.shape[1:3]]


def _blocks(grid: np.ndarray, side: int) -> np.ndarray:
    """[N, H, W] as [N, H / side, W / side, side²]."""
    if side == 1:
        return grid[..., None]
    counts = _counts(grid, side)
    return _windows(grid[..., None], side, side, counts).reshape(len(grid), *counts, -1)


def _windows(grid: np.ndarray, side: int, step: int, counts: Sequence[int]) -> np.ndarray:
    """[N, H, W, groups] as [windows, groups, side, side], with `counts` of them down and across."""
    height, width = ((count - 1) * step + side for count in counts)
    filled = np.full((len(grid), height, width, grid.shape[-1]), ZERO, np.int32)
    filled[:, : grid.shape[1], : grid.shape[2]] = grid[:, :height, :width]
    windows = sliding_window_view(filled, (side, side), axis=(1, 2))[:, ::step, ::step]
    return np.ascontiguousarray(windows.reshape(-1, *windows.shape[3:]))
