"""Discriminators that score every patch of a picture."""

from typing import Any

import keras
import tensorflow as tf

from tf_i2i.kernels import rectify
from tf_i2i.layers import ConvBlock, Convolution, SpectralNormalization
from tf_i2i.networks.generator import Assembly, Network


class _Stack(Assembly):
    body: list[keras.layers.Layer]

    def call(self, images: tf.Tensor) -> tf.Tensor:
        for layer in self.body:
            images = layer(images)
        return keras.ops.cast(images, "float32")


@keras.saving.register_keras_serializable("tf_i2i")
class PatchGAN(_Stack):
    """CycleGAN's discriminator. Each score sees 70×70 pixels."""

    def __init__(self, channels: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.body = [
            ConvBlock(channels, 4, None, 0.2, stride=2, name="layer_0"),
            ConvBlock(2 * channels, 4, "instance", 0.2, stride=2, name="layer_1"),
            ConvBlock(4 * channels, 4, "instance", 0.2, stride=2, name="layer_2"),
            ConvBlock(8 * channels, 4, "instance", 0.2, name="layer_3"),
            Convolution(1, 4, name="score"),
        ]


@keras.saving.register_keras_serializable("tf_i2i")
class PatchCritic(Assembly):
    """The single-pair method's critic. Each score sees 11×11 pixels.

    Without `norm` it is unpadded too, and starts from He's weights, which keep the signal's scale.
    """

    def __init__(self, channels: int = 32, norm: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden = [
            ConvBlock(channels, 3, "affine_instance", 0.2, name=name)
            if norm
            else Convolution(channels, 3, padding=0, deviation=None, name=name)
            for name in ("layer_0", "layer_1", "layer_2", "layer_3")
        ]
        self.score = Convolution(1, 3, padding=int(norm), name="score")

    def call(self, images: tf.Tensor) -> tf.Tensor:
        for layer in self.hidden:
            images = layer(images, slope=0.2) if isinstance(layer, Convolution) else layer(images)
        return keras.ops.cast(self.score(images), "float32")


@keras.saving.register_keras_serializable("tf_i2i")
class MultiScalePatchGAN(Network):
    """Spectrally normalised PatchGANs on a picture and its halvings. Each score sees 46×46 pixels."""

    def __init__(self, channels: int = 64, scales: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stacks = [
            [
                SpectralNormalization(layer, name=f"scale_{scale}_{index}")
                for index, layer in enumerate(
                    [Convolution(channels << depth, 4, 2, reflect=True, name="conv") for depth in range(4)]
                    + [Convolution(1, 1, name="conv")]
                )
            ]
            for scale in range(scales)
        ]

    def call(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        scores = []
        for *hidden, score in self.stacks:
            features = images
            for layer in hidden:
                features = rectify(layer(features, training=training), 0.2)
            scores.append(tf.cast(score(features, training=training), tf.float32))
            images = tf.nn.avg_pool2d(images, 3, 2, "SAME")
        return scores


@keras.saving.register_keras_serializable("tf_i2i")
class FeatureGAN(Network):
    """Scores each patch of a pretrained network's features."""

    def __init__(self, channels: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        shapes = (channels, 1, 1), (channels, 4, 2), (1, 1, 1)
        self.body = [
            SpectralNormalization(Convolution(*shape, name="conv"), name=f"layer_{index}")
            for index, shape in enumerate(shapes)
        ]

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        *hidden, score = self.body
        for layer in hidden:
            features = rectify(layer(features, training=training), 0.2)
        return tf.cast(score(features, training=training), tf.float32)
