"""The quick forms of benchmarks/endurance.py, on the method that starts soonest."""

import numpy as np
import pytest

from benchmarks import endurance
from tests.training.runs import flags, losses_of, newest, take_steps, trainer_of

METHOD = "gatys_feedforward"


def test_kills_lose_nothing(photos, tmp_path):
    assert endurance.kills(tmp_path, flags(METHOD, photos), count=2)["difference"] == 0


def test_two_workers_resume_after_losing_one_and_their_run_goes_on_alone(photos, tmp_path):
    steps = endurance.workers(tmp_path, flags(METHOD, photos), victims=[1])["steps"]
    # How far the workers get depends on the machine, and rounding grows with every step: compare the start.
    with trainer_of(METHOD, photos, steps=endurance.ENDLESS) as alone:
        for got, wanted in zip(losses_of(tmp_path / "chief")[:4], take_steps(alone, 4), strict=True):
            assert got == pytest.approx(wanted, rel=1e-2, abs=1e-4)
    with trainer_of(METHOD, photos, tmp_path / "chief", steps=endurance.ENDLESS) as resumed:
        np.testing.assert_equal(resumed.checkpoint().tensors, newest(tmp_path / "chief").tensors)
        take_steps(resumed, 1)
        assert resumed.position.step == steps + 1
