"""Checkpoints: one safetensors file each, with the run's position and a checksum in its header."""

import json
import logging
import re
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from tf_i2i.config import FORMAT_VERSION
from tf_i2i.errors import UserError
from tf_i2i.files import write_durably

NAME = re.compile(r"step_(\d+)\.safetensors")

logger = logging.getLogger("tf_i2i")


@dataclass
class Position:
    """Where a run stands. The data order and every random draw follow from this and the seed."""

    step: int = 0
    """Steps done."""
    stage: int = 0
    stage_start: int = 0
    """The value of `step` when the stage began."""
    elapsed_s: float = 0.0
    best_kid: float | None = None


@dataclass
class Checkpoint:
    position: Position
    tensors: dict[str, np.ndarray]
    """Under weights/, average/, optimizer/ and training/. All are float32."""

    def model_tensors(self) -> dict[str, np.ndarray]:
        """What translation uses: the averages if there are any, or else the weights."""
        return self._under("average/") or self._under("weights/")

    def _under(self, prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): t for name, t in self.tensors.items() if name.startswith(prefix)}


def list_checkpoints(folder: Path) -> list[Path]:
    """Newest first."""
    steps = {path: int(match[1]) for path in folder.glob("*") if (match := NAME.fullmatch(path.name))}
    return sorted(steps, key=steps.__getitem__, reverse=True)


def newest_step(folder: Path) -> int:
    return max((int(path.stem.removeprefix("step_")) for path in list_checkpoints(folder)), default=0)


def save_checkpoint(folder: Path, checkpoint: Checkpoint, keep: int) -> None:
    """Older checkpoints are deleted only once the new one is on the disk."""
    for name, tensor in checkpoint.tensors.items():
        if not np.isfinite(tensor).all():
            raise UserError(f"'{name}' is not finite at step {checkpoint.position.step}, so it was not saved")
    position = json.dumps(asdict(checkpoint.position))
    header = {
        "format_version": str(FORMAT_VERSION),
        "position": position,
        "crc32": _checksum(position, checkpoint.tensors),
    }
    write_durably(
        folder / f"step_{checkpoint.position.step:09d}.safetensors",
        safetensors.numpy.save(checkpoint.tensors, header),
    )
    for path in list_checkpoints(folder)[keep:]:
        path.unlink()


def load_newest(folder: Path) -> tuple[Checkpoint | None, list[Path]]:
    """The newest checkpoint that is whole, and the damaged ones that are newer."""
    damaged: list[Path] = []
    for path in list_checkpoints(folder):
        try:
            checkpoint = _load(path)
        except OSError as error:  # The file may be sound, so an older one must not take its place.
            raise UserError(f"cannot read {path}: {error}") from error
        except safetensors.SafetensorError, ValueError, KeyError, TypeError:
            damaged.append(path)
            continue
        for newer in damaged:
            logger.warning("%s is damaged; going back to step %d", newer, checkpoint.position.step)
        return checkpoint, damaged
    if damaged:
        raise UserError(
            f"every checkpoint in {folder} is damaged; restore one, or start a new --run_dir "
            f"with --set=train.init_from={folder.parent}"
        )
    return None, []


def _load(path: Path) -> Checkpoint:
    with safetensors.safe_open(path, "numpy") as file:
        header = file.metadata()
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if header["crc32"] != _checksum(header["position"], tensors):
        raise ValueError("wrong checksum")
    return Checkpoint(Position(**json.loads(header["position"])), tensors)


def _checksum(position: str, tensors: Mapping[str, np.ndarray]) -> str:
    checksum = zlib.crc32(position.encode())
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {tensor.dtype} {list(tensor.shape)}".encode(), checksum)
        checksum = zlib.crc32(tensor.reshape(-1).view(np.uint8).data, checksum)
    return f"{checksum:08x}"
