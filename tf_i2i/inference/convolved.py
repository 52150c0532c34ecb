"""A convolution layer, tile by tile."""

import math
from functools import lru_cache

import numpy as np

from tf_i2i.inference.crew import Crew
from tf_i2i.inference.maps import Map, Size, Stored
from tf_i2i.numeric.frozen import FrozenConvolution, Source
from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.pixels import numbers
from tf_i2i.numeric.tiling import full_sides

SMALLEST_TILE, LARGEST_TILE = 64, 256
"""In Winograd's tiles. Each reads the whole kernel, so a wider layer takes larger ones."""
EDGES = 0.1
"""What a tile costs beyond its pixels, as a share of the largest one's."""


class Convolved(Stored):
    def __init__(self, source: Map, program: FrozenConvolution, longest: int | None, threads: int) -> None:
        """A tile covers no more of the picture than `longest` pixels a side, as far as it can be so small."""
        self.program, self.geometry, self.kernel_size = program, program.geometry, len(program.kernel)
        if source.channels != program.channels:
            raise ValueError(f"a kernel of {program.kernel.shape} does not fit {source.channels} channels")
        height, width = (self.geometry.output_side(side, self.kernel_size) for side in source.size)
        super().__init__([source], (height, width), program.filters)
        self.stride = source.stride * self.geometry.step
        self.products = source.channels * self.kernel_size**2 * min(self.geometry.step, 1) ** 2
        most = min(max(min(program.channels, program.filters), SMALLEST_TILE), LARGEST_TILE)
        sides = full_sides(self.geometry, self.kernel_size)
        self.tile = _cut(self.size, sides, most, longest / self.stride if longest else math.inf, threads)

    def reach(self, rows: range) -> range:
        top = int(rows.start * self.geometry.step) - self.geometry.margins[0]
        return range(top, top + self.geometry.window_side(len(rows), self.kernel_size))

    def fill(self, rows: range, band: np.ndarray, crew: Crew) -> np.ndarray:
        source, top = self.sources[0], int(rows.start * self.geometry.step)
        down, across = (_padded_line(self.geometry, side) for side in source.size)
        inputs = Source(source.packed, down[top : top + len(self.reach(rows))], across)
        return self.program(inputs, band, self.tile, crew.together)


@lru_cache(64)
def _padded_line(geometry: Geometry, length: int) -> np.ndarray:
    return geometry.padded(numbers(1, length))[0]


@lru_cache(256)
def _cut(size: Size, sides: range, most: int, longest: float, threads: int) -> Size:
    """The tiles that are done soonest, of at most `most` of Winograd's. The last ones may pass the edges."""
    side = math.isqrt(most)
    down, across = (
        np.minimum([one for one in sides[:count] if one <= max(longest, sides[0])], length)
        for count, length in zip((side, 2 * side), size, strict=True)
    )
    largest = most * sides.step**2
    areas, counts = np.outer(down, across), np.outer(-(-size[0] // down), -(-size[1] // across))
    times = np.where(areas <= largest, -(-counts // threads) * (areas + EDGES * largest), np.inf)
    row, column = np.unravel_index(times.argmin(), times.shape)
    return int(down[row]), int(across[column])
