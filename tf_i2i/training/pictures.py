"""The pictures that a run trains on: checked at the start, and recognised by content when it resumes."""

import json
import logging
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

from tf_i2i import media
from tf_i2i.config import TrainingConfig
from tf_i2i.errors import UserError
from tf_i2i.media.folders import existing
from tf_i2i.training.run_folder import RunFolder

SAMPLE_BYTES = 4096

Marks = dict[str, str]
"""A fingerprint for each picture, by its path within the input. A single picture has the path "."."""

logger = logging.getLogger("tf_i2i")


@dataclass(frozen=True)
class Pictures:
    train: dict[str, list[Path]]
    """By domain, in the order from which the shuffles start."""
    test: dict[str, list[Path]]
    """By domain: an even selection of the test pictures, if there are any."""
    inventory: dict[str, Marks]


def find_pictures(config: TrainingConfig, folder: RunFolder) -> Pictures:
    roots = {domain: _input(config, domain, folder) for domain in config.inputs}
    inventory = {domain: _marks(root) for domain, root in roots.items()}
    test = _test_pictures(config, folder) if config.train.validate_every else {}
    if folder.has_progress():
        stored = _read_inventory(folder, config)
        inventory = {d: _reconcile(config, roots[d], stored.get(d, {}), inventory[d], folder) for d in roots}
    else:
        paths = [roots[domain] / name for domain, marks in inventory.items() for name in marks]
        _check(config, paths + [path for chosen in test.values() for path in chosen])
    train = {domain: [roots[domain] / name for name in marks] for domain, marks in inventory.items()}
    return Pictures(train, test, inventory)


def spread(paths: list[Path], count: int) -> list[Path]:
    """At most `count` of the paths, from all over the list."""
    count = min(count, len(paths))
    return [paths[index * len(paths) // count] for index in range(count)]


def _input(config: TrainingConfig, domain: str, folder: RunFolder) -> Path:
    path, kind = getattr(config.data, domain), config.inputs[domain]
    wanted = "one picture" if kind == "file" else "a folder of pictures"
    if path is None:
        raise UserError(f"--{domain} is missing: {config.method} needs {wanted} there")
    root = existing(path)
    if root.is_dir() != (kind == "folder"):
        found = "a folder" if root.is_dir() else "a file"
        raise UserError(f"{path} is {found}, and {config.method} needs {wanted} as --{domain}; see --config")
    if folder.path.resolve().is_relative_to(root.resolve()):
        raise UserError(f"--run_dir is inside {path}, so the run would train on its own samples")
    return root


def _test_pictures(config: TrainingConfig, folder: RunFolder) -> dict[str, list[Path]]:
    """Training does not need these, so a run that has lost them goes on."""
    test = {}
    for domain, path in (("a", config.data.test_a), ("b", config.data.test_b)):
        if path is None or "file" in config.inputs.values():
            continue
        try:
            test[domain] = spread(media.list_pictures(path), config.train.validation_pictures)
        except UserError as problem:
            if not (folder.has_progress() or Path(path).is_dir()):
                raise
            logger.warning("Validation is off: %s", problem)
            return {}
    return test


def _check(config: TrainingConfig, paths: list[Path]) -> None:
    sizes = zip(paths, media.check_pictures(paths), strict=True)
    if small := [f"{path} ({w}x{h})" for path, (h, w) in sizes if min(h, w) < config.smallest_picture]:
        raise UserError(f"{config.method} needs at least {config.smallest_picture} px a side: {_some(small)}")


def _marks(root: Path) -> Marks:
    start = len(root.parts)
    return {
        "/".join(path.parts[start:]) or ".": _fingerprint(path, whole=path == root)
        for path in media.list_pictures(root)
    }


def _fingerprint(path: Path, whole: bool) -> str:
    """The size and a checksum. In a folder that covers a file's start, middle and end, which is quick."""
    try:
        with path.open("rb") as file:
            size, checksum = os.fstat(file.fileno()).st_size, 0
            for start in (0,) if whole else (0, size // 2, max(size - SAMPLE_BYTES, 0)):
                file.seek(start)
                checksum = zlib.crc32(file.read(size if whole else SAMPLE_BYTES), checksum)
    except OSError:
        return "unreadable"
    return f"{size}:{checksum:08x}"


def _read_inventory(folder: RunFolder, config: TrainingConfig) -> dict[str, Marks]:
    try:
        return json.loads(folder.inventory.read_bytes())
    except (OSError, ValueError) as error:
        if config.train.accept_changed_data:
            return {}
        raise UserError(
            f"cannot read {folder.inventory}; --set=train.accept_changed_data=true writes it anew"
        ) from error


def _reconcile(config: TrainingConfig, root: Path, stored: Marks, found: Marks, folder: RunFolder) -> Marks:
    """The list to resume with. Lost pictures keep their places in it, so the others keep their order."""
    if config.train.accept_changed_data:
        _check(config, [root / name for name, mark in found.items() if stored.get(name) != mark])
        return found
    different = [name for name, mark in found.items() if stored.get(name) != mark]
    if new := next((name for name in different if name not in stored or _readable(root / name)), None):
        more = f" and {len(different) - 1} more" if len(different) > 1 else ""
        raise UserError(
            f"the data set has changed: {folder.path} was not trained on {root / new}{more}. Choose another "
            "--run_dir, or train on with --set=train.accept_changed_data=true"
        )
    lost = [str(root / name) for name, mark in stored.items() if found.get(name) != mark]
    if 2 * len(lost) > len(stored):
        raise UserError(
            f"the data set has changed: cannot read {_some(lost)}. Restore it, or train on what is left "
            "with --set=train.accept_changed_data=true"
        )
    if lost:
        logger.warning("The data set has changed. Training goes on without %s", _some(lost))
    return stored


def _readable(path: Path) -> bool:
    try:
        media.read_rgb(path)
    except UserError:
        return False
    return True


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
