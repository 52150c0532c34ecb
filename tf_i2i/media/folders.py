"""Finding the pictures in a folder, and checking them before long work starts."""

from collections.abc import Iterable
from pathlib import Path

from tf_i2i.errors import UserError
from tf_i2i.files import PathLike
from tf_i2i.media.reading import read_rgb

SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif"}


def list_pictures(path: PathLike) -> list[Path]:
    """A file itself, or the pictures under a folder, sorted."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    found = sorted(p for p in path.rglob("[!.]*") if p.suffix.lower() in SUFFIXES)
    if not found:
        raise UserError(f"no pictures in {path}")
    return found


def check_pictures(paths: Iterable[PathLike]) -> list[tuple[int, int]]:
    """The upright (height, width) of each picture. Names all unreadable files in one error."""
    sizes, problems = [], []
    for path in paths:
        try:
            height, width, _ = read_rgb(path).shape
            sizes.append((height, width))
        except UserError as error:
            problems.append(str(error))
    if problems:
        raise UserError("; ".join(problems))
    return sizes
