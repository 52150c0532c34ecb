"""The one writer. It is given pixels only, so no metadata of the source can reach a file."""

import logging
from collections.abc import Buffer, Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tf_i2i.errors import UserError, import_extra, suggestion
from tf_i2i.files import PathLike, atomic, check_writable
from tf_i2i.media.colour import to_depth
from tf_i2i.media.formats import PICTURE_FORMATS, VIDEO_CONTAINERS, Format, is_video
from tf_i2i.media.picture import Frame, Picture
from tf_i2i.media.reading import read_picture

logger = logging.getLogger("tf_i2i")

QUALITY = 95
PNG_LEVEL = 3
PILLOW_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": QUALITY, "subsampling": "4:4:4"},
    "PNG": {"compress_level": PNG_LEVEL},
    "WEBP": {"quality": QUALITY},
    "AVIF": {"quality": QUALITY, "subsampling": "4:4:4"},
}
GIF_CLEAR = 255  # the palette index of transparent pixels


def check_output(path: PathLike, video: bool | None = None) -> None:
    """Refuses an output that could not be written. `video` says what it must hold, if that is known."""
    path = Path(path)
    suffix = path.suffix.lower()
    choices = [*(() if video else PICTURE_FORMATS), *(() if video is False else VIDEO_CONTAINERS)]
    if suffix not in choices:
        kind = {None: "picture or video", True: "video", False: "picture"}[video]
        fault = f"'{suffix}' is not a {kind} format that can be written" if suffix else "it has no extension"
        raise UserError(f"cannot write {path}: {fault}; {suggestion(suffix, choices)}")
    if is_video(path):
        import_extra("av", "video", "video")
    elif PICTURE_FORMATS[suffix].name == "HEIF":
        import_extra("pillow_heif", "heic", "HEIC")
    check_writable(path)


def map_picture(
    source: PathLike,
    destination: PathLike,
    function: Callable[[np.ndarray], np.ndarray],
    animation_function: Callable[[np.ndarray], np.ndarray] | None = None,
) -> None:
    """Reads, applies `function` to the colours of each frame that `destination` can hold, and writes.

    `animation_function` stands in for the frames of an animation, which unlike pages follow in time.
    """
    picture = _fitted(read_picture(source), Path(destination))
    if animation_function and picture.loops is not None:
        function = animation_function
    write_picture(destination, picture.map(function))


def write_rgb(path: PathLike, pixels: np.ndarray) -> None:
    """Writes uint8 or uint16 [H, W, 3] atomically, in the format that the name says."""
    write_picture(path, Picture.from_array(pixels))


def write_picture(path: PathLike, picture: Picture) -> None:
    """Writes atomically, in the format that the name says, with all that this format can hold."""
    path = Path(path)
    picture = _fitted(picture, path)
    try:
        with atomic(path) as partial:
            _encode(partial, picture, PICTURE_FORMATS[path.suffix.lower()])
    except (OSError, RuntimeError, ValueError) as error:
        raise UserError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from error


def _fitted(picture: Picture, path: Path) -> Picture:
    """The frames that the format of `path` can hold."""
    check_output(path, video=False)
    target, count = PICTURE_FORMATS[path.suffix.lower()], len(picture.frames)
    if count > 1 and not (target.pages or (target.animation and picture.loops is not None)):
        kind, better = ("pages", ".tiff") if picture.loops is None else ("frames", ".webp, .png or .gif")
        logger.warning("%s gets the first of %d %s; %s holds them all", path, count, kind, better)
        picture = Picture(picture.frames[:1])
    longest = max(max(frame.rgb.shape[:2]) for frame in picture.frames)
    if longest > target.max_side:
        raise UserError(
            f"cannot write {path}: {target.name} holds {target.max_side} px a side, not {longest}; use .png"
        )
    return picture


