"""Encoders that split a picture into content and style, and the AdaLIN decoder that joins them."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tf_i2i.layers import ConvBlock, Convolution, ResidualBlock
from tf_i2i.layers.blocks import Norm
from tf_i2i.networks.generator import Assembly, Generator


def _dense(units: int, name: str, activation: str | None = None) -> keras.layers.Dense:
    initializer = "he_normal" if activation else keras.initializers.RandomNormal(stddev=0.02)
    return keras.layers.Dense(units, activation, kernel_initializer=initializer, name=name)


@keras.saving.register_keras_serializable("tf_i2i")
class ContentEncoder(Assembly):
    """[N, H, W, 3] to a content code [N, H/4, W/4, 4 * channels]."""

    def __init__(self, channels: int = 64, blocks: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.body = [
            ConvBlock(channels, 7, None, 0.01, reflect=True, name="head"),
            ConvBlock(2 * channels, 3, "affine_instance", stride=2, reflect=True, name="down_0"),
            ConvBlock(4 * channels, 3, "affine_instance", stride=2, reflect=True, name="down_1"),
            *(
                ResidualBlock(4 * channels, "affine_instance", name=f"block_{index}")
                for index in range(blocks)
            ),
        ]

    def call(self, images: tf.Tensor) -> tf.Tensor:
        for layer in self.body:
            images = layer(images)
        return images


@keras.saving.register_keras_serializable("tf_i2i")
class StyleEncoder(Assembly):
    """[N, H, W, 3], at least 16 px a side, to a style code [N, style_size]."""

    def __init__(self, channels: int = 64, style_size: int = 8, slope: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # The style passes no norm on its way to gamma and beta. He's weights, as in MUNIT, carry it there;
        # with the paper's 0.02 it fades to a thousandth, and a narrow model learns to do without.
        self.body = [
            ConvBlock(channels, 7, None, slope, reflect=True, deviation=None, name="head"),
            *(
                ConvBlock(
                    factor * channels, 4, None, slope, 2, reflect=True, deviation=None, name=f"down_{index}"
                )
                for index, factor in enumerate((2, 4, 4, 4))
            ),
        ]
        self.code = _dense(style_size, "code")

    def call(self, images: tf.Tensor) -> tf.Tensor:
        for layer in self.body:
            images = layer(images)
        return self.code(ops.mean(images, axis=(1, 2)))


@keras.saving.register_keras_serializable("tf_i2i")
class Decoder(Assembly):
    """A content code and a style code to a picture. The style sets each block's gamma and beta."""

    def __init__(self, channels: int = 64, blocks: int = 4, norm: Norm = "adalin", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width = 4 * channels
        self.mlp = [_dense(width, "mlp_0", "relu"), _dense(width, "mlp_1", "relu")]
        self.gammas = [_dense(width, f"gamma_{index}") for index in range(blocks)]
        self.betas = [_dense(width, f"beta_{index}") for index in range(blocks)]
        self.blocks = [ResidualBlock(width, norm, name=f"block_{index}") for index in range(blocks)]
        self.up: list[keras.layers.Layer] = [
            ConvBlock(2 * channels, 3, "layer", reflect=True, upsampling="nearest", name="up_0"),
            ConvBlock(channels, 3, "layer", reflect=True, upsampling="nearest", name="up_1"),
            Convolution(3, 7, reflect=True, name="tail"),
        ]

    def build(self, content_shape: Any, style_shape: Any) -> None:  # type: ignore[override]
        pass

    def call(self, content: tf.Tensor, style: tf.Tensor) -> tf.Tensor:
        for layer in self.mlp:
            style = layer(style)
        for block, gamma, beta in zip(self.blocks, self.gammas, self.betas, strict=True):
            # The MLP's output centres on zero, so gamma itself would silence the block.
            content = block(content, style=(1 + gamma(style), beta(style)))
        for layer in self.up:
            content = layer(content)
        return ops.tanh(content)


@keras.saving.register_keras_serializable("tf_i2i")
class StyledGenerator(Generator):
    """One direction of the model: the shared content encoder, then a domain's decoder."""

    def __init__(self, encoder: ContentEncoder, decoder: Decoder, style_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoder = encoder
        self.decoder = decoder
        self.style_size = style_size

    def build(self, images_shape: Any, style_shape: Any) -> None:  # type: ignore[override]
        pass

    def call(self, images: tf.Tensor, style: tf.Tensor) -> tf.Tensor:
        return self.decoder(self.encoder(images), style)

    def get_config(self) -> dict[str, Any]:
        parts = {"encoder": self.encoder, "decoder": self.decoder, "style_size": self.style_size}
        return {"name": self.name, **keras.saving.serialize_keras_object(parts)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> StyledGenerator:
        return cls(**keras.saving.deserialize_keras_object(config))
