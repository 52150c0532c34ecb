import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm

from tf_i2i.errors import UserError
from tf_i2i.metrics import distances, fid, kid


def sample(count, dimensions, seed):
    random = np.random.default_rng(seed)
    return random.normal(size=(count, dimensions)) @ random.normal(size=(dimensions, dimensions)) + seed


def mmd_by_definition(first, second):
    def mean(pairs):
        return np.mean([(a @ b / len(a) + 1) ** 3 for a, b in pairs])

    within = mean(itertools.permutations(first, 2)) + mean(itertools.permutations(second, 2))
    return within - 2 * mean(itertools.product(first, second))


@given(st.integers(10, 2500), st.integers(10, 50), st.integers(2, 8))
def test_fid_equals_the_formula(first_count, second_count, dimensions):
    first, second = sample(first_count, dimensions, 1), sample(second_count, dimensions, 2)
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert fid(first, second) == pytest.approx(expected)


def test_fid_is_exact_with_fewer_samples_than_dimensions():
    features = sample(5, 64, 0)
    assert fid(features, features) == pytest.approx(0, abs=1e-9)
    # Tripling gives means m and 3m, and covariances C and 9C.
    expected = 4 * np.sum(features.mean(0) ** 2) + 4 * np.trace(np.cov(features.T))
    assert fid(features, 3 * features) == pytest.approx(expected)
    assert fid(np.zeros((3, 64)), np.ones((2, 64))) == 64


def test_kid_of_equal_counts_is_the_unbiased_mmd():
    first, second = sample(9, 6, 1), sample(9, 6, 2)
    assert kid(first, second) == pytest.approx(mmd_by_definition(first, second))


def test_kid_of_subsets_is_repeatable_and_near_the_whole_sets(monkeypatch):
    monkeypatch.setattr(distances, "KID_SUBSET_SIZE", 30)
    first, second = sample(40, 6, 1), sample(60, 6, 4)
    assert kid(first, second) == kid(first, second)
    assert kid(first, second) == pytest.approx(mmd_by_definition(first, second), rel=0.05)


@pytest.mark.parametrize("metric", [fid, kid])
def test_one_sample_is_refused(metric):
    with pytest.raises(UserError, match="at least 2"):
        metric(sample(1, 4, 0), sample(5, 4, 0))
