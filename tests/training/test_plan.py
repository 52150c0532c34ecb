"""Mistakes that are refused before TensorFlow is imported, with nothing written."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from tests.training.runs import contents, flags, newest, train
from tf_i2i.cli.main import main
from tf_i2i.errors import UserError
from tf_i2i.media import write_rgb
from tf_i2i.training import run_training
from tf_i2i.training.checkpoints import Checkpoint, Position, save_checkpoint
from tf_i2i.training.plan import plan_run
from tf_i2i.training.run_folder import RunFolder
from tf_i2i.training.settings import resolve_config

PAIR = ["--a=photos/trainA/0.png", "--b=photos/trainB/0.png"]
FOLDERS = ["--config=cyclegan", "--data=photos"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*PAIR, "--stpes=9"], "did you mean '--steps'"),
        ([*PAIR, "--config=cyclgan"], "did you mean 'cyclegan'"),
        ([*PAIR, "--set=train.log_evry=1"], "did you mean 'train.log_every'"),
        ([*PAIR, "--seed=-1"], "train.seed is -1"),
        ([*PAIR, "--config=gatys"], "is not trained"),
        ([*PAIR, "--set=directions=[a2b]"], "trains a2b and b2a"),
        ([*PAIR, "--set=train.devices=2"], "make it a multiple of 2"),
        ([*PAIR, "--set=train.init_from=nowhere"], "'nowhere' is no run"),
        (PAIR[:1], "--b is missing"),
        ([*PAIR, "--a="], "is empty"),
        ([*PAIR, "--a=absent.jpg"], "absent.jpg does not exist"),
        ([*PAIR, "--a=broken/one.jpg"], "one.jpg"),
        ([*PAIR, "--b=small.png"], "at least 32 px a side"),
        (["--data=photos"], "is a folder, and single_pair needs one picture"),
        ([*PAIR, "--config=cyclegan"], "is a file, and cyclegan needs a folder"),
        (["--config=cyclegan", "--data=broken"], "has no folder trainA"),
        ([*FOLDERS, "--b=broken"], "cannot read 2 files"),
        ([*FOLDERS, "--set=data.test_a=absent"], "absent does not exist"),
        ([*FOLDERS, "--run_dir=photos/trainA/run"], "its own samples"),
        (
            ["--config=gatys_feedforward", "--a=photos", PAIR[1], "--set=vgg.weights=no.safetensors"],
            "no weights",
        ),
        ([*PAIR, "--run_dir="], "--run_dir is missing"),
        ([*PAIR, "--run_dir=photos"], "is not a run and holds 'trainA'"),
        ([*PAIR, "--run_dir=small.png"], "it is not a folder"),
        ([*PAIR, "--run_dir=small.png/run"], "cannot write"),
    ],
)
def test_a_mistake_is_one_line(arguments, message, own_photos, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_rgb("small.png", np.zeros((31, 40, 3), np.uint8))
    (tmp_path / "broken").mkdir()
    for name in ("one.jpg", "two.png"):
        (tmp_path / "broken" / name).write_text("no picture")
    before = sorted(tmp_path.rglob("*"))
    assert main(["train", "--run_dir=run", *arguments]) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert sorted(tmp_path.rglob("*")) == before


@pytest.fixture
def run(toy, own_photos, tmp_path):
    return train("cyclegan", own_photos, tmp_path / "run", steps=4)


def test_a_dry_run_prints_the_config_and_writes_nothing(photos, tmp_path, capsys):
    assert (
        main(["train", *flags("adalin", photos), "--steps=7", f"--run_dir={tmp_path}/run", "--dry_run"]) == 0
    )
    assert yaml.safe_load(capsys.readouterr().out)["train"]["steps"] == 7
    assert main(["train", "--config=cyclegan_chinese", "--dry_run"]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["loss"]["cycle_a"] == 20
    assert not any(tmp_path.iterdir())


def test_a_finished_run_says_so_without_tensorflow(run):
    before = contents(run)
    code = "import sys, tf_i2i.cli.main as m; sys.exit(m.main() or 'tensorflow' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, "train", f"--run_dir={run}"], capture_output=True, text=True
    )
    assert done.returncode == 0 and "has finished its 4 steps" in done.stderr
    assert contents(run) == before


def test_what_would_spoil_a_run_is_refused(run, own_photos):
    before = contents(run)
    with pytest.raises(
        UserError, match="different run: train.seed is 0 there and 3 here; loss.cycle_a is 10.0"
    ):
        run_training(run_dir=run, seed=3, overrides=["loss.cycle_a=5"])
    with pytest.raises(UserError, match="train.steps is 4 there and 3 here"):
        run_training(run_dir=run, steps=3)
    with pytest.raises(UserError, match="method is cyclegan there and adalin here"):
        train("adalin", own_photos, run)
    with pytest.raises(UserError, match="is not a run"):
        train("cyclegan", own_photos, run / "model")
    with RunFolder(run).locked(), pytest.raises(UserError, match="another process is training"):
        run_training(run_dir=run, steps=8)
    assert contents(run) == before


@pytest.mark.parametrize("steps", [500, 600])
def test_a_total_that_would_end_the_current_stage_too_early_changes_nothing(steps, photos, tmp_path):
    pair = photos / "trainA/0.png", photos / "trainB/0.png"
    with plan_run("single_pair", *pair, tmp_path, None, None, None, (), dry_run=False) as plan:
        save_checkpoint(plan.folder.checkpoints, Checkpoint(Position(500, 1, 300), {}), keep=1)
    before = contents(tmp_path)
    for dry_run in True, False:
        with pytest.raises(UserError, match="stage 2 would have ended"):
            run_training(run_dir=tmp_path, steps=steps, dry_run=dry_run)
    assert contents(tmp_path) == before


def test_harmless_keys_may_change_and_pictures_may_move(run, own_photos, tmp_path):
    moved = own_photos.rename(tmp_path / "moved")
    run_training(run_dir=run, data=moved, steps=5, overrides=["train.log_every=3", "translate.max_side=64"])
    run_training(run_dir=run, steps=6)
    assert newest(run).position.step == 6
    assert yaml.safe_load((run / "model/config.yaml").read_text())["translate"]["max_side"] == 64


def test_a_finished_run_takes_a_new_default_size_and_takes_back_an_extension(run):
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("steps: 4\n", "steps: 400\n"))
    run_training(run_dir=run, steps=4, overrides=["translate.max_side=64"])
    assert yaml.safe_load(config.read_text())["train"]["steps"] == 4
    assert yaml.safe_load((run / "model/config.yaml").read_text())["translate"]["max_side"] == 64


@pytest.mark.parametrize("name", ["2.png", "new.png"])
def test_a_new_or_replaced_picture_is_refused_until_it_is_accepted(run, own_photos, name):
    shutil.copy(own_photos / "trainB/0.png", own_photos / "trainA" / name)
    with pytest.raises(UserError, match=f"data set has changed: .*trainA/{name}"):
        run_training(run_dir=run, steps=5)
    run_training(run_dir=run, steps=5, overrides=["train.accept_changed_data=true"])
    run_training(run_dir=run)
    shutil.copy(own_photos / "trainB/1.png", own_photos / "trainA" / name)
    with pytest.raises(UserError, match="data set has changed"):
        run_training(run_dir=run, steps=6)


def test_a_run_resumes_without_lost_pictures_unless_most_are_lost(run, own_photos, notices):
    (own_photos / "trainA/1.png").unlink()
    (own_photos / "trainA/2.png").write_bytes(b"")
    run_training(run_dir=run, steps=12)
    assert "The data set has changed" in notices.text and "trainA/1.png" in notices.text
    assert newest(run).position.step == 12
    (own_photos / "trainA/3.png").unlink()
    with pytest.raises(UserError, match="cannot read .*3.png"):
        run_training(run_dir=run, steps=13)


@pytest.mark.parametrize(
    "overrides, expected",
    [
        ({"data.size": 1024}, 2048),
        ({"data.size": 128}, 512),
        ({"data.size": 1024, "translate.max_side": 9}, 9),
    ],
)
def test_the_default_size_of_translation_grows_with_that_of_training(overrides, expected, tmp_path):
    assert resolve_config("single_pair", RunFolder(tmp_path), overrides, {}).translate.max_side == expected
