"""A picture in memory: upright sRGB frames, with alpha set aside."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from PIL import ExifTags, Image

from tf_i2i.errors import UserError
from tf_i2i.media.colour import stretch_to_uint16, to_depth, to_srgb

FLOAT_SLACK = 1e-3  # rounding in a user's own arithmetic


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: np.ndarray  # uint8 or uint16 [H, W, 3]
    alpha: np.ndarray | None = None  # uint8 or uint16 [H, W], not premultiplied
    duration: float = 0  # milliseconds

    @classmethod
    def from_samples(
        cls, samples: np.ndarray, profile: bytes | None = None, orientation: int = 1, cmyk: bool = False
    ) -> Frame:
        """From uint8 or uint16 grey, RGB or CMYK as a file stores it, with alpha as a last channel."""
        samples = upright(np.atleast_3d(samples), orientation)
        colours = 4 if cmyk else 3 if samples.shape[2] >= 3 else 1
        alpha = samples[..., colours].copy() if samples.shape[2] > colours else None
        rgb = to_srgb(samples[..., :colours], profile)
        if alpha is not None:  # Editors leave anything under full transparency, and a model would see it.
            rgb = np.where(alpha[..., None] == 0, np.iinfo(rgb.dtype).max, rgb)
        return cls(np.ascontiguousarray(rgb), alpha)

    @classmethod
    def from_pil(cls, image: Image.Image, profile: bytes | None = None) -> Frame:
        """From the current frame of `image`. `profile` stands in where it has none."""
        image.load()  # turns a TIFF upright, and finds the metadata that follows a PNG's pixels
        if image.mode.startswith(("I", "F")):
            samples = stretch_to_uint16(np.array(image))
        else:
            mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
            mode += "A" if image.has_transparency_data else ""
            samples = np.array(image if image.mode == mode else image.convert(mode))
        profile = image.info.get("icc_profile") or profile
        return cls.from_samples(samples, profile, orientation_of(image), image.mode == "CMYK")

    def to_array(self, dtype: DTypeLike | None = None) -> np.ndarray:
        """[H, W, 3], or [H, W, 4] with alpha, as uint8, uint16 or floats in [0, 1]."""
        dtype = self.rgb.dtype if dtype is None else dtype
        rgb = to_depth(self.rgb, dtype)
        return rgb if self.alpha is None else np.dstack([rgb, to_depth(self.alpha, dtype)])

    def to_pil(self) -> Image.Image:
        """An 8-bit RGB or RGBA image without metadata."""
        return Image.fromarray(self.to_array(np.uint8))


@dataclass(frozen=True, eq=False)
class Picture:
    """A still, the frames of an animation, or the pages of a TIFF or HEIF file."""

    frames: tuple[Frame, ...]
    loops: int | None = None  # how often an animation plays, 0 for ever; None for stills and pages

    @property
    def size(self) -> tuple[int, int]:
        """(height, width) of the first frame."""
        height, width, _ = self.frames[0].rgb.shape
        return height, width

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> Picture:
        """The picture with `function` applied to each frame's [H, W, 3] colours, in order."""
        return replace(self, frames=tuple(replace(frame, rgb=function(frame.rgb)) for frame in self.frames))

    @classmethod
    def from_pil(cls, image: Image.Image) -> Picture:
        """The current frame of an image of any mode, with its orientation and profile applied."""
        return cls((Frame.from_pil(image),))

    @classmethod
    def from_array(cls, array: ArrayLike) -> Picture:
        """From [H, W] or [H, W, 1 to 4] (grey or RGB, then alpha): uint8, uint16, or floats in [0, 1]."""
        samples = np.asarray(array)
        if samples.ndim not in (2, 3) or samples.size == 0 or np.atleast_3d(samples).shape[2] > 4:
            raise UserError(f"a picture has the shape [H, W] or [H, W, 1 to 4], not {list(samples.shape)}")
        if samples.dtype.kind == "f":
            low, high = samples.min(), samples.max()
            if not -FLOAT_SLACK <= low <= high <= 1 + FLOAT_SLACK:
                raise UserError(f"a float picture lies in [0, 1], but this one spans [{low:g}, {high:g}]")
            samples = stretch_to_uint16(samples)
        elif samples.dtype not in (np.uint8, np.uint16):
            raise UserError(f"a picture is uint8, uint16 or float, not {samples.dtype}")
        return cls((Frame.from_samples(samples),))

    def to_pil(self) -> Image.Image:
        """The first frame as an 8-bit RGB or RGBA image."""
        return self.frames[0].to_pil()

    def to_array(self, dtype: DTypeLike | None = None) -> np.ndarray:
        """The first frame as [H, W, 3], or [H, W, 4] with alpha: uint8, uint16 or floats in [0, 1]."""
        return self.frames[0].to_array(dtype)


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation in the metadata read so far; 1 where that is missing or broken."""
    try:
        # The base method, as the PNG reader's own decodes the whole picture.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except Exception:
        return 1
    return int(value) if value in range(1, 9) else 1


def upright(samples: np.ndarray, orientation: int) -> np.ndarray:
    """A view of [H, W, C] with an EXIF orientation applied."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    return samples[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
