"""Opening a picture file by its content, and saying plainly why one cannot be read."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import Image, PngImagePlugin, UnidentifiedImageError

from tf_i2i.errors import UserError, import_extra
from tf_i2i.media.formats import FORMATS, MAX_PIXELS, is_video

PILLOW_FORMATS = [entry.name for entry in FORMATS if entry.name != "HEIF"]
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
TOO_LARGE = f"it is past the limit of {MAX_PIXELS // 10**6} megapixels"

# Pillow's limits are global. It warns from this number of pixels and refuses from twice as many.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Editors leave megabytes of history in one PNG chunk. The limit on all chunks together stays.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


class Unreadable(UserError):
    """A file that cannot be read; the arguments are its path and the cause."""

    def __str__(self) -> str:
        return "cannot read {}: {}".format(*self.args)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file, for decoding. Whatever goes wrong inside the block becomes `Unreadable`."""
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise UserError("the file is empty")
            yield file
    except MemoryError:
        raise
    except Exception as error:  # decoders raise a dozen unrelated types on damaged files
        raise Unreadable(path, _cause(path, error)) from error


def _cause(path: Path, error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, Image.DecompressionBombError):
        return TOO_LARGE
    if isinstance(error, UnidentifiedImageError):
        return "it is a video" if is_video(path) else "it is damaged, or not a picture in a known format"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"it is damaged ({' '.join(str(error).split()) or type(error).__name__})"


def head(file: BinaryIO, length: int) -> bytes:
    """The file's first bytes. Leaves it rewound."""
    file.seek(0)
    start = file.read(length)
    file.seek(0)
    return start


def is_tiff(file: BinaryIO) -> bool:
    return head(file, 4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_image(file: BinaryIO) -> Image.Image:
    """Reads the header only, and refuses a picture past the limit."""
    start = head(file, 64)
    image: Image.Image
    if start[4:8] == b"ftyp" and start[8:12] in HEIF_BRANDS and b"avif" not in start:
        image = import_extra("pillow_heif", "heic", "HEIC").HeifImageFile(file)
    else:
        image = Image.open(file, formats=PILLOW_FORMATS)
    check_pixel_count(image.width * image.height)
    return image


def check_pixel_count(pixels: int, frames: int = 1) -> None:
    if pixels > MAX_PIXELS:
        raise UserError(TOO_LARGE + (f", its {frames} frames together" if frames > 1 else ""))
