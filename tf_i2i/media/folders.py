"""Finding the pictures under a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from tf_i2i.errors import UserError
from tf_i2i.files import PathLike, typed_path
from tf_i2i.media.formats import is_picture

LITTER = {"__macosx", "@eadir", "#recycle", "$recycle.bin", "system volume information", "lost+found"}
LITTER_FILES = {"thumbs.db", "desktop.ini", "icon\r"}

Identity = tuple[int, int]


def list_pictures(path: PathLike) -> list[Path]:
    """A file itself, or the pictures in a folder and its subfolders, sorted."""
    path = existing(path)
    found = find_files(path, is_picture) if path.is_dir() else [path]
    if not found:
        raise UserError(f"there are no pictures in {path}")
    return found


def existing(path: PathLike) -> Path:
    """The path of an input. An empty one, as an unset shell variable gives, is not the current folder."""
    if not os.fspath(path):
        raise UserError("the path of an input is empty")
    found = typed_path(path)
    if identity(found) is None:
        raise UserError(f"{path} does not exist")
    return found


def identity(path: Path) -> Identity | None:
    """What is equal for all the names and links of one file or folder; None if there is none."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def find_files(folder: Path, wanted: Callable[[str], bool], leave_out: Path | None = None) -> list[Path]:
    """The files with `wanted` names, sorted, through links too, without hidden files and system litter."""
    try:
        return list(_walk(folder, wanted, {identity(leave_out)} if leave_out else set()))
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}") from error


def _walk(folder: Path, wanted: Callable[[str], bool], barred: set[Identity | None]) -> Iterator[Path]:
    barred = barred | {identity(folder)}  # a link back to a parent would never end
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name.lower() in LITTER:
            continue
        path = folder / entry.name
        if entry.is_dir():
            if identity(path) not in barred:
                yield from _walk(path, wanted, barred)
        elif wanted(entry.name) and (entry.is_file() or entry.is_symlink()):  # a dead link gets reported
            yield path
