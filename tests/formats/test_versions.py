"""Run folders as each format version wrote them. The files under v1/ never change."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tf_i2i
from tests.training.runs import read_log
from tf_i2i import media
from tf_i2i.config import FORMAT_VERSION

STORED = Path(__file__).parent / "v1"
METHODS = ["single_pair", "cyclegan", "adalin", "gatys_feedforward"]


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    """A copy as the working folder, since the stored configs name their pictures by relative paths."""
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "v1"))


def assert_translates_as(model, recorded):
    output = model.translate(media.read_rgb("input.png")).astype(int)
    assert np.abs(output - media.read_rgb(recorded)).max() <= 1


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_run_translates_and_resumes_as_recorded(method):
    assert_translates_as(tf_i2i.load(f"{method}/model"), f"{method}.png")
    resumed = tf_i2i.train(run_dir=method, steps=6)
    assert [line["step"] for line in read_log(Path(method))] == [1, 2, 3, 4, 5, 6]
    assert_translates_as(resumed, f"{method}_resumed.png")


@pytest.mark.parametrize("folder", ["cyclegan", "cyclegan/model"])
def test_a_newer_format_is_named(folder):
    config = Path(folder) / "config.yaml"
    config.write_text(
        config.read_text().replace("format_version: 1", f"format_version: {FORMAT_VERSION + 1}")
    )
    with pytest.raises(tf_i2i.UserError, match="format version .* upgrade"):
        tf_i2i.load(folder) if folder.endswith("model") else tf_i2i.train(run_dir=folder)
