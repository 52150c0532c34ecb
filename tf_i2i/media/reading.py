"""The one reader: training, translating and scoring all decode a file here."""

from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import Blend, Disposal

from tf_i2i.files import PathLike
from tf_i2i.media import deep
from tf_i2i.media.colour import profile_from_codes, to_depth
from tf_i2i.media.opening import check_pixel_count, is_tiff, open_image, opened
from tf_i2i.media.picture import Frame, Picture, orientation_of


def read_picture(path: PathLike) -> Picture:
    """Every frame, upright and in sRGB, with its depth, alpha and timing."""
    return _read(Path(path), every_frame=True)


def read_rgb(path: PathLike, at_least: int | None = None) -> np.ndarray:
    """The first frame as upright sRGB uint8 [H, W, 3], without alpha.

    `at_least` says that the caller will shrink the short side to that length. A large JPEG then
    comes back at a half, quarter or eighth of its size, which is several times quicker.
    """
    return to_depth(_read(Path(path), every_frame=False, at_least=at_least).frames[0].rgb, np.uint8)


def _read(path: Path, every_frame: bool, at_least: int | None = None) -> Picture:
    with opened(path) as file:
        if is_tiff(file):
            return _read_tiff(file, every_frame)
        image = open_image(file)
        if image.format in ("JPEG", "MPO"):  # further images in one are previews and gain maps
            if at_least:
                # Twice the length leaves the last halving to the caller's better filter.
                image.draft(None, (2 * at_least, 2 * at_least))
            return Picture.from_pil(image)
        if image.format == "HEIF":
            return _read_heif(image, file, every_frame)
        if getattr(image, "is_animated", False):
            return _read_animation(image, every_frame)
        return Picture((_still(image, file),))


def _still(image: Image.Image, file: BinaryIO) -> Frame:
    profile = image.info.get("icc_profile") or _coded_profile(image, file)
    samples = deep.deep_samples(image, file)
    if samples is None:
        return Frame.from_pil(image, profile)
    return Frame.from_samples(samples, profile, orientation_of(image))


def _coded_profile(image: Image.Image, file: BinaryIO) -> bytes | None:
    """HEIF, AVIF and PNG may name their colours by code points instead of a profile."""
    if codes := image.info.get("nclx_profile"):
        return profile_from_codes(codes["color_primaries"], codes["transfer_characteristics"])
    if image.format == "AVIF":
        codes = deep.header_bytes(file, b"colrnclx")
        return profile_from_codes(codes[1], codes[3])
    if image.format == "PNG":
        codes = deep.header_bytes(file, b"\0\0\0\4cICP")
        return profile_from_codes(codes[0], codes[1])
    return None


def _read_animation(image: Image.Image, every_frame: bool) -> Picture:
    first = int(image.info.get("default_image", False))  # a PNG's poster is no part of its animation
    count = getattr(image, "n_frames", 1) - first if every_frame else 1
    check_pixel_count(image.width * image.height * count, count)
    loops = image.info.get("loop", 0)
    if image.format == "GIF":  # counts repeats, and plays once if it names no count
        loops = loops + 1 if loops else int("loop" not in image.info)
    profile, frames = image.info.get("icc_profile"), []
    canvas = Image.new("RGBA", image.size) if image.format == "PNG" else None
    for index in range(first, first + count):
        image.seek(index)
        frame = Frame.from_pil(image if canvas is None else _compose_png(image, canvas), profile)
        duration = image.info.get("duration", 0)
        if image.format == "GIF" and duration <= 10:
            duration = 100  # as browsers play it
        frames.append(replace(frame, duration=duration))
    return Picture(tuple(frames), loops)


def _compose_png(image: Any, canvas: Image.Image) -> Image.Image:
    """Draws the current frame on `canvas`, returns what shows, and readies `canvas` for the next.

    Pillow's own composition thins out partial alpha, and fails to undo a blended frame.
    """
    box, blend, disposal = (image.info[key] for key in ("bbox", "blend", "disposal"))
    image.blend_op = Blend.OP_SOURCE
    patch, before = image.crop(box).convert("RGBA"), canvas.crop(box)
    canvas.paste(Image.alpha_composite(before, patch) if blend == Blend.OP_OVER else patch, box)
    shown = canvas.convert("RGBA" if image.has_transparency_data else "RGB")
    shown.info = image.info
    if disposal != Disposal.OP_NONE:
        canvas.paste(before if disposal == Disposal.OP_PREVIOUS else 0, box)
    return shown


def _read_heif(image: Image.Image, file: BinaryIO, every_frame: bool) -> Picture:
    primary = image.tell()
    others = [index for index in range(getattr(image, "n_frames", 1)) if index != primary and every_frame]
    frames, pixels = [], 0
    for index in (primary, *others):
        image.seek(index)
        pixels += image.width * image.height
        check_pixel_count(pixels, 1 + len(others))
        frames.append(_still(image, file))
    return Picture(tuple(frames))


def _read_tiff(file: BinaryIO, every_frame: bool) -> Picture:
    frames, image = [], None
    for page in deep.tiff_pages(file, every_frame):
        if deep.is_deep_page(page):
            frames.append(deep.deep_tiff_frame(page))
        else:
            image = image or open_image(file)
            image.seek(page.index)
            frames.append(Frame.from_pil(image))
    return Picture(tuple(frames))
