import importlib

import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file

from tests.tiny import TINY_VGG, tiny_config
from tf_i2i import kernels, media
from tf_i2i.config import load_config
from tf_i2i.methods import build_method


def test_a_step_has_pytorchs_loss_for_each_picture_and_compiles_as_one_program(tmp_path):
    torch = pytest.importorskip("torch")
    peer, random = importlib.import_module("benchmarks.peers.gatys"), np.random.default_rng(0)
    media.write_rgb(tmp_path / "style.png", style := random.integers(256, size=(64, 64, 3), dtype=np.uint8))
    config = tiny_config("gatys_feedforward", **{"data.b": str(tmp_path / "style.png"), "style.scale": 2})
    method = build_method(config)
    method.prepare_training()
    photos = random.uniform(-1, 1, (2, 32, 32, 3)).astype("float32")
    step = kernels.compiled(
        lambda a: method.step({"a": a}, {"generators": lambda tape, loss: None}), xla=True
    )
    found = sum(step(tf.constant(photos)).values())

    def tensor(images):
        return torch.tensor(np.float32(images)).permute(2, 0, 1)[None]

    vgg = peer.VGG({name: torch.tensor(x) for name, x in load_file(TINY_VGG).items()}, config.vgg.rates)
    weights = config.loss.model_dump()
    expected = [
        peer.make_loss(vgg, tensor(photo), tensor(style / 127.5 - 1), weights)(tensor(painted)).item()
        for photo, painted in zip(photos, method.generators["a2b"](photos), strict=True)
    ]
    assert float(found) == pytest.approx(np.mean(expected), rel=1e-3)


def test_the_presets_generator_is_small_and_translates_without_vgg():
    method = build_method(load_config("gatys_feedforward", {"vgg.weights": "nowhere.safetensors"}))
    assert sum(weight.numpy().nbytes for weight in method.weights().values()) < 1.5e6
