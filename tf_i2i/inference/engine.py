"""Runs a generator in tiles, at any size, in bounded memory and without TensorFlow."""

import math
from collections.abc import Sequence

import numpy as np

from tf_i2i.cores import picture_threads
from tf_i2i.inference.backend import Adjust, Progress, Request, unchanged
from tf_i2i.inference.crew import Crew
from tf_i2i.inference.mapping import Mapper
from tf_i2i.inference.outline import Outline, padded
from tf_i2i.inference.strips import Output, Pixels
from tf_i2i.inference.sweeps import Plan
from tf_i2i.numeric.frozen import FrozenConvolution

PROGRESS_FROM_PIXELS = 4_000_000


class Engine:
    def __init__(
        self,
        outline: Outline,
        weights: Sequence[np.ndarray],
        convolution: type[FrozenConvolution] = FrozenConvolution,
    ) -> None:
        self.outline, self.mapper = outline, Mapper(outline.steps, weights, convolution)
        # Once glibc has seen a block this large freed, it stops returning bands' memory to the kernel.
        np.empty(31 << 20, np.uint8)

    def translate(self, pixels: np.ndarray, request: Request, adjust: Adjust = unchanged) -> np.ndarray:
        """uint8 or uint16 [H, W, 3] to the same."""
        source = Pixels(padded(pixels, self.outline.size_multiple, self.outline.smallest_side))
        result = np.empty_like(pixels)
        with Crew(picture_threads() if request.at_once == 1 else 1).assembled() as crew:
            maps = self.mapper.maps(source, request, crew.size, adjust)
            for share in Plan.choose([*maps, Output(maps[-1], result)]).run(crew):
                if math.prod(source.size) >= PROGRESS_FROM_PIXELS:
                    request.progress(Progress(round(1000 * share), 1000))
        return result
