"""A tiny form of every trainable method, for the contract tests."""

import tempfile
from pathlib import Path

import keras
import numpy as np
from safetensors.numpy import save_file

from tf_i2i.config import load_config
from tf_i2i.methods import build_method
from tf_i2i.models.stored import save_model
from tf_i2i.networks.vgg_weights import LAYOUTS


def tiny_vgg(path, layout="vgg16"):
    """Writes a narrow VGG with random weights in torchvision's format, and returns its path as text."""
    random, tensors, channels = np.random.default_rng(0), {}, 3
    for width, block in zip((4, 4, 6, 8, 8), LAYOUTS[layout], strict=True):
        for place in block:
            kernel = random.normal(0, (2 / 9 / channels) ** 0.5, (width, channels, 3, 3))
            tensors[f"features.{place}.weight"] = kernel.astype("float32")
            tensors[f"features.{place}.bias"] = random.uniform(0, 0.2, width).astype("float32")
            channels = width
    save_file(tensors, path)
    return str(path)


_FOLDER = tempfile.TemporaryDirectory()
TINY_VGG = tiny_vgg(Path(_FOLDER.name) / "tiny.safetensors")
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
    "gatys_feedforward": {
        "data": {"load_size": 36, "crop_size": 32},
        "model": {"channels": 2, "blocks": 1},
        "vgg": {"weights": TINY_VGG},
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
