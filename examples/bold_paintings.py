"""Prepares the paintings that chinese_painting learned from: those with the boldest ink, on one paper.

    python examples/bold_paintings.py photo2chinese/trainB bold

Most scans show faint ink on browned silk, and a generator that learns from them all paints murky pictures.
"""

import sys
from pathlib import Path

import numpy as np

from tf_i2i import media

KEPT = 120
PAPER = np.array([232, 223, 203])


def ink_and_paper(pixels: np.ndarray) -> np.ndarray:
    """Their colours, from the middle of the picture, since a scroll's mounting fills the edges."""
    top, left = (side * 3 // 16 for side in pixels.shape[:2])
    return np.percentile(pixels[top:-top, left:-left], [5, 90], axis=(0, 1))


def prepare(source: str, destination: str) -> None:
    paintings = {path.stem: media.read_rgb(path) for path in media.list_pictures(source)}
    colours = {name: ink_and_paper(pixels) for name, pixels in paintings.items()}
    for name in sorted(colours, key=lambda name: np.diff(colours[name], axis=0).sum())[-KEPT:]:
        cleaned = paintings[name] * (PAPER / colours[name][1])
        media.write_rgb(Path(destination) / f"{name}.png", cleaned.clip(0, 255).round().astype(np.uint8))


if __name__ == "__main__":
    prepare(*sys.argv[1:])
