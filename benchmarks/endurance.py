"""What a long run has to survive, done to real `tf-i2i train` processes.

    python benchmarks/endurance.py kills      20 SIGKILLs, then the same weights as an unbroken run
    python benchmarks/endurance.py memory     resident memory over 10,000 steps (Linux)
    python benchmarks/endurance.py workers    two workers on loopback, each killed once and restarted

These train a tiny CycleGAN on crops of scikit-image's photos. Further flags go to `tf-i2i train` in its
place, such as `--config=single_pair --a=horse.jpg --b=zebra.jpg`. A failed check raises an error.
"""

import argparse
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from skimage import data

from tf_i2i.files import PARTIAL_PREFIX
from tf_i2i.media import write_rgb
from tf_i2i.models.stored import open_model
from tf_i2i.training.checkpoints import list_checkpoints, load_newest

COMMAND = [sys.executable, "-c", "import sys, tf_i2i.cli.main as cli; sys.exit(cli.main())", "train"]
TINY_CYCLEGAN = (
    "data.load_size=28 data.crop_size=24 model.channels=2 model.blocks=1 model.discriminator_channels=2 "
    "loss.history=5 train.average_decay=0.9"
)
CHECKPOINT_SECONDS = 0.2
ENDLESS = 100_000
PATIENCE_SECONDS = 1800


class Run:
    """One `train` command, which can be started again and again. Leaving the block kills it."""

    def __init__(self, folder: Path, flags: Sequence[str], tf_config: dict | None = None) -> None:
        self.folder, self.log = folder, folder / "log.jsonl"
        self.command = [*COMMAND, *flags, f"--run_dir={folder}"]
        self.environment = os.environ | ({"TF_CONFIG": json.dumps(tf_config)} if tf_config else {})
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def __enter__(self) -> Run:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)
        self._output.close()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, env=self.environment, stderr=self._output)

    def stop(self, number: int) -> int:
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_SECONDS)

    def finish(self) -> None:
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.output()

    def output(self) -> str:
        self._output.seek(0)
        return self._output.read()

    def last_record(self) -> dict:
        if not self.log.exists():
            return {"step": 0, "elapsed_s": 0}
        with self.log.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 2048, 0))
            whole = file.read().split(b"\n")[:-1]
        return json.loads(whole[-1]) if whole else {"step": 0, "elapsed_s": 0}

    def wait_until(self, condition: Callable[[], object], pause: float = 0.01) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.output()
            time.sleep(pause)

    def wait_for_step(self, step: int) -> None:
        self.wait_until(lambda: self.last_record()["step"] >= step)

    def is_saving(self) -> bool:
        return any(self.folder.glob(f"*/{PARTIAL_PREFIX}*"))

    def saved_step(self) -> int:
        return max((int(path.stem[5:]) for path in list_checkpoints(self.folder / "checkpoints")), default=0)


def write_photos(folder: Path, count: int = 5) -> Path:
    """A data set of small crops, of mixed sizes, from two of scikit-image's photos."""
    for name, photo in (("trainA", data.astronaut()), ("trainB", data.coffee())):
        for index in range(count):
            top, left = 30 * index, 50 * index
            write_rgb(
                folder / name / f"{index}.png", photo[top : top + 160 + 8 * index : 4, left : left + 200 : 4]
            )
    return folder


def logged_steps(folder: Path) -> list[int]:
    return [json.loads(line)["step"] for line in (folder / "log.jsonl").read_text().splitlines()]


def largest_difference(first: Path, second: Path) -> float:
    """Between the newest checkpoints of two runs, over every tensor."""
    one, other = (load_newest(folder / "checkpoints")[0].tensors for folder in (first, second))
    assert one.keys() == other.keys()
    return max(float(np.abs(one[name] - other[name]).max(initial=0)) for name in one)


def often_saved(steps: int) -> list[str]:
    settings = "log_every=1", "sample_every=0", f"checkpoint_seconds={CHECKPOINT_SECONDS}"
    return [f"--steps={steps}", *(f"--set=train.{setting}" for setting in settings)]


