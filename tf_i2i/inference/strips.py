"""The stored maps that take little arithmetic. Threads share a band of one in strips of whole rows."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from tf_i2i.inference.backend import is_blank
from tf_i2i.inference.crew import Crew
from tf_i2i.inference.maps import Map, Stored, as_slice
from tf_i2i.media.colour import from_signed, to_signed
from tf_i2i.numeric.cutting import Size
from tf_i2i.numeric.loops.channels import interpolate

FEWEST_SHARED, STRIP_VALUES = 1 << 17, 1 << 19
NARROW = 16
"""A pixel of fewer channels takes no less time."""


class Strips(Stored):
    @abstractmethod
    def compute(self, rows: range, out: np.ndarray) -> None: ...

    def fill(self, rows: range, band: np.ndarray, crew: Crew) -> None:
        values = len(rows) * self.size[1] * max(self.channels, NARROW)
        strips = crew.size * math.ceil(values / STRIP_VALUES / crew.size) if values > FEWEST_SHARED else 1
        height = math.ceil(len(rows) / strips)
        crew.map(
            lambda top: self.compute(rows[top : top + height], band[top : top + height]),
            range(0, len(rows), height),
        )


class Pixels(Strips):
    """A uint8 or uint16 picture, as values in [-1, 1]."""

    def __init__(self, pixels: np.ndarray) -> None:
        super().__init__((), (pixels.shape[0], pixels.shape[1]), 3)
        self.pixels, self.of_blank_picture = pixels, is_blank(pixels)

    def compute(self, rows: range, out: np.ndarray) -> None:
        out[...] = to_signed(self.pixels[as_slice(rows)])


class Output(Strips):
    """Writes its source into `pixels`, without the padding."""

    def __init__(self, source: Map, pixels: np.ndarray) -> None:
        super().__init__([source], (pixels.shape[0], pixels.shape[1]), 3)
        self.pixels = pixels

    def compute(self, rows: range, out: np.ndarray) -> None:
        self.pixels[as_slice(rows)] = from_signed(
            self.sources[0].read(rows)[:, : self.size[1]], self.pixels.dtype
        )


class Pointwise(Strips):
    """`function(*pieces, out=out)` of equally large maps."""

    def __init__(self, function: Callable[..., object], sources: Sequence[Map], channels: int) -> None:
        super().__init__(sources, sources[0].size, channels)
        self.function = function

    def compute(self, rows: range, out: np.ndarray) -> None:
        self.function(*(source.read(rows) for source in self.sources), out=out)


class Held(Strips):
    """The values of a map, so that its readers need not go back to what it was made of."""

    def __init__(self, source: Map) -> None:
        super().__init__([source], source.size, source.channels)

    def compute(self, rows: range, out: np.ndarray) -> None:
        self.sources[0].read(rows, out)


class Resized(Strips):
    """Bilinear resizing with half-pixel centres, at the float32 positions that TensorFlow samples."""

    def __init__(self, source: Map, size: Size) -> None:
        super().__init__([source], size, source.channels)
        self.down, self.across = map(_neighbours, source.size, size, strict=True)

    def reach(self, rows: range) -> range:
        lower, upper, _ = self.down
        if rows.start == len(lower):  # It is done, and needs no row any more.
            return range(self.sources[0].size[0], 0)
        return range(lower[rows.start], upper[max(rows.stop - 1, rows.start)] + 1)

    def compute(self, rows: range, out: np.ndarray) -> None:
        reach, (tops, bottoms, shares) = self.reach(rows), (table[as_slice(rows)] for table in self.down)
        piece = self.sources[0].read(reach)
        interpolate(piece, tops - reach.start, bottoms - reach.start, shares, *self.across, out)


@lru_cache(64)
def _neighbours(before: int, after: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two old lines around each new one, and the share of the second."""
    positions = (np.arange(after, dtype=np.float32) + 0.5) * (np.float32(before) / after) - 0.5
    lower, upper = np.clip([np.floor(positions), np.ceil(positions)], 0, before - 1).astype(np.int32)
    return lower, upper, positions - np.floor(positions)
