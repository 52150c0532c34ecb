"""From equal weights and inputs, one step gives the losses and gradients of the PyTorch version."""

import importlib

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.tiny import TINY, tiny_config
from tf_i2i import kernels
from tf_i2i.config import load_config
from tf_i2i.methods import build_method

torch = pytest.importorskip("torch")
shared = importlib.import_module("benchmarks.peers.shared")

# Both sides descend the plain gradient, so the order of the updates counts. Adam would turn the
# rounding noise in a zero gradient into a full step.
RATE = 0.01


class Recording:
    def __init__(self, weights, gradients):
        self.weights, self.gradients = weights, gradients

    def __call__(self, tape, loss):
        found = tape.gradient(loss, [weight.value for weight in self.weights], unconnected_gradients="zero")
        for weight, gradient in zip(self.weights, found, strict=True):
            self.gradients[weight.path] = gradient
            weight.assign_sub(RATE * gradient)


def lively(method, random):
    """Every weight, moved off its first value: a zero bias or a gamma of 1 would hide mistakes."""
    weights = method.weights() | method.prepare_training()
    for name, weight in weights.items():
        if not name.startswith("history") and (weight.trainable or name.endswith("vector")):
            moved = weight + random.normal(0, 0.1, weight.shape).astype("float32")
            weight.assign(weight.constraint(moved) if weight.constraint else moved)
    return {name: weight.numpy() for name, weight in weights.items()}


def pictures(batch):
    return [torch.tensor(batch[d].reshape(-1, *batch[d].shape[-3:])).permute(0, 3, 1, 2) for d in "ab"]


def assert_same_step(config, shapes, *, stage=None, compiled=False):
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    method = build_method(config)
    method.set_stage(stage or 0)
    peer_module = importlib.import_module(f"benchmarks.peers.{config.method}")
    peer = peer_module.Trainer(config.model_dump(), **({} if stage is None else {"stage": stage}))
    shared.load(peer.tensors(), lively(method, random))
    for name, optimizer in vars(peer).items():
        if isinstance(optimizer, torch.optim.Adam):
            setattr(peer, name, torch.optim.SGD(optimizer.param_groups[0]["params"], RATE))

    current = method.current_stage()
    draws = [current.draw(random) for _ in range(shapes[0][0])]
    batch = {name: np.stack([draw[name] for draw in draws]) for name in draws[0]}
    batch |= {
        d: random.uniform(-1, 1, shape).astype("float32") for d, shape in zip("ab", shapes, strict=True)
    }

    def step(batch):
        gradients = {}
        updates = {name: Recording(weights, gradients) for name, weights in current.variables.items()}
        return current.step(batch, updates), gradients

    tensors = {name: tf.constant(x) for name, x in batch.items()}
    losses, gradients = (kernels.compiled(step) if compiled else step)(tensors)

    extra = {}
    if "z" in batch:
        extra["z"] = torch.tensor(batch["z"])
    if "mix_a" in batch:
        extra["mix"] = np.stack([batch["mix_a"][0], batch["mix_b"][0]], axis=1).tolist()
    expected_losses = {name: float(loss) for name, loss in peer.step(*pictures(batch), **extra).items()}
    expected = shared.gradients(peer.tensors())

    assert {name: float(x) for name, x in losses.items()} == pytest.approx(
        expected_losses, rel=1e-4, abs=1e-6
    )
    assert gradients.keys() == expected.keys()
    largest = max(np.abs(gradient).max() for gradient in expected.values())
    for name, gradient in expected.items():
        # A bias before a norm has a gradient of zero, computed as the noise of much larger terms.
        tolerance = 1e-3 * np.abs(gradient).max() + 3e-5 * largest
        np.testing.assert_allclose(gradients[name], gradient, rtol=0, atol=tolerance, err_msg=name)


def test_cyclegan_as_it_is_trained():
    config = tiny_config("cyclegan", **{"loss.cycle_a": 20, "loss.identity": 0.1})
    assert_same_step(config, [(1, 24, 24, 3)] * 2, compiled=True)


def test_cyclegan_with_nearest_upsampling_in_a_batch():
    config = tiny_config("cyclegan", **{"model.upsampling": "nearest", "loss.identity": 0})
    assert_same_step(config, [(2, 24, 24, 3)] * 2)


def test_adalin_as_it_is_trained():
    assert_same_step(tiny_config("adalin"), [(1, 16, 16, 3)] * 2, compiled=True)


def test_adalin_ablation_on_two_scales_in_a_batch():
    settings = {"model.norm": "instance", "model.discriminator_scales": 2}
    config = tiny_config("adalin", **settings, **{"data.load_size": 32, "data.crop_size": 32})
    assert_same_step(config, [(2, 32, 32, 3)] * 2)


def paper_pair(**overrides):
    return load_config("single_pair_paper", {**TINY["single_pair"], **overrides})


def test_single_pair_on_crops_as_it_is_trained():
    config = paper_pair(**{"optimizer.updates": 1})
    assert_same_step(config, [(1, 2, 16, 16, 3)] * 2, stage=1, compiled=True)


def test_single_pair_with_repeated_updates_on_pictures_of_different_shapes():
    config = paper_pair(**{"optimizer.updates": 2, "model.reflect": True})
    assert_same_step(config, [(1, 1, 13, 20, 3), (1, 1, 19, 16, 3)], stage=0)
