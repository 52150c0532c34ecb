"""Feature maps that are computed piece by piece: float32 [height, width, channels], in NumPy.

Only a `Tiled` map holds values. The others are applied while a piece is being read, when it is in
the processor's cache anyway.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from tf_i2i.inference.backend import Moments, is_blank
from tf_i2i.numeric.loops.channels import interpolate, rescale

Size = tuple[int, int]
Place = tuple[int, int]
"""A tile's row and column in its grid."""
Cut = Callable[..., Size]
"""From a map's size, the values that one of its pixels touches, and its stride, to the size of its tiles."""
WORK_OF_A_VALUE = 500
"""Writing, measuring and reading a value takes about as long as this many multiplications."""
ROUNDING = 1e-9
"""A variance below this share of the largest squared mean can come from float32 convolutions alone."""


class Map(ABC):
    def __init__(self, sources: Sequence[Map], size: Size, channels: int) -> None:
        self.sources, self.size, self.channels = tuple(sources), size, channels
        self.stride: float = sources[0].stride if sources else 1
        """The picture's pixels for each of this map's, as far as convolutions have changed it."""
        self.of_blank_picture: bool = bool(sources) and sources[0].of_blank_picture

    @abstractmethod
    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        """Fills `out` with a rectangle that lies inside the map."""

    def blend(self, rows: range, columns: range, out: np.ndarray, slope: float, add: bool) -> None:
        """Like `read`, through a ReLU whose negative side has `slope`. It may add to `out`."""
        rescale(self.copy(rows, columns), *_unscaled(self.channels), slope, add, out)

    def copy(self, rows: range, columns: range) -> np.ndarray:
        out = np.empty((len(rows), len(columns), self.channels), np.float32)
        self.read(rows, columns, out)
        return out

    def reach(self, span: range, axis: int = 0) -> range:
        """The rows (or columns) of the sources on which these depend. It may pass their edges."""
        return span


class Pixels(Map):
    """A uint8 or uint16 picture, as values in [-1, 1]."""

    def __init__(self, pixels: np.ndarray) -> None:
        super().__init__((), (pixels.shape[0], pixels.shape[1]), 3)
        self.pixels, self.of_blank_picture = pixels, is_blank(pixels)

    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        out[...] = self.pixels[as_slice(rows), as_slice(columns)]
        out /= np.iinfo(self.pixels.dtype).max / 2
        out -= 1


class Pointwise(Map):
    """`function(*pieces, out=out)` of equally large maps."""

    def __init__(self, function: Callable[..., object], sources: Sequence[Map], channels: int) -> None:
        super().__init__(sources, sources[0].size, channels)
        self.function = function

    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        first, *others = self.sources
        if first.channels == self.channels:
            first.read(rows, columns, out)
        pieces = [source.copy(rows, columns) for source in others]
        self.function(out if first.channels == self.channels else first.copy(rows, columns), *pieces, out=out)


class Normalized(Map):
    """A norm layer. It can be read once `settle` has had the moments of its whole source."""

    def __init__(self, source: Tiled, coefficients: Callable[..., Moments]) -> None:
        super().__init__([source], source.size, source.channels)
        self.source, self.coefficients = source, coefficients

    def settle(self, mean: np.ndarray, variance: np.ndarray) -> None:
        self.scale, self.offset = self.coefficients(mean, variance)
        # Where a processor rounds some pixels differently, three norms would blow that up to a pattern.
        if self.of_blank_picture and variance.max() <= ROUNDING * np.square(mean).max():
            self.offset = self.offset + mean.astype(np.float32) * self.scale  # It must cancel exactly.
            self.scale = np.zeros_like(self.scale)

    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        self.blend(rows, columns, out, 1, False)

    def blend(self, rows: range, columns: range, out: np.ndarray, slope: float, add: bool) -> None:
        for piece, part in self.source.pieces(rows, columns):
            rescale(piece, self.scale, self.offset, slope, add, out[part])


class Rectified(Map):
    """A ReLU whose negative side has `slope`."""

    def __init__(self, source: Map, slope: float) -> None:
        super().__init__([source], source.size, source.channels)
        self.source, self.slope = source, slope

    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        self.source.blend(rows, columns, out, self.slope, False)

    def blend(self, rows: range, columns: range, out: np.ndarray, slope: float, add: bool) -> None:
        self.source.blend(rows, columns, out, self.slope * (slope if self.slope > 0 else 1), add)


class Sum(Map):
    """Of two maps with the same size and channels."""

    def __init__(self, sources: Sequence[Map]) -> None:
        super().__init__(sources, sources[0].size, sources[0].channels)

    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        for index, source in enumerate(self.sources):
            source.blend(rows, columns, out, 1, index > 0)