def _encode(path: Path, picture: Picture, target: Format) -> None:
    first = picture.frames[0]
    if target.name == "TIFF":
        _write_tiff(path, picture.frames)
    elif target.name == "HEIF":
        _write_heif(path, picture.frames)
    elif target.deep and first.rgb.dtype == np.uint16 and len(picture.frames) == 1:
        path.write_bytes(_encode_deep(first.to_array(), target))
    elif target.name == "GIF":
        _write_gif(path, picture)
    else:
        images = [frame.to_pil() if target.alpha else _on_white(frame) for frame in picture.frames]
        options = PILLOW_OPTIONS.get(target.name, {})
        if len(images) > 1:
            durations = _durations(picture.frames, tick=1)
            options = options | {"append_images": images[1:], "duration": durations, "loop": picture.loops}
        images[0].save(path, target.name, save_all=len(images) > 1, **options)


def _on_white(frame: Frame) -> Image.Image:
    """Dropping alpha would show whatever colours lie under the transparent pixels."""
    image = frame.to_pil()
    if frame.alpha is None:
        return image
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    return paper


def _durations(frames: Sequence[Frame], tick: int) -> list[int]:
    """Milliseconds in multiples of `tick`, rounded so that the errors do not add up."""
    ends = np.rint(np.cumsum([frame.duration for frame in frames]) / tick).astype(int) * tick
    return np.diff(ends, prepend=0).tolist()


def _encode_deep(samples: np.ndarray, target: Format) -> Buffer:
    import imagecodecs

    if target.name == "PNG":
        return imagecodecs.png_encode(np.ascontiguousarray(samples), PNG_LEVEL)
    # Ten bits are what AVIF viewers commonly decode. The code points say sRGB.
    return imagecodecs.avif_encode(
        samples >> 6, QUALITY, speed=8, bitspersample=10, pixelformat="yuv444", primaries=1, transfer=13
    )


def _write_tiff(path: Path, frames: Sequence[Frame]) -> None:
    import tifffile

    with tifffile.TiffWriter(path) as tiff:
        for frame in frames:
            tiff.write(
                frame.to_array(),
                photometric="rgb",
                planarconfig="contig",
                extrasamples=None if frame.alpha is None else ["unassalpha"],
                compression="zlib",
                predictor=True,
                metadata=None,
            )


def _write_heif(path: Path, frames: Sequence[Frame]) -> None:
    import pillow_heif

    heif = pillow_heif.HeifFile()
    for frame in frames:
        mode = ("RGB" if frame.alpha is None else "RGBA") + (";16" if frame.rgb.dtype == np.uint16 else "")
        heif.add_frombytes(mode, frame.rgb.shape[1::-1], frame.to_array().tobytes())
    heif.save(path, quality=QUALITY - 15, enc_params={"preset": "fast"})


def _write_gif(path: Path, picture: Picture) -> None:
    clear = [
        None if frame.alpha is None else to_depth(frame.alpha, np.uint8) < 128 for frame in picture.frames
    ]
    transparent = any(mask is not None and mask.any() for mask in clear)
    images = []
    for index, (frame, mask) in enumerate(zip(picture.frames, clear, strict=True)):
        # Left to itself, Pillow picks a much coarser palette for a picture with alpha.
        image = Image.fromarray(to_depth(frame.rgb, np.uint8)).quantize(256 - transparent)
        if transparent:
            # Pillow crops from later frames whatever equals the first one's clear colour, so theirs differs.
            unseen = [255, 1, 254 if index == 0 else 253]
            image.putpalette(((image.getpalette() or []) + [0] * 768)[: 3 * GIF_CLEAR] + unseen)
            if mask is not None:
                image.paste(GIF_CLEAR, mask=Image.fromarray(mask))
            image.info["transparency"] = GIF_CLEAR
        images.append(image)
    options: dict[str, Any] = {"disposal": 2, "optimize": False} if transparent else {}
    if picture.loops is not None:
        # Browsers show a frame of under 20 ms for 100.
        options["duration"] = [max(duration, 20) for duration in _durations(picture.frames, tick=10)]
        if picture.loops != 1:  # GIF counts repeats, and plays once if it names no count
            options["loop"] = min(max(picture.loops - 1, 0), 65535)
    images[0].save(path, "GIF", save_all=True, append_images=images[1:], **options)
