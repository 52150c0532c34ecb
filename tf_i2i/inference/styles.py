"""Style options: pictures, codes and seeds, alone or mixed by weights."""

import math
import os
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tf_i2i.errors import UserError
from tf_i2i.inference.backend import Backend
from tf_i2i.media import Picture, read_picture
from tf_i2i.media.colour import to_depth
from tf_i2i.media.folders import existing, identity

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray
Styles = ImageLike | Sequence[ImageLike] | None
Seeds = int | Sequence[int] | None


def as_picture(image: ImageLike) -> Picture:
    if isinstance(image, str | os.PathLike):
        return read_picture(existing(image))
    return Picture.from_pil(image) if isinstance(image, Image.Image) else Picture.from_array(image)


def read_styles(backend: Backend, style: Styles, style_seed: Seeds) -> list[np.ndarray]:
    """Each style as a uint8 [H, W, 3] picture or a float32 code, and then the code of each seed."""
    styles, seeds = _listed(style), _listed(style_seed)
    if styles and all(isinstance(value, Real) for value in styles):
        styles = [styles]  # one code, written as a list
    if backend.needs_style_pictures:
        if seeds or not styles or any(map(_is_code, styles)):
            raise UserError(
                f"{backend.name} takes its style from a picture: give --style and no --style_seed"
            )
    elif (styles or seeds) and not backend.style_size:
        flag = "--style" if styles else "--style_seed"
        raise UserError(
            f"{backend.name} has no style input, so {flag} does not apply; 'adalin' models have one"
        )
    return [_read_style(backend, one) for one in styles] + [_drawn(backend, seed) for seed in seeds]


def shares(weights: Sequence[float] | None, count: int) -> list[float]:
    """One weight for each of `count` styles, equal by default, scaled to sum to 1."""
    try:
        values = np.ones(count) if weights is None else np.array(weights, float).ravel()
    except ValueError as error:
        raise UserError(f"--style_weights must be numbers, not {weights}") from error
    if len(values) != count:
        raise UserError(f"--style_weights needs one number for each style: {count}, not {len(values)}")
    if count and not (np.isfinite(values).all() and values.min() >= 0 and values.sum() > 0):
        raise UserError(f"--style_weights must be 0 or more, and not all 0: {values.tolist()}")
    return (values / values.sum()).tolist()


def code_of(backend: Backend, style: np.ndarray, direction: str) -> np.ndarray:
    return style if style.ndim == 1 else backend.encode_style(style, direction)


def refuse_overwriting(style: Styles, outputs: Iterable[Path]) -> None:
    paths = {identity(existing(one)) for one in _listed(style) if isinstance(one, str | os.PathLike)}
    for output in outputs if paths else ():
        if identity(output) in paths:
            raise UserError(f"the output {output} is a style picture, which is never overwritten")


def whole_number(value: Any, flag: str, least: int = 0, most: float = math.inf) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise UserError(f"{flag} must be a whole number, {limits}, not {value!r}")
    return int(value)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | range) else [value]


def _is_code(style: Any) -> bool:
    return not isinstance(style, str | os.PathLike | Image.Image) and np.ndim(style) == 1


def _read_style(backend: Backend, style: Any) -> np.ndarray:
    if not _is_code(style):
        if not (backend.encodes_styles or backend.needs_style_pictures):
            raise UserError(f"{backend.name} has no style encoder, so it takes --style_seed but no picture")
        return to_depth(as_picture(style).frames[0].rgb, np.uint8)
    code = np.asarray(style, np.float32)
    if len(code) != backend.style_size or not np.isfinite(code).all():
        raise UserError(f"a style code of {backend.name} is {backend.style_size} finite numbers, not {code}")
    return code


def _drawn(backend: Backend, seed: Any) -> np.ndarray:
    # NumPy freezes the legacy generator's numbers, so a seed means one style in every release.
    random = np.random.RandomState(whole_number(seed, "--style_seed", 0, 2**32 - 1))
    return random.standard_normal(backend.style_size).astype(np.float32)
