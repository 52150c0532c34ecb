"""The discriminators on VGG's features, and runs that cannot have them."""

import numpy as np
import pytest
import tensorflow as tf

from tests.tiny import TINY_VGG
from tests.training.runs import settings
from tf_i2i import UserError
from tf_i2i.config import load_config
from tf_i2i.config.common import Tutor
from tf_i2i.methods import build_method
from tf_i2i.methods.tutors import Tutors
from tf_i2i.training import run_training, tutoring
from tf_i2i.training.step import TrainStep

ROOMY = {"data.load_size": 32, "data.crop_size": 32}


def test_losses_are_least_squares_summed_over_three_depths():
    tutors = Tutors(Tutor(b=2, weights=TINY_VGG))
    for network in tutors.discriminators():  # Every patch then scores 0.25.
        last = network.body[-1].layer
        last.set_weights([np.zeros(last.kernel.shape), np.full(1, 0.25)])
    seen = tutors.see({"b": tf.ones([2, 32, 32, 3])})
    assert float(tutors.generator_losses(seen)["tutored"]) == pytest.approx(2 * 3 * 0.75**2)
    assert float(tutors.discriminator_losses(seen, seen)["tutor"]) == pytest.approx(1.5 * (0.75**2 + 0.25**2))


@pytest.mark.parametrize("name, silenced, reached", [
    ("cyclegan", ["cycle_a", "cycle_b"], "a2b/tail/kernel"),
    ("adalin", ["adversarial", "reconstruction", "cycle", "latent", "regularizer"], "decoder_b/tail/kernel"),
])  # fmt: skip
def test_a_step_trains_the_tutors_and_their_pupil(name, silenced, reached, photos):
    overrides = settings(name, photos) | ROOMY | {f"loss.{key}": 0 for key in silenced}
    method = build_method(load_config(name, overrides | {"tutor.b": 1, "tutor.weights": TINY_VGG}))
    variables = method.prepare_training() | method.weights()
    for key, variable in variables.items():  # The tutor is left as the only source of gradients.
        if key.startswith("discriminator"):
            variable.assign(0 * variable)
    before = {key: variable.numpy() for key, variable in variables.items()}
    stage, random = method.current_stage(), np.random.default_rng(0)
    example = {d: random.uniform(-1, 1, (32, 32, 3)).astype("float32") for d in "ab"} | stage.draw(random)
    batch = {key: tf.constant(value[None]) for key, value in example.items()}
    TrainStep(method, stage).function.python_function(batch, tf.constant(0.01), tf.constant(0.0))

    moved = {key for key, variable in variables.items() if not np.array_equal(variable.numpy(), before[key])}
    kernels = {key for key in variables if key.startswith("tutor_") and key.endswith("kernel")}
    assert len(kernels) == 9 and kernels | {reached} <= moved
    assert not moved & {"b2a/tail/kernel", "decoder_a/tail/kernel"}
    assert not [key for key in method.weights() if "tutor" in key or "conv1_1" in key]


def test_a_run_that_begins_offline_does_without_and_resumes_so(toy, photos, tmp_path, monkeypatch, notices):
    def unreachable(_):
        raise UserError("cannot fetch the weights")

    overrides = settings("cyclegan", photos, steps=2) | ROOMY
    with monkeypatch.context() as offline:
        offline.setattr(tutoring, "load_vgg_weights", unreachable)
        with pytest.raises(UserError, match="cannot fetch"):
            run_training("cyclegan_small", run_dir=tmp_path, overrides=overrides | {"tutor.a": 1})
        run_training("cyclegan_small", run_dir=tmp_path, overrides=overrides)
    assert "without tutors" in notices.text and "cannot fetch" in notices.text
    run_training("cyclegan_small", run_dir=tmp_path, overrides=overrides, steps=3)
    assert "goes on without" in notices.text
    stored = load_config(tmp_path / "config.yaml")
    assert (stored.tutor.b, stored.train.steps) == (0, 3)


def test_weights_that_the_user_names_must_exist(photos, tmp_path):
    overrides = settings("cyclegan", photos) | ROOMY | {"tutor.a": 1, "tutor.weights": "none.safetensors"}
    with pytest.raises(UserError, match="no weights file"):
        run_training("cyclegan", run_dir=tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()
