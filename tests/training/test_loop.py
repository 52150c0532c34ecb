"""The loop's own promises, shown on a toy method."""

import errno
import os
import shutil
import signal

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file

import tf_i2i
from benchmarks.endurance import largest_difference, logged_steps
from tests.training.runs import contents, newest, read_log, settings, train
from tf_i2i.errors import UserError
from tf_i2i.models.stored import open_model, save_model
from tf_i2i.training import run_training
from tf_i2i.training.checkpoints import list_checkpoints
from tf_i2i.training.trainer import Trainer

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def after_step(monkeypatch):
    """Arranges for an action to follow a step."""

    def arrange(step, action):
        original = Trainer.train_on

        def train_on(trainer, batch):
            losses = original(trainer, batch)
            if trainer.position.step == step:
                action(trainer)
            return losses

        monkeypatch.setattr(Trainer, "train_on", train_on)

    return arrange


def test_the_api_returns_a_model_that_has_learned(photos, tmp_path, notices):
    overrides = settings("cyclegan", photos, steps=100, log_every=30) | {"optimizer.learning_rate": 0.05}
    model = tf_i2i.train("cyclegan", run_dir=tmp_path, overrides=overrides)
    assert isinstance(model, tf_i2i.inference.Translator)
    np.testing.assert_allclose(open_model(tmp_path).read_weights()[0]["a2b/gain"], 1, atol=0.02)
    assert logged_steps(tmp_path) == [30, 50, 60, 90, 100]
    assert notices.messages[0] == "Training cyclegan on CPU in float32"
    assert str(photos) not in (tmp_path / "model/config.yaml").read_text()


def test_the_average_warms_up_and_restarts_with_each_stage(photos, tmp_path):
    keys = {"steps": 8, "average_decay": 0.2, "checkpoint_seconds": 0, "keep_checkpoints": 8}
    train("cyclegan", photos, tmp_path, {"optimizer.learning_rate": 0.1}, **keys)
    average = 0
    for path, decay in zip(
        list_checkpoints(tmp_path / "checkpoints")[::-1], [0, 0.1, 2 / 11, 0.2] * 2, strict=True
    ):
        tensors = load_file(path)
        average = decay * average + (1 - decay) * tensors["weights/a2b/gain"]
        np.testing.assert_allclose(tensors["average/a2b/gain"], average, atol=1e-6)


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_saves_within_the_step_and_the_run_resumes(number, ending, photos, tmp_path, after_step):
    handler, whole = signal.getsignal(number), train("cyclegan", photos, tmp_path / "whole", steps=10)
    after_step(3, lambda _: signal.raise_signal(number))
    with pytest.raises(ending):
        train("cyclegan", photos, tmp_path / "run", steps=10, log_every=2)
    assert signal.getsignal(number) is handler
    assert newest(tmp_path / "run").position.step == 3 and open_model(tmp_path / "run").build().stage == 0
    run_training(run_dir=tmp_path / "run")
    assert logged_steps(tmp_path / "run") == [2, 3, 4, 5, 6, 8, 10]
    assert largest_difference(whole, tmp_path / "run") == 0


def test_more_steps_stretch_the_stage_reached_and_never_go_back(photos, tmp_path):
    train("cyclegan", photos, tmp_path, steps=4)
    run_training(run_dir=tmp_path, steps=20)
    log = read_log(tmp_path)
    assert [record["stage"] for record in log] == [1, 1] + [2] * 18
    assert [record["elapsed_s"] for record in log] == sorted(record["elapsed_s"] for record in log)


def test_a_damaged_checkpoint_gives_way_to_the_one_before_and_never_to_a_fresh_start(
    photos, tmp_path, notices
):
    run = train("cyclegan", photos, tmp_path / "run", steps=6)
    whole = shutil.copytree(run, tmp_path / "whole")
    path = list_checkpoints(run / "checkpoints")[0]
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with (run / "log.jsonl").open("a") as log:
        log.write('{"step": 7, "sta')
    run_training(run_dir=run)
    assert f"{path} is damaged; going back to step 3" in notices.text
    assert largest_difference(run, whole) == 0 and logged_steps(run) == [1, 2, 3, 4, 5, 6]

    for path in list_checkpoints(run / "checkpoints"):
        os.truncate(path, 100)
    before = contents(run)
    with pytest.raises(UserError, match="every checkpoint .* is damaged"):
        run_training(run_dir=run, steps=8)
    assert contents(run) == before
    shutil.rmtree(run / "checkpoints")
    with pytest.raises(UserError, match="has a model but no checkpoint"):
        run_training(run_dir=run, steps=8)


def test_a_model_that_a_kill_left_behind_its_checkpoint_catches_up(photos, tmp_path):
    weights, _ = open_model(train("cyclegan", photos, tmp_path, steps=2)).read_weights()
    save_model(tmp_path / "model", open_model(tmp_path).config, {n: w + 1 for n, w in weights.items()})
    run_training(run_dir=tmp_path)
    np.testing.assert_equal(open_model(tmp_path).read_weights(), (weights, 1))


def test_a_full_disk_is_named_and_the_last_checkpoint_is_kept(photos, tmp_path, after_step, monkeypatch):
    real_fsync, full = os.fsync, []

    def fsync(descriptor):
        if full and os.fstat(descriptor).st_ino != (tmp_path / "log.jsonl").stat().st_ino:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    after_step(4, full.append)
    with pytest.raises(UserError, match="No space left on device; step_000000003.safetensors is kept"):
        train("cyclegan", photos, tmp_path, steps=6)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["step_000000003.safetensors"]
    assert newest(tmp_path).position.step == 3


