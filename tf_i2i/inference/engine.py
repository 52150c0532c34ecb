"""Runs one generator on a picture of any size, in whichever of two ways suits it.

- In tiles, on a CPU: any size, in bounded memory, with the same compiled loops for all sizes.
- Whole, through the Keras layers: on a GPU while the picture fits, and where tiles are forbidden.

They agree to rounding.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import tensorflow as tf

from tf_i2i.cores import picture_threads
from tf_i2i.errors import UserError
from tf_i2i.inference import convolved
from tf_i2i.inference.any_size import padded_side
from tf_i2i.inference.backend import Progress, Request
from tf_i2i.inference.maps import Map, Moments, Pixels, Size, Tiled, as_slice
from tf_i2i.inference.sweeps import Plan
from tf_i2i.inference.unrolling import Adjust, Unrolled
from tf_i2i.layers import Convolution, Normalization, statistics_from
from tf_i2i.media.colour import quantize
from tf_i2i.networks.generator import Generator

TILE_VALUES = 1 << 19
"""About what a tile holds, to stay in a core's cache."""
WIDEST_CACHED = 128
"""Each tile reads the whole kernel, which for a smaller one costs more than the cache saves."""
LOWEST_TILE = 32
PROGRESS_FROM_PIXELS = 4_000_000


def _unchanged(_: Normalization, mean: np.ndarray, variance: np.ndarray) -> Moments:
    return mean, variance


class Engine:
    """The generator's weights must not change once it has translated."""

    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.unrolled = Unrolled(generator)
        self.on_gpu = bool(tf.config.get_visible_devices("GPU"))
        self.threads = ThreadPoolExecutor(picture_threads())
        self.frozen = cache(self._freeze)
        # Once glibc has seen a block this large freed, it stops returning tiles' memory to the kernel.
        np.empty(31 << 20, np.uint8)

    def translate(self, pixels: np.ndarray, request: Request, adjust: Adjust = _unchanged) -> np.ndarray:
        """uint8 or uint16 [H, W, 3] to the same."""
        margins = [(0, padded_side(self.generator, side) - side) for side in pixels.shape[:2]]
        source = Pixels(np.pad(pixels, [*margins, (0, 0)], "reflect") if np.any(margins) else pixels)
        result = np.empty_like(pixels)
        if not source.of_blank_picture and (request.tile == 0 or (request.tile is None and self.on_gpu)):
            try:
                with statistics_from(partial(_statistics, adjust)):
                    return _run_whole(self.generator, source, request, result)
            except tf.errors.ResourceExhaustedError as error:
                if request.tile == 0:
                    raise UserError("the picture does not fit in memory whole; leave out --tile=0") from error

        maps = self.maps(source, request, adjust)
        output = _Output(maps[-1], result, _cut(request, source.size, 16, 1))
        for share in Plan.choose([*maps, output]).run(self.threads.map if request.at_once == 1 else map):
            if math.prod(source.size) >= PROGRESS_FROM_PIXELS:
                request.progress(Progress(round(1000 * share), 1000))
        return result

    def maps(self, source: Map, request: Request, adjust: Adjust = _unchanged) -> list[Map]:
        return self.unrolled.maps(source, request.code, self.frozen, partial(_cut, request), adjust)

    def _freeze(self, layer: Convolution | Normalization) -> Callable[..., Any]:
        return convolved.program(layer, self.on_gpu) if isinstance(layer, Convolution) else layer.frozen()


class _Output(Tiled):
    """Writes its source into `pixels`, without the padding."""

    def __init__(self, source: Map, pixels: np.ndarray, tile_size: Size) -> None:
        super().__init__([source], (pixels.shape[0], pixels.shape[1]), 3, tile_size)
        self.pixels = pixels

    def compute(self, rows: range, columns: range) -> np.ndarray:
        return _write(self.sources[0].copy(rows, columns), self.pixels[as_slice(rows), as_slice(columns)])


def _run_whole(generator: Generator, source: Map, request: Request, result: np.ndarray) -> np.ndarray:
    inputs = [source.copy(range(source.size[0]), range(source.size[1]))]
    inputs += [] if request.code is None else [request.code]
    outputs = np.asarray(generator(*(tf.constant(values[None]) for values in inputs)), np.float32)
    return _write(outputs[0, : result.shape[0], : result.shape[1]], result)


def _write(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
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


def _statistics(adjust: Adjust, layer: Normalization, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Row by row, and from one pixel's value, as a plain float32 sum drifts over millions of pixels."""

    def average(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.reduce_mean(values[0], 0), 0)

    centre = features[0, 0, 0] + average(features - features[0, 0, 0])
    spread = average(tf.math.squared_difference(features, centre))
    mean, variance = adjust(layer, centre.numpy(), spread.numpy())
    return tf.constant(mean[None, None, None], tf.float32), tf.constant(
        variance[None, None, None], tf.float32
    )
