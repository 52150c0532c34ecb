"""The file formats, and what each can hold."""

from dataclasses import dataclass
from pathlib import Path

from tf_i2i.files import PathLike

MAX_PIXELS = 250_000_000


@dataclass(frozen=True)
class Format:
    name: str  # as Pillow spells it
    suffixes: str
    alpha: bool = False
    deep: bool = False  # more than 8 bits
    animation: bool = False
    pages: bool = False
    max_side: int = MAX_PIXELS


FORMATS = (
    Format("JPEG", ".jpg .jpeg .jpe .jfif .mpo", max_side=65500),
    Format("PNG", ".png .apng", alpha=True, deep=True, animation=True),
    Format("WEBP", ".webp", alpha=True, animation=True, max_side=16383),
    Format("GIF", ".gif", alpha=True, animation=True, max_side=65535),
    Format("TIFF", ".tif .tiff", alpha=True, deep=True, pages=True),
    Format("AVIF", ".avif .avifs", alpha=True, deep=True, animation=True, max_side=32768),
    Format("HEIF", ".heic .heif .hif", alpha=True, deep=True, pages=True, max_side=16384),
    Format("BMP", ".bmp"),
    Format("PPM", ".ppm .pnm"),
    Format("TGA", ".tga", alpha=True, max_side=65535),  # has no signature, so it is tried last
)
PICTURE_FORMATS = {suffix: entry for entry in FORMATS for suffix in entry.suffixes.split()}

# The container that each writable suffix stands for.
VIDEO_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
VIDEO_SUFFIXES = {*VIDEO_CONTAINERS, ".3gp", ".avi", ".flv", ".m2ts", ".mpeg", ".mpg", ".mts", ".ogv", ".wmv"}


def is_picture(path: PathLike) -> bool:
    """Whether the name is a picture's."""
    return Path(path).suffix.lower() in PICTURE_FORMATS


def is_video(path: PathLike) -> bool:
    """Whether the name is a video's. An animated GIF, PNG, WebP or AVIF counts as a picture."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES
