"""From a decoded picture to a training example."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tf_i2i import media
from tf_i2i.config.common import FolderData
from tf_i2i.media.colour import to_signed


class Sampler(Protocol):
    @property
    def side(self) -> int:
        """A picture may be decoded smaller than it is, if its short side stays at least this."""

    def prepare(self, pixels: np.ndarray) -> np.ndarray:
        """The part that is the same at every step, and may be cached: uint8 [H, W, 3] to the same."""

    def sample(self, prepared: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A float32 example in [-1, 1]. Its shape is the same throughout a stage and a domain."""


@dataclass(frozen=True)
class Augmentation:
    """CycleGAN's: resize, crop, flip. An example is [crop_size, crop_size, 3]."""

    data: FolderData

    @property
    def side(self) -> int:
        return self.data.load_size

    def prepare(self, pixels: np.ndarray) -> np.ndarray:
        shape = np.array(pixels.shape[:2]) if self.data.keep_shape else np.ones(2)
        # A thin strip is squeezed: at its own shape it could be millions of pixels long.
        height, width = np.round(self.side * np.minimum(shape / shape.min(), 8)).astype(int).tolist()
        return media.resize(pixels, (height, width))

    def sample(self, prepared: np.ndarray, random: np.random.Generator) -> np.ndarray:
        size = self.data.crop_size
        top, left = (random.integers(side - size + 1) for side in prepared.shape[:2])
        crop = prepared[top : top + size, left : left + size]
        return to_signed(crop[:, ::-1] if self.data.flip and random.random() < 0.5 else crop)


@dataclass(frozen=True)
class Crops:
    """A picture at one scale: whole as [1, H, W, 3] if `count` is 0, or else [count, h, w, 3]."""

    side: int
    count: int
    crop_size: int
    smallest_side: int

    def prepare(self, pixels: np.ndarray) -> np.ndarray:
        shape = np.array(pixels.shape[:2])
        height, width = np.maximum(np.round(shape * self.side / shape.max()), self.smallest_side)
        return media.resize(pixels, (int(height), int(width)))

    def sample(self, prepared: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if not self.count:
            return to_signed(prepared[None])
        # One crop from each cell of a grid, so that together they have about the picture's statistics.
        across = math.ceil(math.sqrt(self.count))
        cells = np.divmod(random.permutation(across**2)[: self.count], across)
        places = (np.array(cells) + random.random((2, self.count))) / across
        rows, columns = map(self._windows, prepared.shape[:2], places, strict=True)
        return to_signed(np.stack([prepared[window] for window in zip(rows, columns, strict=True)]))

    def _windows(self, side: int, places: np.ndarray) -> list[slice]:
        size = min(self.crop_size, side)
        margin = size // 4  # Crops that would overhang are moved in, or the borders would seldom be seen.
        starts = (places * (side - size + 1 + 2 * margin)).astype(int) - margin
        return [slice(start, start + size) for start in starts.clip(0, side - size)]