class Joined(Map):
    """The channels of equally large maps, one after another."""

    def __init__(self, sources: Sequence[Map]) -> None:
        super().__init__(sources, sources[0].size, sum(source.channels for source in sources))

    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        for source in self.sources:
            source.read(rows, columns, out[..., : source.channels])
            out = out[..., source.channels :]


class Tiled(Map):
    """A map that is computed in tiles of `tile_size`, and holds those that are still needed."""

    products = 0.0
    """Multiplications for each value."""

    def __init__(self, sources: Sequence[Map], size: Size, channels: int, tile_size: Size) -> None:
        super().__init__(sources, size, channels)
        self.tile_size = tile_size
        self.tiles: dict[Place, np.ndarray] = {}

    @property
    def count(self) -> int:
        return self.size[0] * self.size[1] * self.channels

    @property
    def work(self) -> float:
        """The time that the whole map takes, counted in a convolution's multiplications."""
        return self.count * (self.products + WORK_OF_A_VALUE)

    @abstractmethod
    def compute(self, rows: range, columns: range) -> np.ndarray:
        """The values of one tile."""

    def places(self, rows: range, columns: range | None = None) -> Iterator[Place]:
        """The tiles that a rectangle touches, by default across the whole width."""
        spans = rows, range(self.size[1]) if columns is None else columns
        down, across = (
            range(span.start // side, -(-span.stop // side))
            for span, side in zip(spans, self.tile_size, strict=True)
        )
        return product(down, across)

    def extent(self, place: Place) -> tuple[range, range]:
        rows, columns = (
            range(index * side, min((index + 1) * side, length))
            for index, side, length in zip(place, self.tile_size, self.size, strict=True)
        )
        return rows, columns

    def release(self, top: int) -> None:
        """Lets go of the tiles that lie wholly above row `top`."""
        for place in [place for place in self.tiles if (place[0] + 1) * self.tile_size[0] <= top]:
            del self.tiles[place]

    def read(self, rows: range, columns: range, out: np.ndarray) -> None:
        self.blend(rows, columns, out, 1, False)

    def blend(self, rows: range, columns: range, out: np.ndarray, slope: float, add: bool) -> None:
        for piece, part in self.pieces(rows, columns):
            rescale(piece, *_unscaled(self.channels), slope, add, out[part])

    def pieces(self, rows: range, columns: range) -> Iterator[tuple[np.ndarray, tuple[slice, slice]]]:
        """What each tile holds of a rectangle, and where in the rectangle that lies."""
        height, width = self.tile_size
        for row, column in self.places(rows, columns):
            top, left = row * height, column * width
            down = overlap(rows, range(top, top + height))
            across = overlap(columns, range(left, left + width))
            piece = self.tiles[row, column][as_slice(down, top), as_slice(across, left)]
            yield piece, (as_slice(down, rows.start), as_slice(across, columns.start))


class Held(Tiled):
    """The values of a pointwise map, so that its readers need not go back to what it was made of."""

    def __init__(self, source: Map, tile_size: Size) -> None:
        super().__init__([source], source.size, source.channels, tile_size)

    def compute(self, rows: range, columns: range) -> np.ndarray:
        return self.sources[0].copy(rows, columns)


class Resized(Tiled):
    """Bilinear resizing with half-pixel centres, at the float32 positions that TensorFlow samples."""

    def __init__(self, source: Map, size: Size, tile_size: Size) -> None:
        super().__init__([source], size, source.channels, tile_size)

    def reach(self, span: range, axis: int = 0) -> range:
        lower, upper, _ = self._neighbours([span.start, max(span.stop - 1, span.start)], axis)
        return range(lower[0], upper[1] + 1)

    def compute(self, rows: range, columns: range) -> np.ndarray:
        down, across = self.reach(rows, 0), self.reach(columns, 1)
        out = np.empty((len(rows), len(columns), self.channels), np.float32)
        tables = *self._neighbours(rows, 0, down.start), *self._neighbours(columns, 1, across.start)
        interpolate(self.sources[0].copy(down, across), *tables, out)
        return out

    def _neighbours(self, indices: Sequence[int], axis: int, origin: int = 0) -> tuple[np.ndarray, ...]:
        length = self.sources[0].size[axis]
        positions = (np.array(indices, np.float32) + 0.5) * (np.float32(length) / self.size[axis]) - 0.5
        lower = np.floor(positions)
        inside = (
            np.clip(index, 0, length - 1).astype(np.intp) - origin for index in (lower, np.ceil(positions))
        )
        return next(inside), next(inside), positions - lower


@cache
def _unscaled(channels: int) -> tuple[np.ndarray, np.ndarray]:
    return np.ones(channels, np.float32), np.zeros(channels, np.float32)


def overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def as_slice(span: range, origin: int = 0) -> slice:
    return slice(span.start - origin, span.stop - origin)
