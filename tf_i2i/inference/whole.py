"""Translation through the Keras layers: on a GPU while the picture fits, and where tiles are forbidden."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.errors import UserError
from tf_i2i.inference.backend import Adjust, Request
from tf_i2i.inference.outline import padded
from tf_i2i.inference.unrolling import norm_numbers
from tf_i2i.layers import Normalization, statistics_from
from tf_i2i.media.colour import from_signed, to_signed
from tf_i2i.networks.generator import Generator
from tf_i2i.numeric.cutting import Size
from tf_i2i.numeric.frozen import FrozenConvolution, Source, Together
from tf_i2i.numeric.loops.channels import power_sums
from tf_i2i.numeric.loops.reading import read

GPU_TILE = 128


def translate(
    generator: Generator, pixels: np.ndarray, request: Request, adjust: Adjust
) -> np.ndarray | None:
    """uint8 or uint16 [H, W, 3] to the same, or None if it has to go in tiles."""
    images = to_signed(padded(pixels, generator.size_multiple, generator.smallest_side))
    inputs = [images, *([] if request.code is None else [request.code])]
    try:
        with statistics_from(partial(_statistics, adjust, norm_numbers(generator))):
            outputs = np.asarray(generator(*(tf.constant(values[None]) for values in inputs)), np.float32)
    except tf.errors.ResourceExhaustedError as error:
        if request.tile == 0:
            raise UserError("the picture does not fit in memory whole; leave out --tile=0") from error
        return None
    return from_signed(outputs[0, : pixels.shape[0], : pixels.shape[1]], pixels.dtype)


class GpuConvolution(FrozenConvolution):
    """For the tiles of a picture that does not fit whole."""

    def tile(self, size: Size, longest: float, threads: int) -> Size:
        side = 2 * max(int(min(longest, GPU_TILE)) // 2, 1)
        return min(side, GPU_TILE // 4), side

    def __call__(self, source: Source, band: np.ndarray, tile: Size, together: Together) -> np.ndarray:
        unpadded = replace(self.geometry, padding=int(bool(self.geometry.upsampling)), reflect=False)
        start, step = 2 * (unpadded.upsampling == "nearest"), unpadded.step
        for top, left in product(*map(range, (0, 0), band.shape[:2], tile, strict=True)):
            part = band[top : top + tile[0], left : left + tile[1]]
            height, width = (self.geometry.window_side(side, len(self.kernel)) for side in part.shape[:2])
            window = np.empty((height, width, self.channels), np.float32)
            read(*source.terms, source.rows[int(top * step) :], source.columns[int(left * step) :], window)
            outputs = np.asarray(kernels.convolve(window[None], self.kernel, unpadded, self.bias))
            part[...] = outputs[0, start : start + part.shape[0], start : start + part.shape[1]]
        return power_sums(band)


def _statistics(
    adjust: Adjust, numbers: dict[Normalization, int], layer: Normalization, features: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Row by row, and from one pixel's value, as a plain float32 sum drifts over millions of pixels."""

    def average(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.reduce_mean(values[0], 0), 0)

    centre = features[0, 0, 0] + average(features - features[0, 0, 0])
    spread = average(tf.math.squared_difference(features, centre))
    mean, variance = adjust(numbers[layer], centre.numpy(), spread.numpy())
    return tf.constant(mean[None, None, None], tf.float32), tf.constant(
        variance[None, None, None], tf.float32
    )
