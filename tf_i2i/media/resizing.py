"""Antialiased resizing, the same for training, translating and scoring."""

import numpy as np
from PIL import Image


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bicubic resize of uint8, uint16 or float32 [H, W, C] to (height, width), in the same dtype.

    Floats are neither rounded nor clipped, so sharp edges overshoot their range a little.
    """
    height, width = int(size[0]), int(size[1])
    if pixels.shape[:2] == (height, width):
        return pixels
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return np.array(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))
    # Pillow holds more than 8 bits in single-channel pictures only.
    resized = np.empty((height, width, pixels.shape[2]), pixels.dtype)
    for channel in range(pixels.shape[2]):
        plane = Image.fromarray(pixels[..., channel].astype(np.float32))
        values = np.array(plane.resize((width, height), Image.Resampling.BICUBIC))
        if pixels.dtype.kind == "u":
            np.rint(values, out=values).clip(0, np.iinfo(pixels.dtype).max, out=values)
        resized[..., channel] = values
    return resized


def fit_long_side(size: tuple[int, int], limit: int) -> tuple[int, int]:
    """(height, width) shrunk so that neither exceeds `limit`. Never enlarges; 0 means no limit."""
    height, width = size
    if limit == 0 or max(size) <= limit:
        return height, width
    scale = limit / max(size)
    return max(1, round(height * scale)), max(1, round(width * scale))
