"""Runs a generator in tiles, at any size, in bounded memory and without TensorFlow."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from tf_i2i.cores import picture_threads
from tf_i2i.inference.backend import Adjust, Progress, Request, unchanged
from tf_i2i.inference.crew import Crew
from tf_i2i.inference.mapping import Mapper
from tf_i2i.inference.maps import Map, Pixels, Size, Tiled, as_slice
from tf_i2i.inference.outline import Outline, padded
from tf_i2i.inference.sweeps import Plan
from tf_i2i.media.colour import quantize
from tf_i2i.numeric.frozen import FrozenConvolution

TILE_VALUES = 1 << 19
"""About what a tile holds, to stay in a core's cache."""
WIDEST_CACHED = 128
"""Each tile reads the whole kernel, which for a smaller one costs more than the cache saves."""
LOWEST_TILE = 32
PROGRESS_FROM_PIXELS = 4_000_000


class Engine:
    def __init__(
        self,
        outline: Outline,
        weights: Sequence[np.ndarray],
        convolution: type[FrozenConvolution] = FrozenConvolution,
    ) -> None:
        self.outline, self.mapper = outline, Mapper(outline.steps, weights, convolution)
        self.threads = Crew(picture_threads())
        # Once glibc has seen a block this large freed, it stops returning tiles' memory to the kernel.
        np.empty(31 << 20, np.uint8)

    def translate(self, pixels: np.ndarray, request: Request, adjust: Adjust = unchanged) -> np.ndarray:
        """uint8 or uint16 [H, W, 3] to the same."""
        source = Pixels(padded(pixels, self.outline.size_multiple, self.outline.smallest_side))
        result = np.empty_like(pixels)
        maps = self.maps(source, request, adjust)
        output = _Output(maps[-1], result, _cut(request, source.size, 16, 1))
        for share in Plan.choose([*maps, output]).run(self.threads.map if request.at_once == 1 else map):
            if math.prod(source.size) >= PROGRESS_FROM_PIXELS:
                request.progress(Progress(round(1000 * share), 1000))
        return result

    def maps(self, source: Map, request: Request, adjust: Adjust = unchanged) -> list[Map]:
        return self.mapper.maps(source, request.code, partial(_cut, request), adjust)


class _Output(Tiled):
    """Writes its source into `pixels`, without the padding."""

    def __init__(self, source: Map, pixels: np.ndarray, tile_size: Size) -> None:
        super().__init__([source], (pixels.shape[0], pixels.shape[1]), 3, tile_size)
        self.pixels = pixels

    def compute(self, rows: range, columns: range) -> np.ndarray:
        return write(self.sources[0].copy(rows, columns), self.pixels[as_slice(rows), as_slice(columns)])


def write(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    pixels[...] = quantize(values * 0.5 + 0.5, pixels.dtype)
    return pixels


def _cut(request: Request, size: Size, values: float, stride: float) -> Size:
    """By default into equal tiles, as many for each thread, that are wide so as to have few edges."""
    if request.tile:
        side = max(4, round(request.tile / stride / 4) * 4)
        return side, side
    pixels = TILE_VALUES / min(values, WIDEST_CACHED)
    threads = picture_threads() if request.at_once == 1 else 1
    across = math.ceil(size[1] * LOWEST_TILE / pixels)
    down = math.ceil(math.prod(size) / (across * pixels * threads)) * threads
    return 4 * math.ceil(size[0] / down / 4), 4 * math.ceil(size[1] / across / 4)
