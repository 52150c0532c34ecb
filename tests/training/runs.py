"""Starting tiny runs, and reading what they leave."""

import json
from contextlib import closing, contextmanager

from tests.tiny import TINY
from tf_i2i.config import CONFIGS, flatten
from tf_i2i.training import run_training
from tf_i2i.training.checkpoints import load_newest
from tf_i2i.training.devices import Devices
from tf_i2i.training.plan import plan_run
from tf_i2i.training.trainer import Trainer

STEPS = 40
NOT_LOSSES = {"step", "stage", "elapsed_s", "learning_rate", "examples_per_s", "input_wait_s"}
# Two examples a step, so that two replicas can share them.
COMMON = {"steps": STEPS, "batch_size": 2, "average_decay": 0.9, "log_every": 1, "sample_every": 0}


def settings(method, photos, **train):
    """A method's tiny form on the test photos. Keywords are keys of the section `train`."""
    inputs = {
        domain: str(photos / f"train{domain.upper()}" / ("1.png" if kind == "file" else ""))
        for domain, kind in CONFIGS[method].inputs.items()
    }
    calm = {"learning_rate": 3e-4}  # At a high rate, so narrow a network turns rounding into another course.
    return flatten(TINY[method]) | flatten({"data": inputs, "optimizer": calm, "train": COMMON | train})


def flags(method, photos, **train):
    overrides = settings(method, photos, **train).items()
    return [f"--config={method}", *(f"--set={key}={json.dumps(value)}" for key, value in overrides)]


def train(method, photos, folder, overrides=None, **keys):
    run_training(method, run_dir=folder, overrides=settings(method, photos, **keys) | (overrides or {}))
    return folder


@contextmanager
def trainer_of(method, photos, folder=None, **train):
    """A run's state, for a test to step by itself. It resumes from `folder` if there is one."""
    overrides = settings(method, photos, **train)
    with (
        plan_run(method, None, None, folder, None, None, None, overrides, dry_run=folder is None) as plan,
        closing(Trainer(plan, Devices(plan.config.train, plan.cluster))) as trainer,
    ):
        yield trainer


def take_steps(trainer, count):
    steps = [trainer.train_on(trainer.next_batch()) for _ in range(count)]
    return [{name: float(value) for name, value in losses.items()} for losses in steps]


def read_log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def losses_of(folder):
    return [{name: record[name] for name in record.keys() - NOT_LOSSES} for record in read_log(folder)]


def newest(folder):
    return load_newest(folder / "checkpoints")[0]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}
