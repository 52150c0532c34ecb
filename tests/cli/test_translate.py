import subprocess
import sys

import numpy as np
import pytest
from absl.flags import FlagValues
from numpy.testing import assert_array_equal

import tf_i2i
from tests.tiny import tiny_model
from tf_i2i import media
from tf_i2i.cli import listing, translate
from tf_i2i.config import presets

PIXELS = np.random.default_rng(0).integers(0, 256, (21, 30, 3), np.uint8)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    tiny_model("adalin", folder)
    return folder


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    media.write_rgb("photos/cat.png", PIXELS)


def run(*arguments, command=translate):
    flags = FlagValues()
    command.define_flags(flags)
    flags(["command", *arguments])
    return command.run(flags)


def test_flags_reach_the_translation(model, capsys):
    flags = "--direction=b2a --style=photos/cat.png --style_seed=2 --style_weights=1,3 --tile=16"
    paths = f"--model={model}", "--input=photos/cat.png", "--output=dog.png"
    assert run(*paths, *flags.split(), "--set=translate.max_side=25") == 0
    assert capsys.readouterr().out == "dog.png\n"
    expected = tf_i2i.load(model).translate(PIXELS, "b2a", PIXELS, 2, 25, 16, style_weights=[0.25, 0.75])
    assert_array_equal(media.read_rgb("dog.png"), expected)

    assert run(*paths, "--sheet=3") == 0
    assert_array_equal(media.read_rgb("dog.png"), expected)
    assert run(*paths, "--sheet=3", "--overwrite") == 0
    assert_array_equal(media.read_rgb("dog.png"), tf_i2i.load(model).style_sheet(PIXELS, 3))


def test_a_damaged_file_fails_alone_and_a_second_run_finishes(model, tmp_path, capsys):
    (tmp_path / "photos/broken.png").write_bytes(b"")
    arguments = f"--model={model}", "--input=photos", "--output=out"
    assert run(*arguments) == 1
    media.write_rgb("photos/broken.png", PIXELS[:1, :1])
    assert run(*arguments) == 0
    assert capsys.readouterr().out.splitlines() == [
        "out: 1 written, 0 kept, 1 failed",
        "out: 1 written, 1 kept, 0 failed",
    ]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["broken.png", "cat.png"]


def test_damaged_weights_stop_a_folder_job_at_once(model, tmp_path):
    (tmp_path / "damaged").mkdir()
    for file in model.iterdir():
        (tmp_path / "damaged" / file.name).write_bytes(file.read_bytes()[:3000])
    with pytest.raises(tf_i2i.UserError, match=r"cannot read .*model\.safetensors"):
        run("--model=damaged", "--input=photos", "--output=out")


def test_mistakes_are_one_line_and_import_no_tensorflow(model):
    mistakes = {
        "--output=": "needs --output",
        "--model=nowhere": "nowhere",
        "--input=missing.png": "missing.png",
        "--output=out.jgp": "did you mean '.jpg'",
        "--style=missing.jpg": "missing.jpg",
        "--tile=-4": "--tile",
        "--set=translate.max_size=3": "translate.max_side",
    }
    good = [
        "translate",
        f"--model={model}",
        "--input=photos/cat.png",
        "--output=out.png",
        "--style=photos/cat.png",
    ]
    script = f"""
import sys
from tf_i2i.cli.main import main
print([main([*{good}, mistake]) for mistake in {list(mistakes)}], "tensorflow" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout == f"{[2] * len(mistakes)} False\n"
    for line, cause in zip(result.stderr.splitlines(), mistakes.values(), strict=True):
        assert cause in line


def test_list_shows_every_preset_with_its_summary(capsys):
    assert run(command=listing) == 0
    rows = dict(
        line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines() if line.startswith(" ")
    )
    assert rows.keys() >= presets().keys()
    assert rows["cyclegan"].startswith("CycleGAN")
