"""A tiny form of every trainable method, for the contract tests."""

import keras
import numpy as np

from tf_i2i.config import load_config
from tf_i2i.methods import build_method
from tf_i2i.models.stored import save_model

TINY = {
    "single_pair": {
        "data": {"size": 32, "first_scale": 0.64, "whole_up_to": 24, "crop_size": 16, "crops": 2},
        "model": {"channels": 4, "critic_channels": 4},
        "optimizer": {"stage_shares": [1, 1]},
    },
    "cyclegan": {
        "data": {"load_size": 28, "crop_size": 24},
        "model": {"channels": 2, "blocks": 1, "discriminator_channels": 2},
        "loss": {"history": 2},
    },
    "adalin": {
        "data": {"load_size": 20, "crop_size": 16},
        "model": {"channels": 2, "blocks": 1, "discriminator_channels": 2, "discriminator_scales": 1},
    },
}


def tiny_config(method, **overrides):
    """Overrides are dotted keys: tiny_config("cyclegan", **{"train.steps": 4})."""
    return load_config(method, {**TINY[method], "train.steps": 6, **overrides})


def tiny_model(method, folder, **overrides):
    """Stores a fully grown model whose random weights give lively pictures, and returns its method."""
    keras.utils.set_random_seed(0)
    built = build_method(tiny_config(method, **overrides))
    built.set_stage(len(built.stage_steps()) - 1)
    random = np.random.default_rng(0)
    for weight in built.weights().values():
        moved = weight + random.normal(0, 0.1, weight.shape).astype("float32")
        weight.assign(weight.constraint(moved) if weight.constraint else moved)
    save_model(folder, built.config, {name: w.numpy() for name, w in built.weights().items()}, built.stage)
    return built
