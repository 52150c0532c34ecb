"""Feature maps that are computed a band of rows at a time: float32 [height, width, channels], in NumPy.

Only a `Stored` map holds values. The others are terms, which are applied while a piece is being read.
"""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import accumulate

import numpy as np

from tf_i2i.inference.backend import Moments
from tf_i2i.inference.crew import Crew
from tf_i2i.numeric.cutting import Size
from tf_i2i.numeric.loops.channels import power_sums
from tf_i2i.numeric.loops.reading import read
from tf_i2i.numeric.pixels import numbers
from tf_i2i.numeric.terms import Packed, Term, packed

WORK_OF_A_VALUE = 500
"""Writing, measuring and reading a value takes about as long as this many multiplications."""
ROUNDING = 1e-9
"""A variance below this share of the largest squared mean can come from float32 convolutions alone."""


class Map:
    """Not an `ABC`, whose slow `isinstance` would cost a small picture 1% of its time."""

    def __init__(self, sources: Sequence[Map], size: Size, channels: int) -> None:
        self.sources, self.size, self.channels = tuple(sources), size, channels
        self.stride: float = sources[0].stride if sources else 1
        """The picture's pixels for each of this map's, as far as convolutions have changed it."""
        self.of_blank_picture: bool = bool(sources) and sources[0].of_blank_picture

    @abstractmethod
    def terms(self) -> list[Term]:
        """They are known once the norms before it have settled."""

    @cached_property
    def packed(self) -> Packed:
        return packed(self.terms())

    def read(self, rows: range, out: np.ndarray | None = None) -> np.ndarray:
        if rows.stop > self.size[0]:
            raise IndexError(f"a map of {self.size[0]} rows has no row {rows[-1]}")
        out = np.empty((len(rows), self.size[1], self.channels), np.float32) if out is None else out
        read(*self.packed, numbers(self.size[0])[as_slice(rows)], numbers(self.size[1]), out)
        return out

    def reach(self, rows: range) -> range:
        """The rows of the sources on which these depend. It may pass their edges."""
        return rows


class Stored(Map):
    """A map that is computed from the top down, and holds the bands that are still needed."""

    products = 0.0
    """Multiplications for each value."""

    def __init__(self, sources: Sequence[Map], size: Size, channels: int) -> None:
        super().__init__(sources, size, channels)
        self.count, self.tile = math.prod(size) * channels, (1, size[1])
        self.addresses = np.zeros(size[0], np.intp)
        self.table = self.addresses.ctypes.data
        self.bands: deque[tuple[range, np.ndarray]] = deque()
        self.bottom = 0
        """Where the next band starts."""
        self.sums: np.ndarray | None = None
        """The `power_sums` so far, while a norm waits for them."""

    @property
    def work(self) -> float:
        """The time that the whole map takes, counted in a convolution's multiplications."""
        return self.count * (self.products + WORK_OF_A_VALUE)

    @abstractmethod
    def fill(self, rows: range, band: np.ndarray, crew: Crew) -> np.ndarray | None:
        """Returns the band's `power_sums`, if it finds them on the way."""

    def extend(self, bottom: int, crew: Crew) -> None:
        rows = range(self.bottom, bottom)
        band = np.empty((len(rows), self.size[1], self.channels), np.float32)
        sums = self.fill(rows, band, crew)
        if self.sums is not None:
            self.sums += power_sums(band) if sums is None else sums
        start = band.ctypes.data
        self.addresses[as_slice(rows)] = np.arange(start, start + band.nbytes, band.nbytes // len(rows))
        self.bands.append((rows, band))
        self.bottom = bottom

    def read(self, rows: range, out: np.ndarray | None = None) -> np.ndarray:
        """Without `out`, rows that lie in one band are not copied, and must not be changed."""
        for held, band in self.bands if out is None else ():
            if held.start <= rows.start and rows.stop <= held.stop:
                return band[as_slice(rows, held.start)]
        return super().read(rows, out)

    def release(self, top: int) -> None:
        """Lets go of the bands that lie wholly above row `top`."""
        while self.bands and self.bands[0][0].stop <= top:
            self.addresses[as_slice(self.bands.popleft()[0])] = 0

    def terms(self) -> list[Term]:
        return [Term(self.table, self.size[1], *_unscaled(self.channels))]


class Normalized(Map):
    """A norm layer. It can be read once `settle` has had the sums of its whole source."""

    def __init__(self, source: Stored, coefficients: Callable[..., Moments]) -> None:
        super().__init__([source], source.size, source.channels)
        self.source, self.coefficients = source, coefficients

    def settle(self, sums: np.ndarray) -> None:
        mean, square = sums / math.prod(self.size)
        variance = np.maximum(square - mean * mean, 0)
        self.scale, self.offset = self.coefficients(mean, variance)
        # Where a processor rounds some pixels differently, three norms would blow that up to a pattern.
        if self.of_blank_picture and variance.max() <= ROUNDING * square.max():
            self.offset = self.offset + mean.astype(np.float32) * self.scale  # It must cancel exactly.
            self.scale = np.zeros_like(self.scale)

    def terms(self) -> list[Term]:
        return [Term(self.source.table, self.size[1], self.scale, self.offset)]


class Rectified(Map):
    """A ReLU whose negative side has `slope`."""

    def __init__(self, source: Map, slope: float) -> None:
        super().__init__([source], source.size, source.channels)
        self.slope = slope

    def terms(self) -> list[Term]:
        return [
            term._replace(slope=term.slope * self.slope) if term.slope > 0 else term
            for term in self.sources[0].terms()
        ]


class Joined(Map):
    """The channels of equally large maps, one after another."""

    def __init__(self, sources: Sequence[Map]) -> None:
        super().__init__(sources, _shared_size(sources), sum(source.channels for source in sources))

    def terms(self) -> list[Term]:
        firsts = accumulate((source.channels for source in self.sources), initial=0)
        return [
            term._replace(first=first + term.first)
            for source, first in zip(self.sources, firsts, strict=False)
            for term in source.terms()
        ]


class Sum(Map):
    """Of maps with the same size and channels. No other terms can be made of it."""

    def __init__(self, sources: Sequence[Map]) -> None:
        super().__init__(sources, _shared_size(sources), sources[0].channels)

    def terms(self) -> list[Term]:
        first, *others = (source.terms() for source in self.sources)
        return [*first, *(term._replace(adds=True) for terms in others for term in terms)]


def _shared_size(maps: Sequence[Map]) -> Size:
    if len(sizes := {map_.size for map_ in maps}) > 1:
        raise ValueError(f"maps of the sizes {sorted(sizes)} cannot be combined")
    return sizes.pop()


@cache
def _unscaled(channels: int) -> tuple[np.ndarray, np.ndarray]:
    return np.ones(channels, np.float32), np.zeros(channels, np.float32)


def overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def as_slice(span: range, origin: int = 0) -> slice:
    return slice(span.start - origin, span.stop - origin)
