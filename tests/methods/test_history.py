import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_i2i.methods.history import History


def exchange(history, numbers, draws):
    """Each picture is filled with its number."""
    fakes = tf.ones([1, 2, 2, 3]) * np.float32(numbers).reshape(-1, 1, 1, 1)
    return history.exchange(fakes, tf.constant(draws, tf.float32)).numpy()[:, 0, 0, 0].tolist()


@given(st.integers(0, 3), st.integers(1, 3), st.integers(0, 100))
def test_behaves_as_a_list(capacity, batch_size, seed):
    history, pool, random = History(capacity, 2), [], np.random.default_rng(seed)
    for numbers in np.arange(1, 1 + 5 * batch_size).reshape(5, -1).tolist():
        draws, expected = [int(history.draw(random)) for _ in numbers], []
        for number, draw in zip(numbers, draws, strict=True):
            if len(pool) < capacity:
                pool.append(number)
            elif draw < capacity:
                number, pool[draw] = pool[draw], number
            expected.append(number)
        assert exchange(history, numbers, draws) == expected


def test_half_of_the_draws_swap_and_reach_every_slot():
    history, random = History(50, 1), np.random.default_rng(0)
    draws = np.array([history.draw(random) for _ in range(4000)])
    assert np.mean(draws < 50) == pytest.approx(0.5, abs=0.03)
    assert set(draws[draws < 50]) == set(range(50))


def test_a_picture_that_overflowed_is_not_kept():
    history = History(1, 2)
    assert exchange(history, [np.inf, 1, np.inf, 2], [0] * 4) == [np.inf, 1, np.inf, 1]
