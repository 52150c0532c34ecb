"""Outputs that are checked before the work starts, and appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tf_i2i.errors import UserError

PathLike = str | os.PathLike[str]
PARTIAL_PREFIX = ".partial-"


def typed_path(path: PathLike) -> Path:
    """With a leading ~ as the home folder. `Path.expanduser` would fail on a file named ~photo.jpg."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_writable(path: Path, *, folder: bool = False) -> None:
    """Refuses an output file (or folder) that could not be written. Creates nothing that stays."""
    try:
        if path.exists() and path.is_dir() != folder:
            raise UserError(f"cannot write {path}: it is {'not ' if folder else ''}a folder")
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        tempfile.TemporaryFile(dir=path.parent if nearest == path and not folder else nearest).close()
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden path at which to write a file or a new folder, then renames it to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=PARTIAL_PREFIX, dir=path.parent))
    try:
        partial = scratch / path.name
        yield partial
        partial.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_durably(path: Path, content: bytes) -> None:
    """After a power cut too, `path` is as it was or holds all of `content`."""
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":  # Windows cannot open a folder.
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
