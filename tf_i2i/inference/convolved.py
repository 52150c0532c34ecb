"""A convolution layer, tile by tile."""

import math
from functools import lru_cache

import numpy as np

from tf_i2i.inference.crew import Crew
from tf_i2i.inference.maps import Map, Stored
from tf_i2i.numeric.frozen import FrozenConvolution, Source
from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.pixels import numbers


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
        self.tile = program.tile(self.size, longest / self.stride if longest else math.inf, threads)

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
