"""Runs one generator on a picture of any size: in tiles on a CPU, and whole on a GPU while it fits."""

import math
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np
import tensorflow as tf

from tf_i2i.errors import UserError
from tf_i2i.inference.any_size import AnySize, padded_side
from tf_i2i.inference.backend import Progress, Request, quantize
from tf_i2i.inference.convolved import Convolved, Form
from tf_i2i.inference.maps import Map, Moments, Tiled, as_slice
from tf_i2i.inference.sweeps import Plan
from tf_i2i.inference.unrolling import Adjust, Unrolled
from tf_i2i.layers import Normalization, statistics_from
from tf_i2i.media.colour import to_depth
from tf_i2i.networks.generator import Generator

TILE_VALUES = 1 << 19
COMPILING_WORK = 1e11
PROGRESS_FROM_PIXELS = 4_000_000
# Each tile also has Python's share of the work, which runs on one core at a time.
MOST_THREADS = 8


def _unchanged(_: Normalization, mean: np.ndarray, variance: np.ndarray) -> Moments:
    return mean, variance


class Engine:
    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.on_gpu = bool(tf.config.get_visible_devices("GPU"))
        self.threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
        self.warm: set[Form] = set()

    @cached_property
    def unrolled(self) -> Unrolled:
        return Unrolled(self.generator)

    @cached_property
    def any_size(self) -> AnySize:
        return AnySize(self.generator)

    def translate(self, pixels: np.ndarray, request: Request, adjust: Adjust = _unchanged) -> np.ndarray:
        if request.tile == 0 or (request.tile is None and self.on_gpu):
            try:
                return self._whole(pixels, request, adjust)
            except tf.errors.ResourceExhaustedError as error:
                if request.tile == 0:
                    raise UserError("the picture does not fit in memory whole; leave out --tile=0") from error
        return self._in_tiles(pixels, request, adjust)

    def _whole(self, pixels: np.ndarray, request: Request, adjust: Adjust) -> np.ndarray:
        def statistics(layer: Normalization, features: tf.Tensor) -> list[tf.Tensor]:
            # Row by row from one pixel's value, as a plain float32 sum drifts over millions of pixels.
            shifted = features - features[:, :1, :1]
            mean = _mean(shifted)
            variance = _mean(tf.math.squared_difference(shifted, mean))
            moments = adjust(layer, np.ravel(features[:, :1, :1] + mean), np.ravel(variance))
            return [tf.constant(moment[None, None, None], tf.float32) for moment in moments]

        style = None if request.code is None else tf.constant(request.code[None])
        with statistics_from(statistics):
            outputs = self.any_size(tf.constant(to_depth(pixels, np.float32)[None]), style=style)
        return quantize(np.asarray(outputs, np.float32)[0], pixels.dtype)

    def _in_tiles(self, pixels: np.ndarray, request: Request, adjust: Adjust) -> np.ndarray:
        margins = [(0, padded_side(self.generator, side) - side) for side in pixels.shape[:2]]
        padded = np.pad(pixels, [*margins, (0, 0)], "reflect") if np.any(margins) else pixels
        maps = self.unrolled.maps(padded, request.code, partial(_tile_side, request.tile), adjust)
        result = np.empty_like(pixels)
        plan = Plan.choose([*maps, _Output(maps[-1], result, _tile_side(request.tile, 16, 1))])
        self._compile([map_ for map_ in maps if isinstance(map_, Convolved)], request.pictures)
        for share in plan.run(self.threads.map):
            if padded.size >= 3 * PROGRESS_FROM_PIXELS:
                request.progress(Progress(round(1000 * share), 1000))
        return result

    def _compile(self, layers: list[Convolved], pictures: float) -> None:
        """Compiles the forms that have enough work ahead to win that time back."""
        work: Counter[Form] = Counter()
        for layer in layers:
            work[layer.form] += round(layer.count * layer.work * pictures)
        for layer in layers:
            layer.compiled = work[layer.form] > COMPILING_WORK
        cold = {layer.form: layer for layer in layers if layer.compiled and layer.form not in self.warm}
        list(self.threads.map(Convolved.warm_up, cold.values()))
        self.warm.update(cold)


class _Output(Tiled):
    """Writes its source into `pixels`, without the padding."""

    def __init__(self, source: Map, pixels: np.ndarray, side: int) -> None:
        super().__init__([source], (pixels.shape[0], pixels.shape[1]), 3, side)
        self.pixels = pixels

    def compute(self, rows: range, columns: range) -> np.ndarray:
        tile = self.pixels[as_slice(rows), as_slice(columns)]
        tile[...] = quantize(self.sources[0].copy(rows, columns) * 0.5 + 0.5, tile.dtype)
        return tile


def _tile_side(tile: int | None, values: float, stride: float) -> int:
    if tile:
        return max(4, round(tile / stride / 4) * 4)
    return 2 ** int(math.log2(TILE_VALUES / values) / 2)


def _mean(features: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.reduce_mean(features, 1, keepdims=True), 2, keepdims=True)
