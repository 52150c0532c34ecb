"""The trainable methods. A new one is a module, a config class, a preset and a row here."""

from tf_i2i.config import TrainingConfig
from tf_i2i.methods.adalin import StyleDisentangled
from tf_i2i.methods.base import Method, Stage
from tf_i2i.methods.cyclegan import CycleGAN
from tf_i2i.methods.gatys import FeedForward
from tf_i2i.methods.single_pair import SinglePair

METHODS: dict[str, type[Method]] = {
    "single_pair": SinglePair,
    "cyclegan": CycleGAN,
    "adalin": StyleDisentangled,
    "gatys_feedforward": FeedForward,
}


def build_method(config: TrainingConfig) -> Method:
    return METHODS[config.method](config)


__all__ = ["METHODS", "Method", "Stage", "build_method"]
