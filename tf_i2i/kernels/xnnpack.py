"""Forms for LiteRT's XNNPACK in float32, in which stored models start without TensorFlow."""

import numpy as np
import tensorflow as tf

from tf_i2i.kernels.geometry import Geometry
from tf_i2i.kernels.portable import Portable, mirror, spatial_mean
from tf_i2i.toom_cook import SYMMETRIC, TILE, kernel_row, to_frequencies

WINOGRAD_FROM = 64
"""Channels. With fewer, passes over memory take as long as the products."""


class ForXnnpack(Portable):
    def moments(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The norm needs the centred features anyway, and XNNPACK can square them as it sums."""
        mean = spatial_mean(features)
        centred = features - mean
        return mean, spatial_mean(centred * centred)

    def convolve(
        self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, geometry: Geometry
    ) -> tf.Tensor:
        """The sum over the pieces of a concatenation, which then need not be joined and padded again."""
        pieces, values = _pieces(images), tf.get_static_value(kernel)
        size, _, channels, filters = values.shape
        wide = size == 3 and min(channels, filters) >= WINOGRAD_FROM
        if wide and len(pieces) == 1 and geometry == Geometry(padding=1, reflect=True):
            return _four_rows_at_once(images, values, bias)
        kernels = np.dsplit(values, len(pieces))
        outputs = super().convolve(pieces[0], kernels[0], bias, geometry)
        for piece, part in zip(pieces[1:], kernels[1:], strict=True):
            outputs += super().convolve(piece, part, tf.zeros_like(bias), geometry)
        return outputs


def _four_rows_at_once(images: tf.Tensor, kernel: np.ndarray, bias: tf.Tensor) -> tf.Tensor:
    """Winograd's filtering down the columns, which halves the products."""
    padded, (channels, filters) = mirror(images, 1, spare_rows=3), kernel.shape[2:]
    products = []
    for frequency, weights in enumerate(to_frequencies(TILE, SYMMETRIC).astype(np.float32)):
        mixing = np.tile(weights[:, None, None, None], (1, 1, channels, 1))
        rows = tf.raw_ops.DepthwiseConv2dNative(
            input=padded, filter=mixing, strides=[1, 4, 1, 1], padding="VALID"
        )
        products.append(tf.nn.conv2d(rows, kernel_row(frequency, kernel), 1, "VALID"))
    at_0, at_1, at_minus_1, at_2, at_minus_2, at_infinity = products
    at_1 = tf.nn.bias_add(at_1, bias)  # Every output has this one once.
    even_1, odd_1, even_2, odd_2 = at_1 + at_minus_1, at_1 - at_minus_1, at_2 + at_minus_2, at_2 - at_minus_2
    outputs = [
        at_0 + even_1 + even_2,
        odd_1 + 2 * odd_2,
        even_1 + 4 * even_2,
        odd_1 + 8 * odd_2 + at_infinity,
    ]
    # Side by side, the four rows lie in memory as they do one below another.
    height, width = tf.shape(images)[1], tf.shape(images)[2]
    whole = tf.reshape(tf.concat(outputs, 2), [1, -1, width, filters])
    return tf.slice(whole, [0, 0, 0, 0], [1, height, -1, filters])


def _pieces(features: tf.Tensor) -> list[tf.Tensor]:
    """What was joined to make these channels. Generators join only along them, and in equal widths."""
    if features.op.type != "ConcatV2":
        return [features]
    return [piece for part in features.op.inputs[:-1] for piece in _pieces(part)]
