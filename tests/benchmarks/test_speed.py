import importlib
import math
import os

import numpy as np
import pytest

import tf_i2i
from benchmarks import speed
from benchmarks.timing import clock
from benchmarks.timing.bench import Bench
from benchmarks.timing.clock import Timing
from tests.tiny import tiny_model
from tf_i2i.errors import UserError


def test_a_row_has_the_ratio_and_the_job_size_that_repays_the_start_up():
    # 31 + 2n first falls below 2 + 5n at n = 10.
    ours, peer = Timing(2, 31, 4 * 10**9), Timing(5, 2, 10**9)
    assert speed.row("x", ours, peer) == "| x | 2 | 31.0 | 4.00 | 5 | 2.0 | 1.00 | 2.50× | 10 |"
    assert speed.row("x", Timing(2, None, 0), None) == "| x | 2 | – | 0.00 | – | – | – | – | – |"
    assert peer.overtakes(ours) == math.inf
    assert Timing(1, 1, 0).overtakes(peer) == 1


def test_cases_are_chosen_by_whole_parts_of_their_names():
    assert speed.select(["step/cyclegan", "translate/adalin/1*"]) == [
        "step/cyclegan",
        "translate/adalin/1024",
    ]
    assert speed.select(["step/single_pair"]) == ["step/single_pair/first", "step/single_pair/last"]
    with pytest.raises(UserError, match="no case matches 'steps'"):
        speed.select(["steps"])


def test_a_command_reports_its_memory_or_its_error():
    (timing,) = clock.time_commands([lambda: ["-c", "print(len(b'x' * 10**8))"]], 0, dict(os.environ))
    assert timing.peak_bytes > 10**8
    with pytest.raises(clock.Failed, match="ZeroDivisionError"):
        clock.time_commands([lambda: ["-c", "1 / 0"]], 0, dict(os.environ))


def test_commands_take_turns(tmp_path, monkeypatch):
    """The first can end only once the second has run."""
    monkeypatch.setattr(clock, "COMMAND_TURN_SECONDS", 0.05)
    wait = "import os, sys\nwhile not os.path.exists(sys.argv[1]): pass"
    touch = "import sys; open(sys.argv[1], 'w')"
    commands = [lambda code=code: ["-c", code, str(tmp_path / "done")] for code in (wait, touch)]
    assert len(clock.time_commands(commands, 0, dict(os.environ))) == 2


def test_a_call_is_repeated_or_reports_its_error():
    (timing,) = clock.time_calls([("unittest.mock.Mock", {})], 1, dict(os.environ))
    assert timing.startup is not None
    with pytest.raises(clock.Failed, match="not callable"):
        clock.time_calls([("unittest.mock.NonCallableMock", {})], 1, dict(os.environ))


def test_a_folders_pictures_all_differ_in_size(tmp_path):
    assert len({path.stem.split("_")[1] for path in Bench(tmp_path, 1).pictures(20).iterdir()}) == 20


@pytest.mark.parametrize("method", ["single_pair", "cyclegan", "adalin", "gatys_feedforward"])
def test_the_peer_does_the_same_translation(method, tmp_path):
    pytest.importorskip("torch")
    tiny_model(method, tmp_path)
    pixels = np.random.default_rng(0).integers(256, size=(24, 36, 3), dtype=np.uint8)
    expected = importlib.import_module("benchmarks.peers.translate").load(tmp_path)(pixels)
    assert expected.std() > 10
    np.testing.assert_allclose(tf_i2i.load(tmp_path).translate(pixels).astype(int), expected, atol=1)
