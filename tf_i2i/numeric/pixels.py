"""Grids of pixel numbers, on which padding, tiling and resizing are planned in NumPy."""

import math
from typing import Literal

import numpy as np

Mode = Literal["constant", "reflect", "edge"]
ZERO = -1
"""In a grid, a pixel of zeros."""


def numbers(*shape: int) -> np.ndarray:
    return np.arange(math.prod(shape), dtype=np.int32).reshape(shape)


def pad(grid: np.ndarray, sides: list[tuple[int, int]], mode: Mode = "constant") -> np.ndarray:
    margins = [(0, 0), *sides]
    return np.pad(grid, margins, constant_values=ZERO) if mode == "constant" else np.pad(grid, margins, mode)
