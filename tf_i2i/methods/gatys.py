"""A generator trained on the Gatys loss for one style (Johnson, Alahi and Fei-Fei 2016)."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tf_i2i import media
from tf_i2i.config.gatys import FeedForwardConfig
from tf_i2i.losses.perceptual import content_features, perceptual_losses, style_grams
from tf_i2i.methods.base import Batch, Losses, Method, Stage, Update, linear_decay, trainable
from tf_i2i.methods.sampling import Augmentation
from tf_i2i.networks.resnet import build_generator
from tf_i2i.networks.vgg import VGG
from tf_i2i.networks.vgg_weights import load_vgg_weights


class FeedForward(Method[FeedForwardConfig]):
    domains = ("a",)

    def __init__(self, config: FeedForwardConfig) -> None:
        super().__init__(config)
        self.generators = {"a2b": build_generator(config.model, "affine_instance", "a2b")}

    def prepare_training(self) -> dict[str, Any]:
        data, vgg = self.config.data, self.config.vgg
        assert data.b is not None
        self.vgg = VGG.pretrained(load_vgg_weights(vgg.weights), vgg.rates, vgg.strides)
        area = (data.crop_size * self.config.style.scale) ** 2
        grams = style_grams(self.vgg, [media.read_rgb(data.b)], area)
        self.grams = {name: tf.Variable(gram, trainable=False) for name, gram in grams.items()}
        return {}  # All of this follows from the config, so a checkpoint needs none of it.

    def current_stage(self) -> Stage:
        return Stage(
            sampler=Augmentation(self.config.data),
            variables={"generators": trainable(self.generators.values())},
            step=self.step,
            learning_rate=linear_decay(self.config),
        )

    def step(self, batch: Batch, update: Mapping[str, Update]) -> Losses:
        content = content_features(self.vgg(batch["a"]), self.config.loss)
        with tf.GradientTape() as tape:
            painted = self.generators["a2b"](batch["a"])
            losses = perceptual_losses(painted, self.vgg(painted), content, self.grams, self.config.loss)
            total = sum(losses.values())
        update["generators"](tape, total)
        return losses
