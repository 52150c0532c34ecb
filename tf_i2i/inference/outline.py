"""What a generator computes, as a list of steps that can be followed, and stored, without TensorFlow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Step:
    operation: str | Callable[..., np.ndarray]
    """A name that `Mapper` knows, or else a pointwise function, which cannot be stored."""
    inputs: list[int]
    """0 is the picture, 1 the style code, and from 2 on come the results of the steps."""
    channels: int
    weights: list[int] = field(default_factory=list)
    """Places among the generator's weights."""
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outline:
    steps: list[Step]
    size_multiple: int
    smallest_side: int


def padded(pixels: np.ndarray, size_multiple: int, smallest_side: int) -> np.ndarray:
    """Mirrored at the bottom and right, as `AnySize` does it."""
    least = np.maximum(pixels.shape[:2], smallest_side)
    below, right = least + -least % size_multiple - pixels.shape[:2]
    return np.pad(pixels, [(0, below), (0, right), (0, 0)], "reflect") if below or right else pixels
