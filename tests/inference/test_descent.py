from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der

from tf_i2i.inference.descent import adam, lbfgs, natural_prior


def last(steps, count):
    return list(islice(steps, count))[-1][0]


def bowl(target, steepness=1):
    return lambda x: (
        {"distance": float((steepness * (x - target) ** 2).sum())},
        2 * steepness * (x - target),
    )


def test_lbfgs_follows_rosenbrocks_valley_with_one_evaluation_for_each_picture():
    calls = []

    def objective(point):
        calls.append(point)
        return {"height": rosen(point)}, rosen_der(point)

    np.testing.assert_allclose(last(lbfgs(objective, np.zeros(6, "float32"), 10, np.copy), 150), 1, atol=1e-3)
    assert len(calls) == 150


def test_the_prior_leaves_the_minimum_where_it_is():
    random = np.random.default_rng(0)
    target, steepness = random.uniform(0.1, 1, (2, 6, 5, 3)).astype("float32")
    found = last(lbfgs(bowl(target, steepness), np.zeros_like(target), 50, natural_prior((6, 5))), 200)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, target, atol=1e-3)


def test_lbfgs_steps_back_from_a_loss_that_is_not_finite():
    def cliff(point):
        return ({"distance": np.nan}, point * np.nan) if point.max() > 0.5 else bowl(1)(point)

    assert 0.45 < last(lbfgs(cliff, np.zeros(1, "float32"), 5, np.copy), 40) <= 0.5


def test_lbfgs_stays_at_a_minimum():
    assert not last(lbfgs(bowl(0), np.zeros(3, "float32"), 5, np.copy), 5).any()


@given(st.integers(1, 12), st.integers(1, 12))
def test_the_prior_is_symmetric_and_positive(height, width):
    first, second = np.random.default_rng(0).normal(size=(2, height, width, 3))
    prior = natural_prior((height, width))
    assert np.vdot(first, prior(second)) == pytest.approx(np.vdot(prior(first), second))
    assert np.vdot(first, prior(first)) > 0


def test_adam_first_moves_by_its_rate_and_ends_at_the_nearest_valid_picture():
    target, start = np.array([0.3, -0.7, 4], "float32"), np.zeros(3, "float32")
    np.testing.assert_allclose(last(adam(bowl(target), start, 0.05, 200), 1), [0.05, -0.05, 0.05], rtol=1e-5)
    np.testing.assert_allclose(last(adam(bowl(target), start, 0.05, 200), 200), [0.3, -0.7, 1], atol=1e-3)
