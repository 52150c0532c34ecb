"""The quick forms of benchmarks/endurance.py, on the method that starts soonest."""

import pytest

from benchmarks import endurance
from tests.training.runs import flags, losses_of, take_steps, trainer_of

METHOD = "gatys_feedforward"


def test_kills_lose_nothing(photos, tmp_path):
    assert endurance.kills(tmp_path, flags(METHOD, photos), count=2)["difference"] == 0


def test_two_workers_resume_after_losing_one_and_their_run_goes_on_alone(photos, tmp_path):
    steps = endurance.workers(tmp_path, flags(METHOD, photos), victims=[1])["steps"]
    with trainer_of(METHOD, photos, steps=endurance.ENDLESS) as alone:
        expected = take_steps(alone, steps + 1)
    with trainer_of(METHOD, photos, tmp_path / "chief", steps=endurance.ENDLESS) as resumed:
        losses = losses_of(tmp_path / "chief") + take_steps(resumed, 1)
    for got, wanted in zip(losses, expected, strict=True):
        assert got == pytest.approx(wanted, rel=1e-2, abs=1e-4)
