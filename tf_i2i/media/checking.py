"""Checking many pictures before long work starts, without decoding them all."""

import mmap
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from tf_i2i.cores import usable_cores
from tf_i2i.errors import UserError
from tf_i2i.files import PathLike
from tf_i2i.media.deep import tiff_orientation, tiff_pages
from tf_i2i.media.opening import Unreadable, is_tiff, open_image, opened
from tf_i2i.media.picture import orientation_of
from tf_i2i.media.reading import read_rgb

# A few seconds of work each, shared equally among the files. A file within its share is decoded,
# or as a PNG has its checksums tested; of the others only the header and the end are looked at.
DECODED_PIXELS = 200_000_000
CHECKSUMMED_BYTES = 4_000_000_000
BATCH = 32
PNG_END = b"IEND\xaeB`\x82"
PNG_TAIL_BYTES = 1 << 16


def check_pictures(paths: Iterable[PathLike]) -> list[tuple[int, int]]:
    """The upright (height, width) of each picture. Names all unreadable files in one `UserError`."""
    files = [Path(path) for path in paths]

    def check_batch(start: int) -> list[tuple[int, int] | Unreadable]:
        return [_check(path, share=1 / len(files)) for path in files[start : start + BATCH]]

    with ThreadPoolExecutor(min(usable_cores(), 4)) as pool:
        results = [result for batch in pool.map(check_batch, range(0, len(files), BATCH)) for result in batch]
    problems = [result for result in results if isinstance(result, Unreadable)]
    if len(problems) == 1:
        raise problems[0]
    if problems:
        by_cause = defaultdict(list)
        for path, cause in (problem.args for problem in problems):
            by_cause[cause].append(str(path))
        listing = "; ".join(f"{', '.join(names)}: {cause}" for cause, names in by_cause.items())
        raise UserError(f"cannot read {len(problems)} files: {listing}")
    return [result for result in results if isinstance(result, tuple)]


def picture_size(path: Path, share: float = 0) -> tuple[int, int]:
    """The upright (height, width) of a file that looks whole. In any doubt, the reader decides."""
    with opened(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if is_tiff(file):
            (page,) = tiff_pages(file, every_page=False)
            height, width, orientation = page.imagelength, page.imagewidth, tiff_orientation(page)
            whole = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) <= len(data)
        else:
            image = open_image(file)
            height, width, orientation = image.height, image.width, orientation_of(image)
            whole = _looks_whole(image, file, data, share)
    if not whole or height * width <= share * DECODED_PIXELS:
        height, width, _ = read_rgb(path).shape
        return height, width
    return (width, height) if orientation in (5, 6, 7, 8) else (height, width)


def _check(path: Path, share: float) -> tuple[int, int] | Unreadable:
    try:
        return picture_size(path, share)
    except Unreadable as problem:
        return Unreadable(*problem.args)  # without the traceback, which holds on to pixels


def _looks_whole(image: Image.Image, file: BinaryIO, data: mmap.mmap, share: float) -> bool:
    match image.format:
        case "JPEG" | "MPO":
            # The end marker cannot occur in the compressed data, at whose start the file now stands.
            # Phones append more after it, and the thumbnail has one of its own before.
            return data.rfind(b"\xff\xd9", file.tell()) >= 0
        case "PNG":
            tail = data[max(file.tell(), len(data) - PNG_TAIL_BYTES) :]
            late_orientation = any(mark in tail for mark in (b"eXIf", b"type exif", b"adobe.xmp"))
            affordable = len(data) <= share * CHECKSUMMED_BYTES
            return PNG_END in tail and not late_orientation and (not affordable or _checksums_hold(image))
        case "WEBP":
            return True  # opening it has walked every chunk
        case "AVIF" | "HEIF":
            return _boxes_fill(data)
        case "GIF":
            return data[-2:] == b"\0;"
        case "BMP":
            return int.from_bytes(data[2:6], "little") == len(data)
    return False


def _checksums_hold(image: Image.Image) -> bool:
    try:
        image.verify()
    except OSError, SyntaxError:
        return False
    return True


def _boxes_fill(data: mmap.mmap) -> bool:
    """Whether the lengths of an ISO media file's top-level boxes add up to its own."""
    position = 0
    while position < len(data):
        length = int.from_bytes(data[position : position + 4])
        if length == 1:
            length = int.from_bytes(data[position + 8 : position + 16])
        if length < 8:
            return False
        position += length
    return position == len(data)