@pytest.mark.parametrize(("steps", "stop"), [(200, 50), (8, 4)])
def test_a_loss_that_stays_infinite_stops_the_run_by_name(steps, stop, toy, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(toy, "goal", np.inf)
    with pytest.raises(UserError, match=f"step {stop}: the loss 'distance' is not finite"):
        train("cyclegan", photos, tmp_path, steps=steps, log_every=2, checkpoint_seconds=0)
    assert all(np.isfinite(tensor).all() for tensor in newest(tmp_path).tensors.values())
    assert read_log(tmp_path)[0]["distance"] is None


def test_a_value_that_is_not_finite_is_never_saved(photos, tmp_path, after_step):
    after_step(4, lambda trainer: trainer.step.averages["b2a/gain"].assign([0, np.nan, 0]))
    with pytest.raises(UserError, match="'average/b2a/gain' is not finite"):
        train("cyclegan", photos, tmp_path, steps=6)
    assert newest(tmp_path).position.step == 3


def test_when_the_pictures_vanish_the_run_is_saved(own_photos, tmp_path, after_step):
    after_step(2, lambda _: shutil.rmtree(own_photos))
    with pytest.raises(UserError, match="is gone"):
        train("cyclegan", own_photos, tmp_path / "run", steps=1000, cache_megabytes=0, log_every=1000)
    assert newest(tmp_path / "run").position.step >= 2


def test_a_run_starts_from_another_models_weights_and_stage(photos, tmp_path, notices):
    first = open_model(
        train("cyclegan", photos, tmp_path / "first", {"optimizer.learning_rate": 0.3}, steps=4)
    )
    weights, _ = first.read_weights()
    second = train(
        "cyclegan", photos, tmp_path / "second", steps=4, seed=1, init_from=str(tmp_path / "first")
    )
    for name, weight in open_model(second).read_weights()[0].items():
        np.testing.assert_allclose(weight, weights[name], atol=2e-3)
    assert {record["stage"] for record in read_log(second)} == {2}
    assert yaml.safe_load((second / "model/config.yaml").read_text())["train"]["init_from"] is None

    one_way = first.config.model_copy(update={"directions": ("a2b",)})
    save_model(tmp_path / "one_way", one_way, {"a2b/gain": weights["a2b/gain"]})
    third = train("cyclegan", photos, tmp_path / "third", steps=2, init_from=str(tmp_path / "one_way"))
    np.testing.assert_allclose(newest(third).tensors["weights/a2b/gain"], weights["a2b/gain"], atol=2e-3)
    assert "no b2a generator" in notices.text
    with pytest.raises(UserError, match="model.blocks is 1 there and 2 here"):
        train("cyclegan", photos, tmp_path / "no", {"model.blocks": 2}, init_from=str(tmp_path / "first"))


def with_tests(photos):
    return {f"data.test_{domain}": str(photos / "trainA") for domain in "ab"}


def test_validation_keeps_the_best_model_of_a_run_that_worsens(
    toy, photos, tmp_path, monkeypatch, after_step
):
    """Both test folders hold the same pictures, so the best gain is 1. The run passes it on its way to 3."""

    def spreads(pictures, weights):
        return np.array([picture.std(axis=(0, 1)) / 50 for picture in pictures])

    monkeypatch.setattr("tf_i2i.metrics.inception_features", spreads)
    monkeypatch.setattr(toy, "goal", 3.0)
    after_step(13, lambda _: signal.raise_signal(signal.SIGINT))
    overrides = with_tests(photos) | {"optimizer.learning_rate": 0.11}
    with pytest.raises(KeyboardInterrupt):
        train("cyclegan", photos, tmp_path, overrides, steps=28, validate_every=5, average_decay=0)
    run_training(run_dir=tmp_path)
    scores = {r["step"]: r["kid_a2b"] + r["kid_b2a"] for r in read_log(tmp_path) if "kid_a2b" in r}
    assert list(scores) == [5, 10, 15, 20, 25, 28] and min(scores, key=scores.get) == 10
    np.testing.assert_allclose(open_model(tmp_path / "best").read_weights()[0]["a2b/gain"], 1.1, atol=0.15)
    assert open_model(tmp_path).read_weights()[0]["a2b/gain"].min() > 2

    # As with other test pictures: every score is now worse than the stored one, and the latest is the best.
    sizes = iter([5.0, 5.0, 4.0, 4.0])
    monkeypatch.setattr("tf_i2i.metrics.kid", lambda *_: next(sizes))
    run_training(run_dir=tmp_path, steps=29)
    assert open_model(tmp_path / "best").read_weights()[0]["a2b/gain"].min() > 2


def test_validation_runs_the_real_inception(hub_inception, photos, tmp_path):
    train("cyclegan", photos, tmp_path, with_tests(photos), steps=2, validation_pictures=2)
    assert np.isfinite(read_log(tmp_path)[-1]["kid_b2a"]) and open_model(tmp_path / "best")


def test_without_the_inception_weights_it_trains_on(photos, tmp_path, notices):
    absent = str(tmp_path / "absent.safetensors")
    train("cyclegan", photos, tmp_path, with_tests(photos), steps=2, validation_weights=absent)
    assert "Validation is off: no weights file" in notices.text
    assert newest(tmp_path).position.step == 2 and not (tmp_path / "best").exists()


@pytest.mark.parametrize(("goal", "warnings"), [(1.0, 0), (-1.0, 2)])
def test_inverted_brightness_gets_one_warning_a_direction(
    goal, warnings, toy, photos, tmp_path, notices, monkeypatch
):
    monkeypatch.setattr(toy, "goal", goal)
    monkeypatch.setattr("tf_i2i.training.reporter.WATCH_BRIGHTNESS_FROM", 8)
    train("cyclegan", photos, tmp_path, {"optimizer.learning_rate": 0.1}, steps=12, sample_every=4)
    assert notices.text.count("inverts brightness") == warnings
    assert sorted(int(path.stem[5:]) for path in (tmp_path / "samples").iterdir()) == [4, 6, 8, 12]


def test_tensorboard_gets_the_losses_and_the_sheets(photos, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    train("cyclegan", photos, tmp_path, steps=2, sample_every=1)
    board = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in board.Tensors("distance")] == [1, 2]
    assert len(board.Tensors("samples")) == 2
