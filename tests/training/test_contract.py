"""What holds for every trainable method, on its tiny form."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import keras
import numpy as np
import pytest
from safetensors.numpy import load_file

from benchmarks.endurance import largest_difference
from tests.tiny import TINY
from tests.training import replicas
from tests.training.runs import STEPS, losses_of, newest, read_log, take_steps, train, trainer_of
from tf_i2i.media import read_rgb
from tf_i2i.methods import METHODS
from tf_i2i.models.stored import open_model
from tf_i2i.training.checkpoints import list_checkpoints

every_method = pytest.mark.parametrize("method", TINY)


@pytest.fixture(scope="module", autouse=True)
def replica_process(photos, tmp_path_factory):
    """Works on the other core while the first tests run."""
    work = tmp_path_factory.mktemp("replicas")
    command = [sys.executable, "-m", replicas.__name__, photos, work]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], env=environment) as process:
        yield process, work
        process.kill()


@pytest.fixture
def on_two_replicas(replica_process):
    process, work = replica_process
    assert process.wait() == 0
    return json.loads((work / "results.json").read_text()), work


@pytest.fixture(scope="module")
def unbroken(photos, tmp_path_factory):
    """A method's whole run, with the checkpoint of every step."""
    keys = {"checkpoint_seconds": 0, "keep_checkpoints": STEPS, "sample_every": STEPS}
    return cache(lambda method: train(method, photos, tmp_path_factory.mktemp(method), **keys))


def checkpoint_at(folder, step):
    return load_file(list_checkpoints(folder / "checkpoints")[-step])


def test_every_method_has_a_tiny_form():
    assert TINY.keys() == METHODS.keys()


@every_method
def test_it_learns_and_leaves_a_whole_run(method, unbroken):
    folder = unbroken(method)
    log = read_log(folder)
    assert [record["step"] for record in log] == list(range(1, STEPS + 1))
    # Adversarial losses may go either way, so this looks at the loss that fell furthest.
    steps = losses_of(folder)
    series = np.array([[losses[name] for name in steps[0] if name in steps[-1]] for losses in steps])
    positive = series[:, (series > 0).all(axis=0)]
    assert (positive[-5:].mean(axis=0) / positive[:5].mean(axis=0)).min() < 0.9

    first, last = checkpoint_at(folder, 1), checkpoint_at(folder, STEPS)
    kernels = [
        name for name in last if name.endswith("kernel") and name.startswith(("weights/", "training/"))
    ]
    assert kernels and not [name for name in kernels if np.array_equal(first[name], last[name])]

    stored, stage = open_model(folder).read_weights()
    assert stage + 1 == log[-1]["stage"]
    np.testing.assert_equal(stored, {name: last[f"average/{name}"] for name in stored})
    assert read_rgb(folder / "samples" / f"step_{STEPS:09d}.jpg").std() > 10
    assert read_rgb(folder / "losses.png").std() > 10


@every_method
def test_resuming_gives_the_unbroken_run_bit_for_bit(method, unbroken, photos, tmp_path):
    """From the middle of the first stage, so a method with more crosses into the next."""
    folder = shutil.copytree(unbroken(method), tmp_path / "run")
    for path in list_checkpoints(folder / "checkpoints")[:-7]:
        path.unlink()
    train(method, photos, folder)
    resumed, whole = newest(folder), newest(unbroken(method))
    assert resumed.position.step == STEPS
    assert {n: t.tobytes() for n, t in resumed.tensors.items()} == {
        n: t.tobytes() for n, t in whole.tensors.items()
    }
    assert losses_of(folder) == losses_of(unbroken(method))
    assert len(list_checkpoints(folder / "checkpoints")) == 2


# The loss scale is shared code. These methods strain float16: a gradient penalty, and Gram matrices.
IN_FLOAT16 = [("single_pair", "mixed_float16"), ("gatys_feedforward", "mixed_float16")]


@pytest.mark.parametrize("method, precision", [*((one, "mixed_bfloat16") for one in TINY), *IN_FLOAT16])
def test_mixed_precision_tracks_float32(method, precision, unbroken, photos):
    with trainer_of(method, photos, precision=precision) as trainer:
        assert keras.config.dtype_policy().name == "float32"
        assert {g.compute_dtype for g in trainer.method.generators.values()} == {precision[len("mixed_") :]}
        optimizers = trainer.step.optimizers.values()
        for optimizer in optimizers:  # Where the scale would settle; on the way there, updates are skipped.
            optimizer.scale.assign(32)
        # Means, since a tiny discriminator normalises four values at a time, which magnifies rounding.
        mixed, plain = (
            {name: np.mean([losses[name] for losses in steps]) for name in steps[0]}
            for steps in (take_steps(trainer, 5), losses_of(unbroken(method))[:5])
        )
        assert mixed == pytest.approx(plain, rel=0.1, abs=0.02)
        assert all(optimizer.count >= 5 for optimizer in optimizers)
        before = trainer.checkpoint().tensors
        assert {tensor.dtype for tensor in before.values()} == {np.dtype(np.float32)}

        if precision == "mixed_float16":
            for optimizer in optimizers:
                optimizer.scale.assign(2.0**40)
            take_steps(trainer, 1)
            after = trainer.checkpoint().tensors
            for group, optimizer in trainer.step.optimizers.items():
                assert optimizer.skipped >= 1 and optimizer.scale < 2.0**40
                for weight in optimizer.weights:
                    kept = [name for name in before if name.endswith(weight.path) and "average" not in name]
                    assert f"optimizer/{group}/second/{weight.path}" in kept
                    assert all(np.array_equal(before[name], after[name]) for name in kept)


@every_method
def test_two_replicas_match_one(method, unbroken, on_two_replicas):
    results, work = on_two_replicas
    for two, one in zip(results[method], losses_of(unbroken(method)), strict=False):
        assert two == pytest.approx(one, rel=2e-3, abs=1e-4)
    single, saved = (
        checkpoint_at(unbroken(method), replicas.STEPS),
        np.load(work / f"{method}_checkpoint.npz"),
    )
    assert {name: t.shape for name, t in saved.items()} == {name: t.shape for name, t in single.items()}
    for name, (first, second) in np.load(work / f"{method}.npz").items():
        np.testing.assert_array_equal(first, second, name)
        np.testing.assert_array_equal(first, saved[name], name)
    # Adam turns a gradient that is all rounding into a whole step, so single values can be far apart.
    for part in {name.split("/")[0] for name in single}:
        gaps = [np.abs(saved[name] - single[name]).ravel() for name in single if name.startswith(part)]
        assert np.quantile(np.concatenate(gaps), 0.9) < 1e-4, part


def test_a_checkpoint_of_one_device_resumes_on_two(on_two_replicas):
    _, work = on_two_replicas
    assert newest(work / "two").position.step == 8
    assert largest_difference(work / "one", work / "two") < 1e-6


def test_an_overflow_on_the_second_replica_alone_skips_the_update(on_two_replicas):
    assert on_two_replicas[0]["overflow"] == {"weight": [[1, 1], [1, 1]], "scale": [2**14, 2**14]}
