"""Reading more than 8 bits a channel, which Pillow does for grey only."""

import logging
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from tf_i2i.errors import UserError
from tf_i2i.media.colour import stretch_to_uint16
from tf_i2i.media.opening import check_pixel_count, head
from tf_i2i.media.picture import Frame

HEADER_BYTES = 8192
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, CMYK = 0, 1, 2, 5  # TIFF's photometric interpretations
PREMULTIPLIED, STRAIGHT = 1, 2  # and its kinds of alpha

# libpng remarks on every interlaced file, and tifffile on every odd tag; failures are raised.
for library in ("imagecodecs", "tifffile"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def deep_samples(image: Image.Image, file: BinaryIO) -> np.ndarray | None:
    """The stored samples of a still PNG, AVIF or HEIF, or None where Pillow's own are exact."""
    if image.format == "PNG":
        # Pillow also misses the transparent shade of 2- and 4-bit grey.
        if head(file, 25)[24] == 16 or (image.mode == "L" and "transparency" in image.info):
            import imagecodecs

            image.load()  # for the metadata that follows the pixels
            return imagecodecs.png_decode(head(file, -1))
    elif image.format == "AVIF":
        flags = header_bytes(file, b"av1C")[2]
        if flags & 0x40:
            import imagecodecs

            return stretch_to_uint16(imagecodecs.avif_decode(head(file, -1)), 4095 if flags & 0x20 else 1023)
    elif image.format == "HEIF" and image.info["bit_depth"] > 8:
        import pillow_heif

        stored = pillow_heif.open_heif(head(file, -1), convert_hdr_to_8bit=False, hdr_to_16bit=False)
        return stretch_to_uint16(np.asarray(stored[image.tell()]), 2 ** image.info["bit_depth"] - 1)
    return None


def header_bytes(file: BinaryIO, name: bytes) -> bytes:
    """The first four bytes of a box or chunk that Pillow does not pass on; zeros if there is none."""
    return head(file, HEADER_BYTES).partition(name)[2][:4].ljust(4, b"\0")


def tiff_pages(file: BinaryIO, every_page: bool) -> list[Any]:
    """The headers of a TIFF's first page or of all, but for previews and masks, within the limit."""
    import tifffile

    stored: Any = tifffile.TiffFile(file).pages
    proper = (page for page in stored if not page.subfiletype & 0b101)
    pages: list[Any] = list(islice(proper, None if every_page else 1))
    if not pages:
        raise UserError("its only page is a preview, as in a camera's raw file; export it as a picture first")
    check_pixel_count(sum(page.imagelength * page.imagewidth * page.imagedepth for page in pages), len(pages))
    return pages


def is_deep_page(page: Any) -> bool:
    return np.min(page.bitspersample) > 8 and page.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, CMYK)


def tiff_orientation(page: Any) -> int:
    return int(page.tags.valueof("Orientation", 1))


def deep_tiff_frame(page: Any) -> Frame:
    """A page of integers or floats of any width, as 16 bits."""
    colours = {RGB: 3, CMYK: 4}.get(page.photometric, 1)
    alpha_kind = page.extrasamples[0] if page.extrasamples else None
    planes, depth, height, width, interleaved = page.shaped
    if depth > 1 or planes * interleaved > colours + 4:
        raise UserError("it is a volume or has too many channels")
    stored = np.moveaxis(page.asarray().reshape(planes, height, width, interleaved), 0, 2)
    stored = stored.reshape(height, width, -1)[..., : colours + (alpha_kind in (PREMULTIPLIED, STRAIGHT))]
    samples = stretch_to_uint16(stored, 2**page.bitspersample - 1 if page.bitspersample < 16 else None)
    if alpha_kind == PREMULTIPLIED:
        gain = np.float32(65535) / np.maximum(samples[..., colours], 1)
        for channel in range(colours):
            samples[..., channel] = np.minimum(np.rint(samples[..., channel] * gain), 65535)
    if page.photometric == WHITE_IS_ZERO:
        samples[..., 0] = ~samples[..., 0]
    return Frame.from_samples(samples, page.iccprofile, tiff_orientation(page), page.photometric == CMYK)
