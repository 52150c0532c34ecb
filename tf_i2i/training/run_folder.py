"""A run folder: what it holds, who may write to it, and how."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import numpy as np

from tf_i2i.config import TrainingConfig
from tf_i2i.errors import UserError
from tf_i2i.files import PARTIAL_PREFIX, check_writable
from tf_i2i.media.folders import LITTER
from tf_i2i.models.stored import CONFIG_FILE, open_model, save_model
from tf_i2i.training.checkpoints import Checkpoint, list_checkpoints, save_checkpoint


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / CONFIG_FILE
        self.inventory = path / "pictures.json"
        self.log = path / "log.jsonl"
        self.plot = path / "losses.png"
        self.samples = path / "samples"
        self.checkpoints = path / "checkpoints"
        self.tensorboard = path / "tensorboard"
        self.model = path / "model"
        self.best = path / "best"
        self._lock = path / ".lock"

    def is_run(self) -> bool:
        return self.config.is_file() and (self.inventory.is_file() or self.checkpoints.is_dir())

    def has_progress(self) -> bool:
        """A run that failed before its first line of log has nothing to lose."""
        return self.is_run() and bool(
            list_checkpoints(self.checkpoints) or self.model.exists() or self.log.exists()
        )

    def check(self) -> None:
        """Refuses a folder that cannot be written, holds something else, or is in use."""
        check_writable(self.path, folder=True)
        if self._lock.exists():
            with self.locked():
                pass
        if not self.path.exists() or self.is_run():
            return
        for entry in sorted(self.path.iterdir()):
            # A first start that was killed can leave an empty checkpoints/.
            ours = entry == self.checkpoints and entry.is_dir() and not any(entry.iterdir())
            if not (ours or entry.name.startswith(".") or entry.name.lower() in LITTER):
                raise UserError(
                    f"{self.path} is not a run and holds '{entry.name}'; choose another --run_dir"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system holds the lock, so it ends with the process, however that ends."""
        with self.writing():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                held = filelock.FileLock(self._lock).acquire(blocking=False)
            except filelock.Timeout:
                raise UserError(f"another process is training in {self.path}") from None
        with held:
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turns a full disk into one line that says what is left."""
        try:
            yield
        except OSError as error:
            newest = list_checkpoints(self.checkpoints)[:1]
            kept = f"; {newest[0].name} is kept, and the same command resumes from it" if newest else ""
            raise UserError(f"cannot write in {self.path}: {error.strerror or error}{kept}") from error

    def sweep(self) -> None:
        """Removes what a killed process was writing."""
        for folder in (self.path, self.checkpoints, self.samples, self.model, self.best):
            for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
                shutil.rmtree(partial)

    def save(self, config: TrainingConfig, checkpoint: Checkpoint) -> None:
        save_checkpoint(self.checkpoints, checkpoint, config.train.keep_checkpoints)
        save_model(self.model, config, checkpoint.model_tensors(), checkpoint.position.stage)

    def restore_model(self, config: TrainingConfig, checkpoint: Checkpoint) -> None:
        """Rewrites model/ unless it is the checkpoint's, with the config's defaults for translation.

        A kill can fall between the two.
        """
        wanted = checkpoint.model_tensors()
        try:
            model = open_model(self.model)
            stored = model.read_weights()[0] if model.config.translate == config.translate else {}
        except UserError:
            stored = {}
        if not all(name in stored and np.array_equal(stored[name], wanted[name]) for name in wanted):
            save_model(self.model, config, wanted, checkpoint.position.stage)
