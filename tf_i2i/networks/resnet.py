"""CycleGAN's generator, after Johnson et al. 2016."""

from typing import Any, Literal

import keras
import tensorflow as tf

from tf_i2i.layers import ConvBlock, Convolution, ResidualBlock
from tf_i2i.layers.blocks import Norm
from tf_i2i.networks.generator import Generator


@keras.saving.register_keras_serializable("tf_i2i")
class ResNetGenerator(Generator):
    """Halves the picture twice, runs residual blocks, and doubles it twice."""

    def __init__(
        self,
        channels: int = 64,
        blocks: int = 9,
        upsampling: Literal["transposed", "nearest"] = "transposed",
        norm: Norm = "instance",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        reflect = upsampling == "nearest"
        self.body: list[keras.layers.Layer] = [
            ConvBlock(channels, 7, norm, reflect=True, name="head"),
            ConvBlock(2 * channels, 3, norm, stride=2, name="down_0"),
            ConvBlock(4 * channels, 3, norm, stride=2, name="down_1"),
            *(ResidualBlock(4 * channels, norm, name=f"block_{index}") for index in range(blocks)),
            ConvBlock(2 * channels, 3, norm, reflect=reflect, upsampling=upsampling, name="up_0"),
            ConvBlock(channels, 3, norm, reflect=reflect, upsampling=upsampling, name="up_1"),
            Convolution(3, 7, reflect=True, name="tail"),
        ]

    def call(self, images: tf.Tensor) -> tf.Tensor:
        for layer in self.body:
            images = layer(images)
        return keras.ops.tanh(images)
