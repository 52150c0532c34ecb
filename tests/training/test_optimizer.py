import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tests.training.runs import trainer_of
from tf_i2i.config.common import Optimizer
from tf_i2i.training import optimizer
from tf_i2i.training.optimizer import Adam
from tf_i2i.training.step import TrainStep


def update(adam, gradient, rate=0.01, added_to_loss=0.0):
    (weight,) = adam.weights
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weight.value * np.float32(gradient)) + added_to_loss
    adam.minimize(tape, loss, tf.constant(rate))


def state(adam):
    return [variable.numpy().tolist() for variable in (*adam.weights, *adam.first, *adam.second, adam.count)]


@given(st.sampled_from([0, 0.5, 0.9]), st.sampled_from([0.9, 0.999]), st.booleans())
def test_it_is_adam_as_kingma_and_ba_state_it(beta_1, beta_2, scaled):
    """The gradients reach down to the size of epsilon, where Keras's form differs."""
    weight = keras.Variable(np.zeros(4, np.float32))
    adam = Adam([weight], Optimizer(beta_1=beta_1, beta_2=beta_2), scaled)
    expected = first = second = np.zeros(4)
    for count, gradient in enumerate(np.random.default_rng(0).normal(size=(4, 4)) * [1e2, 1, 1e-7, 1e-9], 1):
        update(adam, gradient)
        first, second = beta_1 * first + (1 - beta_1) * gradient, beta_2 * second + (1 - beta_2) * gradient**2
        expected = expected - 0.01 * first / (1 - beta_1**count) / (
            np.sqrt(second / (1 - beta_2**count)) + 1e-8
        )
    np.testing.assert_allclose(weight.numpy(), expected, rtol=2e-4)


@pytest.mark.parametrize(
    ("gradient", "added"), [(np.nan, 0), (np.inf, 0), (1e30, 0), (1, np.inf), (1, np.nan)]
)
def test_what_is_not_finite_changes_nothing(gradient, added):
    adam = Adam([keras.Variable(np.ones(2, np.float32))], Optimizer())
    update(adam, [1, 2])
    before = state(adam)
    update(adam, [gradient, 2], added_to_loss=added)
    assert state(adam) == before and adam.skipped == 1
    update(adam, [1, 2])
    assert state(adam) != before and adam.skipped == 0


def test_the_scale_halves_to_a_floor_and_doubles_after_a_quiet_stretch(monkeypatch):
    monkeypatch.setattr(optimizer, "GROWTH_INTERVAL", 2)
    adam = Adam([keras.Variable(np.ones(1, np.float32))], Optimizer(), scaled=True)
    adam.scale.assign(4)
    scales = []
    for gradient in [np.inf, np.inf, np.inf, 1, 1, 1, np.inf, 1, 1]:
        update(adam, [gradient])
        scales.append(float(adam.scale))
    assert scales == [2, 1, 1, 1, 2, 2, 1, 1, 2]


def test_constraints_are_applied():
    weight = keras.Variable(np.full(2, 0.5, np.float32))
    weight.constraint = keras.constraints.NonNeg()
    update(Adam([weight], Optimizer()), [1, -1], rate=1.0)
    np.testing.assert_allclose(weight.numpy(), [0, 1.5], rtol=1e-4)


def test_the_step_compiles_as_one_xla_program_and_averages(toy, photos):
    """That is the form in which one GPU runs it."""
    with trainer_of("cyclegan", photos) as trainer:
        step, batch = TrainStep(trainer.method, trainer.step.stage, xla=True), trainer.next_batch()
    weight, average = step.weights["a2b/gain"], step.averages["a2b/gain"]
    start = weight.numpy()
    step.function(batch, tf.constant(0.1), tf.constant(0.75))
    np.testing.assert_allclose(weight.numpy(), start + 0.1, atol=1e-5)
    np.testing.assert_allclose(average.numpy(), start + 0.025, atol=1e-5)
    losses = step.function(batch | {"b": batch["b"] * np.nan}, tf.constant(0.1), tf.constant(0.75))
    assert np.isnan(losses["distance"])
    np.testing.assert_allclose(weight.numpy(), start + 0.1, atol=1e-5)
