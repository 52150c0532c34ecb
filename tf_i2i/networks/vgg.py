"""VGG's convolutions (Simonyan and Zisserman 2015), dilated as by Yu, Li, Li and Hu."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tf_i2i.kernels import fused, fuses
from tf_i2i.layers import Convolution
from tf_i2i.networks.generator import Network
from tf_i2i.networks.vgg_weights import Blocks

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


@keras.saving.register_keras_serializable("tf_i2i")
class VGG(Network):
    """Maps [N, H, W, 3] in [-1, 1] to the features after each ReLU, by their usual names, such as "relu4_2".

    `widths` lists each block's convolutions, `rates` their dilation, and `strides` the pools between
    blocks. The constructor's weights are random, as in any Keras layer: use `VGG.pretrained`.
    """

    def __init__(
        self,
        widths: Sequence[Sequence[int]],
        rates: Sequence[int] = (1, 1, 2, 2, 2),
        strides: Sequence[int] = (2, 2, 2, 2),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.strides = tuple(strides)
        self.blocks = [
            [Convolution(width, 3, dilation=rate, name=f"conv{block}_{i}") for i, width in enumerate(row, 1)]
            for block, (row, rate) in enumerate(zip(widths, rates, strict=True), 1)
        ]

    @classmethod
    def pretrained(cls, blocks: Blocks, *arguments: Any, **kwargs: Any) -> Self:
        """The frozen network with the weights of `vgg_weights.load_vgg_weights`."""
        network = cls([[len(bias) for _, bias in block] for block in blocks], *arguments, **kwargs)
        network.create_weights()
        network.set_weights([tensor for block in blocks for convolution in block for tensor in convolution])
        network.trainable = False
        return network

    def call(self, images: tf.Tensor) -> dict[str, tf.Tensor]:
        features = (images + (1 - 2 * IMAGENET_MEAN)) * (0.5 / IMAGENET_DEVIATION)
        taps, spacing = {}, 1
        for block, (convolutions, stride) in enumerate(zip(self.blocks, (*self.strides, 0), strict=True), 1):
            for index, convolution in enumerate(convolutions, 1):
                taps[f"relu{block}_{index}"] = features = convolution(features, slope=0.0)
            if stride:
                features = max_pool(features, stride, spacing)
                spacing *= 2 // stride
        return taps


def max_pool(features: tf.Tensor, stride: int, spacing: int) -> tf.Tensor:
    """The maximum of 2×2 values that lie `spacing` apart, as earlier pools of stride 1 leave neighbours."""
    if (stride, spacing) == (2, 1) and fuses(features):
        return _fused_pool(features)
    if spacing == 1:
        return tf.nn.max_pool2d(features, 2, stride, "VALID")
    rows = tf.maximum(features[:, :-spacing:stride], features[:, spacing::stride])
    return tf.maximum(rows[:, :, :-spacing:stride], rows[:, :, spacing::stride])


@fused
@tf.custom_gradient
def _fused_pool(features: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """TensorFlow's own gradient of a pool is slow on a CPU. As there, the first of equal values wins."""
    batch, height, width, channels = features.shape
    even = features[:, : height - height % 2, : width - width % 2]
    windows = tf.reshape(even, [batch, height // 2, 2, width // 2, 2, channels])
    a, b, c, d = (windows[:, :, y : y + 1, :, x : x + 1] for y, x in np.ndindex(2, 2))
    largest = tf.maximum(tf.maximum(a, b), tf.maximum(c, d))

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        winner = tf.where(a == largest, 0, tf.where(b == largest, 1, tf.where(c == largest, 2, 3)))
        spread = tf.where(winner == tf.reshape(tf.range(4), [2, 1, 2, 1]), tf.reshape(upstream, a.shape), 0.0)
        return tf.pad(tf.reshape(spread, even.shape), [[0, 0], [0, height % 2], [0, width % 2], [0, 0]])

    return largest[:, :, 0, :, 0], gradient
