"""Forms for LiteRT's XNNPACK in float32, in which stored models start without TensorFlow."""

import numpy as np
import tensorflow as tf

from tf_i2i.kernels.convolution import sizes
from tf_i2i.kernels.portable import Portable, mirror, spatial_mean
from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.toom_cook import TILE, kernel_row, to_frequencies

type Size = tuple[tf.Tensor, ...]

WINOGRAD_FROM = 64
"""Channels. With fewer, passes over memory take as long as the products."""


class ForXnnpack(Portable):
    def __init__(self, size_multiple: int = 1) -> None:
        super().__init__(size_multiple)
        self.sizes: dict[tf.Operation, Size] = {}

    def moments(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The norm needs the centred features anyway, and XNNPACK can square them as it sums."""
        mean = spatial_mean(features)
        centred = features - mean
        return mean, spatial_mean(centred * centred)

    def convolve(
        self, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, geometry: Geometry
    ) -> tf.Tensor:
        pieces, values, size = _pieces(images), tf.get_static_value(kernel), self._size(images)
        wide = len(values) == 3 and min(values.shape[2:]) >= WINOGRAD_FROM
        if wide and len(pieces) == 1 and geometry == Geometry(padding=1, reflect=True):
            outputs = _four_rows_at_once(images, size, values, bias)
        else:  # The sum over the pieces of a concatenation, which then need not be joined and padded again.
            kernels = np.dsplit(values, len(pieces))
            outputs = super().convolve(pieces[0], kernels[0], bias, geometry)
            for piece, part in zip(pieces[1:], kernels[1:], strict=True):
                outputs += super().convolve(piece, part, tf.zeros_like(bias), geometry)
        self.sizes[outputs.op] = tuple(geometry.output_side(side, len(values)) for side in size)
        return outputs

    def _size(self, features: tf.Tensor) -> Size:
        """From the picture's size by arithmetic alone, so that it is known before any layer runs."""
        operation = features.op
        if operation in self.sizes:
            return self.sizes[operation]
        if operation.type == "ResizeBilinear":
            return tuple(tf.unstack(operation.inputs[1]))
        return self._size(operation.inputs[0]) if operation.inputs else tuple(sizes(features)[1:3])


def _four_rows_at_once(images: tf.Tensor, size: Size, kernel: np.ndarray, bias: tf.Tensor) -> tf.Tensor:
    """Winograd's filtering down the columns, which halves the products."""
    padded, (channels, filters) = mirror(images, 1, spare_rows=3), kernel.shape[2:]
    products = []
    for frequency, weights in enumerate(to_frequencies(TILE).astype(np.float32)):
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
    height, width = size
    whole = tf.reshape(tf.concat(outputs, 2), [1, (height + 3) // 4 * 4, width, filters])
    return tf.slice(whole, [0, 0, 0, 0], [1, height, width, filters])


def _pieces(features: tf.Tensor) -> list[tf.Tensor]:
    """What was joined to make these channels. Generators join only along them, and in equal widths."""
    if features.op.type != "ConcatV2":
        return [features]
    return [piece for part in features.op.inputs[:-1] for piece in _pieces(part)]
