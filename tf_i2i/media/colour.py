"""Bit depths, and the way from any colour space to sRGB."""

from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

PROFILE_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}

# Code points of ITU-T H.273, with which video, HEIF and AVIF name their colours.
PQ, HLG = 16, 18
WIDE_PRIMARIES = {
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3
}
SRGB_PRIMARIES = (0.640, 0.330, 0.300, 0.600, 0.150, 0.060)
D65 = (0.3127, 0.3290)
HDR_WHITE_NITS = 203  # ITU-R BT.2408
HIGHLIGHT_KNEE = 0.5


def to_depth(samples: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """uint8 or uint16 samples as either, or as floats in [0, 1]: scaled, and rounded to nearest."""
    target: np.dtype = np.dtype(dtype)
    if samples.dtype == target:
        return samples
    white = np.iinfo(samples.dtype).max
    levels = np.arange(white + 1) / white
    if target.kind == "u":
        levels = np.rint(levels * np.iinfo(target).max)
    return levels.astype(target)[samples]  # a table spares a float copy of the picture


def quantize(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Floats in [0, 1] as uint8 or uint16: the way back from `to_depth`."""
    target: np.dtype = np.dtype(dtype)
    scaled = np.clip(values, 0, 1)
    scaled *= np.iinfo(target).max
    return np.rint(scaled, out=scaled).astype(dtype)


def to_signed(samples: np.ndarray) -> np.ndarray:
    """uint8 or uint16 samples as float32 in [-1, 1], which is what networks take."""
    return samples.astype(np.float32) / (np.iinfo(samples.dtype).max / 2) - 1


def from_signed(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    return quantize(values * 0.5 + 0.5, dtype)


def stretch_to_uint16(samples: np.ndarray, white: float | None = None) -> np.ndarray:
    """Any numbers as uint16. Where they pass 0 or `white`, the range widens so that none is clipped."""
    if white is None:
        white = 1.0 if samples.dtype.kind in "fb" else min(np.iinfo(samples.dtype).max, 65535)
    if samples.dtype == np.uint16 and white == 65535:
        return samples
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=white, neginf=0)
    low, high = min(0.0, float(values.min())), max(white, float(values.max()))
    values -= low
    values *= 65535 / (high - low)
    return np.rint(values, out=values).astype(np.uint16)


def to_srgb(samples: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Grey, RGB or CMYK [H, W, 1|3|4] under an ICC `profile` as sRGB [H, W, 3] of the same depth."""
    channels = samples.shape[2]
    if profile and _changes_colours(profile, channels):
        return _transform(samples, profile)
    if channels == 4:
        white = np.iinfo(samples.dtype).max
        paper = (white - samples[..., 3]).astype(np.uint32)
        planes = [((white - samples[..., ink]) * paper + white // 2) // white for ink in range(3)]
        return np.stack(planes, axis=-1, dtype=samples.dtype, casting="unsafe")
    return np.repeat(samples, 3, axis=2) if channels == 1 else samples


@lru_cache(maxsize=16)
def profile_from_codes(primaries: int, transfer: int) -> bytes | None:
    """An ICC profile for wide-gamut or HDR code points; None where they mean sRGB, or nearly."""
    if primaries not in WIDE_PRIMARIES and transfer not in (PQ, HLG):
        return None
    import imagecodecs

    light = _linear_light(np.linspace(0, 1, 1024), transfer)
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=D65,
        primaries=WIDE_PRIMARIES.get(primaries, SRGB_PRIMARIES),
        transferfunction=np.rint(light * 65535).astype(np.uint16),
    )


def _linear_light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Light in [0, 1] for a signal in [0, 1]. HDR (ITU-R BT.2100) has its highlights rolled off."""
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    elif transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    else:
        return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    light, room = nits / HDR_WHITE_NITS, 1 - HIGHLIGHT_KNEE
    return np.where(light <= HIGHLIGHT_KNEE, light, 1 - room * np.exp((HIGHLIGHT_KNEE - light) / room))


@lru_cache(maxsize=16)
def _changes_colours(profile: bytes, channels: int) -> bool:
    """False for sRGB under any name, and for a broken or unfitting profile, which viewers ignore too."""
    if profile[16:20] != PROFILE_SPACES[channels]:
        return False
    grid = (np.indices((6,) * channels).reshape(channels, 1, -1).T * 51).astype(np.uint8)
    try:
        converted = _transform(grid, profile)
    except RuntimeError:
        return False
    return channels == 4 or bool(np.abs(converted.astype(int) - grid).max() > 1)


def _transform(samples: np.ndarray, profile: bytes) -> np.ndarray:
    import imagecodecs

    channels = samples.shape[2]
    # Little CMS speeds up 16 bits with a coarse table, which is many levels off near the gamut's edge.
    exact = samples.dtype == np.uint16 or channels == 1
    return imagecodecs.cms_transform(
        np.ascontiguousarray(samples[..., 0] if channels == 1 else samples),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=PROFILE_SPACES[channels].decode().strip().lower(),
        outcolorspace="rgb",
        planar=False,
        outplanar=False,
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE if exact else 0,
    )
