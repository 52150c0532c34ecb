"""The paper's pyramid, schedule, growth and ablations."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tests.tiny import TINY
from tf_i2i.config import load_config, override
from tf_i2i.methods import build_method

PICTURE = np.random.default_rng(0).uniform(-1, 1, (1, 16, 16, 3)).astype("float32")


def prepared(overrides):
    keras.utils.set_random_seed(0)
    method = build_method(load_config("single_pair_paper", overrides))
    method.prepare_training()
    return method


def tiny(**overrides):
    return prepared({**TINY["single_pair"], "optimizer.updates": 1, **overrides})


def values(method):
    return {name: weight.numpy() for name, weight in method.weights().items()}


@pytest.fixture(scope="module")
def paper():
    return prepared({"model.channels": 1, "model.critic_channels": 1})


def test_five_stages_from_100_to_250_px_each_with_its_own_decay(paper):
    assert paper.stage_steps() == [2000] * 5
    for index, side in enumerate([100, 126, 158, 199, 250]):
        paper.set_stage(index)
        stage = paper.current_stage()
        example = stage.sampler.sample(stage.sampler.prepare(np.zeros((300, 300, 3), np.uint8)), None)
        assert example.shape == (1, side, side, 3)
        rates = [stage.learning_rate(step) for step in (0, 1599, 1600, 1999)]
        assert rates == pytest.approx([5e-4, 5e-4, 5e-5, 5e-5])
        trained = {weight.path.split("/")[1] for weight in stage.variables["generators"]}
        assert trained == {"tail", *(f"{part}_{n}" for part in ("head", "module") for n in range(index + 1))}


@given(st.integers(5, 10**6), st.lists(st.integers(1, 20), min_size=5, max_size=5))
def test_the_stages_share_exactly_the_runs_steps(paper, steps, shares):
    original = paper.config
    paper.config = override(original, {"train.steps": steps, "optimizer.stage_shares": shares})
    lengths, paper.config = paper.stage_steps(), original
    assert sum(lengths) == steps
    assert min(lengths) >= 1
    assert lengths == pytest.approx([steps * share / sum(shares) for share in shares], abs=5)


def test_a_large_picture_trains_on_crops(paper):
    original = paper.config
    paper.config = override(original, {"data.size": 1500})
    paper.set_stage(4)
    sampler, paper.config = paper.current_stage().sampler, original
    example = sampler.sample(sampler.prepare(np.zeros((1000, 1500, 3), np.uint8)), np.random.default_rng(0))
    assert example.shape == (4, 128, 128, 3)


def test_growth_copies_the_last_level_and_the_output_does_not_jump():
    method = tiny()
    before, picture = values(method), method.generators["a2b"](PICTURE)
    method.advance()
    for name, value in values(method).items():
        part = name.split("/")[1]
        expected = before[name.replace(part, part.replace("_1", "_0"))]
        if "module_1/transition/norm" in name:
            expected = np.float32(0.1 if name.endswith("gamma") else 0)
        np.testing.assert_array_equal(value, expected, err_msg=name)
    grown = method.generators["a2b"](PICTURE)
    assert np.corrcoef(np.ravel(grown), np.ravel(picture))[0, 1] > 0.7


def test_without_growth_one_module_starts_afresh_at_each_stage():
    method = tiny(**{"model.grow": False})
    weights = [*method.weights().values(), *method.current_stage().variables["critics"]]
    for weight in weights:
        weight.assign(weight + 5)
    method.advance()
    assert {name.split("/")[1] for name in method.weights()} == {"head_0", "module_0", "tail"}
    for weight in weights:
        np.testing.assert_allclose(weight, weight.name == "gamma", atol=0.1, err_msg=weight.path)
    assert np.std(method.weights()["a2b/module_0/dense_2/conv/kernel"].numpy()) == pytest.approx(
        0.02, rel=0.2
    )


def test_resnet_modules_are_two_convolutions_and_a_skip():
    method = tiny(**{"model.module": "residual"})
    kernels = [v.shape for n, v in values(method).items() if n.startswith("a2b/module_0") and "kernel" in n]
    assert kernels == [(3, 3, 4, 4)] * 2
    module, features = method.generators["a2b"].modules[0], np.tile(PICTURE[..., :2], 2)
    module.last.norm.gamma.assign(np.zeros(4))
    np.testing.assert_array_equal(module(features), features)


def test_each_loss_ablation_drops_its_own_term_only():
    method = tiny()
    original, stage = method.config, method.current_stage()
    batch = {"a": PICTURE[None], "b": -PICTURE[None, :, ::-1]}
    batch |= {name: draw[None] for name, draw in stage.draw(np.random.default_rng(0)).items()}

    def step(overrides):
        totals = {}
        method.config = override(original, overrides)
        updates = {name: lambda _, loss, name=name: totals.update({name: loss}) for name in stage.variables}
        losses = method.step(tf.nest.map_structure(tf.constant, batch), updates)
        return {name: float(loss) for name, loss in losses.items()}, float(totals["generators"])

    full, full_total = step({})
    for term in ("cycle", "spatial_correlation", "total_variation"):
        losses, total = step({f"loss.{term}": 0})
        assert full[term] > 0
        assert losses == pytest.approx({name: loss for name, loss in full.items() if name != term})
        assert total == pytest.approx(full_total - full[term], abs=1e-6)
