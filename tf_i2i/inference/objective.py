"""The Gatys loss and its gradient, as functions of a NumPy picture."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.config.gatys import GatysConfig
from tf_i2i.inference.descent import Losses, Objective
from tf_i2i.losses.perceptual import Taps, content_features, perceptual_losses, style_grams
from tf_i2i.networks.vgg import VGG
from tf_i2i.networks.vgg_weights import Blocks


class GatysObjectives:
    """The targets are arguments of the compiled function, so pictures of one size share it."""

    def __init__(self, config: GatysConfig, weights: Blocks) -> None:
        self.config = config
        self.vgg = VGG.pretrained(weights, config.vgg.rates, config.vgg.strides)
        self.evaluate = kernels.compiled(self._evaluate)

    def towards(self, photo: np.ndarray, styles: Sequence[tuple[np.ndarray, float]]) -> Objective:
        """For pictures like `photo`, float32 [H, W, 3] in [-1, 1], and uint8 styles with their weights."""
        pictures, weights = zip(*styles, strict=True)
        area = photo.shape[0] * photo.shape[1] * self.config.style.scale**2
        grams = style_grams(self.vgg, pictures, area, weights)
        content = content_features(self.vgg(photo[None]), self.config.loss)

        def objective(picture: np.ndarray) -> tuple[Losses, np.ndarray]:
            losses, gradient = self.evaluate(tf.constant(picture[None]), content, grams)
            return {name: float(value) for name, value in losses.items()}, gradient.numpy()[0]

        return objective

    def _evaluate(
        self, images: tf.Tensor, content: Taps, grams: Taps
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(images)
            losses = perceptual_losses(images, self.vgg(images), content, grams, self.config.loss)
            total = sum(losses.values())
        return losses, tape.gradient(total, images)
