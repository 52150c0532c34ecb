import os
import subprocess
import sys

import pytest

from tf_i2i.cli import process
from tf_i2i.config import load_config


@pytest.mark.parametrize(
    "preset, cores, own, expected",
    [
        ("cyclegan", 2, None, "1"),
        ("cyclegan", 2, "2", "2"),
        ("cyclegan", 8, None, None),
        ("gatys_feedforward", 2, None, None),
    ],
)
def test_two_directions_get_a_core_each(preset, cores, own, expected, monkeypatch):
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": own} if own else {})
    monkeypatch.setattr(process.cores, "usable_cores", lambda: cores)
    monkeypatch.setattr(process.cores, "process_is_ours", True)
    process.prepare_training(load_config(preset))
    assert os.environ.get("TF_NUM_INTRAOP_THREADS") == expected


def test_a_reader_that_has_left_causes_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "translate.py", "--help"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")
