import pytest

from tf_i2i.config import load_config
from tf_i2i.methods.base import linear_decay


def test_cyclegan_is_flat_for_100_epochs_and_falls_for_50():
    rate = linear_decay(load_config("cyclegan", {"train.steps": 150}))
    expected = [2e-4 * (1 - max(0, epoch - 100) / 51) for epoch in range(1, 151)]
    assert [rate(step) for step in range(150)] == pytest.approx(expected, rel=1e-3)


def test_adalin_falls_to_zero_over_the_second_half():
    rate = linear_decay(load_config("adalin", {"train.steps": 100_000}))
    assert [rate(step) for step in (0, 49_999, 75_000, 99_999)] == pytest.approx(
        [1e-4, 1e-4, 5e-5, 0], abs=1e-8
    )


@pytest.mark.parametrize("decay_from", [0, 0.5, 1])
def test_even_a_single_step_learns(decay_from):
    rate = linear_decay(load_config("cyclegan", {"train.steps": 1, "optimizer.decay_from": decay_from}))
    assert 1e-4 <= rate(0) <= 2e-4