def kills(work: Path, flags: Sequence[str], count: int = 20) -> dict:
    """Every other kill waits for a save to begin; the rest come at a random point of a random step."""
    steps, chance = 60 * (count + 2), random.Random(0)
    flags = [*flags, *often_saved(steps)]
    in_saves, most_lost = 0, 0.0
    with Run(work / "unbroken", flags) as unbroken, Run(work / "killed", flags) as run:
        for index in range(count):
            run.wait_for_step(max(run.last_record()["step"] + 1, 60 * index + chance.randrange(2, 40)))
            if index % 2:
                run.wait_until(run.is_saving, pause=0)
            else:
                time.sleep(chance.random() / 50)
            assert run.stop(signal.SIGKILL) == -signal.SIGKILL, "the run ended before it could be killed"
            in_saves += run.is_saving()
            checkpoint, damaged = load_newest(run.folder / "checkpoints")
            assert not damaged
            if checkpoint and checkpoint.position.step > 1:
                open_model(run.folder).read_weights()
                most_lost = max(most_lost, run.last_record()["elapsed_s"] - checkpoint.position.elapsed_s)
            run.start()
        run.finish()
        unbroken.finish()
    assert logged_steps(run.folder) == list(range(1, steps + 1))
    assert not run.is_saving()
    difference = largest_difference(run.folder, unbroken.folder)
    assert difference == 0, f"the runs differ by {difference}"
    return {"kills": count, "in_saves": in_saves, "most_seconds_lost": most_lost, "difference": difference}


def memory(work: Path, flags: Sequence[str], steps: int = 10_000) -> dict:
    """Resident megabytes at each tenth of a run that also saves, plots and draws samples."""
    sizes = []
    with Run(work / "long", [*flags, f"--steps={steps + 100}", "--set=train.checkpoint_seconds=2"]) as run:
        for step in range(steps // 10, steps + 1, steps // 10):
            run.wait_until(lambda step=step: run.last_record()["step"] >= step, pause=0.1)
            pages = int(Path(f"/proc/{run.process.pid}/statm").read_text().split()[1])
            sizes.append(round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6))
        run.finish()
    assert sizes[-1] < 1.05 * sizes[1], sizes
    return {"megabytes": sizes, "checkpoints": len(list_checkpoints(run.folder / "checkpoints"))}


def workers(work: Path, flags: Sequence[str], victims: Sequence[int] = (1, 0)) -> dict:
    """Kills and restarts the `victims` in turn, and at last stops both workers with one SIGTERM.

    The second worker is given a run folder of its own, which must stay absent: only the chief writes.
    """
    flags = [*flags, *often_saved(ENDLESS), "--set=train.batch_size=2"]
    cluster = {"worker": [f"127.0.0.1:{port}" for port in _free_ports(2)]}
    pauses = []
    with ExitStack() as stack:
        chief, other = runs = [
            stack.enter_context(Run(work / name, flags, {"cluster": cluster, "task": task}))
            for name, task in (
                ("chief", {"type": "worker", "index": 0}),
                ("other", {"type": "worker", "index": 1}),
            )
        ]
        chief.wait_until(lambda: chief.saved_step() > 1)
        for victim in victims:
            runs[victim].stop(signal.SIGKILL)
            killed, reached = time.monotonic(), chief.last_record()["step"]
            runs[victim].start()
            chief.wait_until(lambda reached=reached: chief.saved_step() > reached + 2)
            pauses.append(round(time.monotonic() - killed))
        assert other.stop(signal.SIGTERM) == 1 and chief.process.wait(PATIENCE_SECONDS) == 1
        for run in runs:
            assert run.output().count("Resuming after step") >= len(victims), run.output()
            assert f"Stopped after step {chief.saved_step()}," in run.output(), run.output()
    assert logged_steps(chief.folder) == list(range(1, chief.saved_step() + 1))
    assert not other.folder.exists()
    return {"steps": chief.saved_step(), "seconds_from_kill_to_next_checkpoint": pauses}


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def main() -> None:
    checks = {check.__name__: check for check in (kills, memory, workers)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("check", choices=checks)
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if not flags:
            flags = ["--config=cyclegan", f"--data={write_photos(work / 'photos')}"]
            flags += [f"--set={setting}" for setting in TINY_CYCLEGAN.split()]
        print(json.dumps(checks[arguments.check](work, flags)))


if __name__ == "__main__":
    main()
