"""The compiled convolution on NumPy arrays, for weights that never change."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tf_i2i.numeric.cutting import Size, cut
from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.loops.convolution import OUTPUTS_BY_SPECTRUM, SPECTRUM, convolution
from tf_i2i.numeric.loops.direct import FILTERS, PIXELS, direct_convolution
from tf_i2i.numeric.loops.machine import NOTHING, machine_code, records, run
from tf_i2i.numeric.loops.packing import pitch
from tf_i2i.numeric.loops.products import new_stack
from tf_i2i.numeric.loops.tiles import frequencies_of, vectors_of
from tf_i2i.numeric.loops.windows import convolve_windows
from tf_i2i.numeric.terms import Packed
from tf_i2i.numeric.tiling import Tiling, channel_counts, full_sides, phased, window_tiling

type Together = Callable[[Callable[[], object], int], object]
"""Calls a function on up to so many threads at once."""
SMALL_KERNEL = 27
"""Weights for each filter, as a 3×3 kernel has on a picture."""


class Source(NamedTuple):
    """The inputs of a band: terms, and the numbers of their rows and columns, with the padding."""

    terms: Packed
    rows: np.ndarray
    columns: np.ndarray


class _Program(NamedTuple):
    tile: Size
    code: int
    arrays: list[np.ndarray]
    """The records hold only their addresses."""
    records: np.ndarray
    places: tuple[int, int]
    """Of a window and its outputs, among the records."""
    bias: np.ndarray


class FrozenConvolution:
    """Keeps the kernel's spectrum, which takes as long to find as a small picture does to convolve."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, geometry: Geometry) -> None:
        self.kernel, self.bias = kernel, np.array(bias, np.float32)
        self.geometry, (self.channels, self.filters) = geometry, channel_counts(geometry, kernel.shape)
        if kernel.shape[0] != kernel.shape[1] or bias.shape != (self.filters,):
            raise ValueError(f"a kernel of {kernel.shape} and a bias of {bias.shape} make no layer")
        self.spectra: dict[tuple[int, ...], np.ndarray] = {}
        self.latest: _Program | None = None

    def tile(self, size: Size, longest: float, threads: int) -> Size:
        """How many outputs to take at once from a map of that size."""
        sides = full_sides(self.geometry, len(self.kernel))
        return cut(size, sides, min(self.channels, self.filters), longest, threads)

    def __call__(self, source: Source, band: np.ndarray, tile: Size, together: Together) -> np.ndarray:
        """Fills [H, W, K] in tiles of that size, and returns its `power_sums`."""
        down, across = -(-band.shape[0] // tile[0]), -(-band.shape[1] // tile[1])
        sums, taken = np.zeros((down, across, 2, self.filters)), np.zeros(1, np.intp)
        program = self.latest
        if program is None or program.tile != tile:
            program = self.latest = (self._direct if self._suits_direct(tile) else self._by_tiles)(tile)
        inputs = *source.terms, source.rows, source.columns, self.geometry.step
        layer = program.code, program.records, program.places, program.bias
        together(lambda: convolve_windows(*layer, *inputs, band, sums, taken), down * across)
        return sums.sum((0, 1))

    def _suits_direct(self, tile: Size) -> bool:
        plain = self.geometry.step == self.geometry.dilation == 1
        small = len(self.kernel) == 1 or self.kernel[..., 0].size <= SMALL_KERNEL
        return plain and small and self.filters % FILTERS == 0 and tile[1] >= PIXELS

    def _direct(self, tile: Size) -> _Program:
        window = [self.geometry.window_side(side, len(self.kernel)) for side in tile]
        kernel = np.ascontiguousarray(self.kernel, np.float32)
        arrays = [_shape(*window, self.channels), _shape(*tile, self.filters), kernel]
        code = machine_code(direct_convolution).address
        return _Program(tile, code, arrays, records(*arrays), (0, 1), self.bias)

    def _by_tiles(self, tile: Size) -> _Program:
        plan = window_tiling(self.geometry, tile, self.kernel.shape)
        # The bias goes in where the loops can take it.
        early, late = (self.bias, np.zeros_like(self.bias)) if plan.finishes else (NOTHING, self.bias)
        images, outputs = _shape(*plan.read), _shape(*plan.written)
        arrays = _with_tables(OUTPUTS_BY_SPECTRUM, plan, images, self._spectrum(plan), early, outputs)
        return _Program(tile, machine_code(convolution).address, arrays, records(*arrays), (6, 9), late)

    def _spectrum(self, plan: Tiling) -> np.ndarray:
        if (form := plan.taps.shape) not in self.spectra:
            groups = plan.places.shape[1]
            vectors = vectors_of(groups * pitch(groups, self.filters))
            spectrum = new_stack(frequencies_of(plan.tiles), vectors, len(plan.kernel_rows))
            kernel = np.ascontiguousarray(phased(self.kernel, self.geometry, np.einsum), np.float32)
            run(convolution, *_with_tables(SPECTRUM, plan, NOTHING, kernel, NOTHING, spectrum))
            self.spectra[form] = spectrum
        return self.spectra[form]


def _shape(*sides: int) -> np.ndarray:
    return np.broadcast_to(np.float32(0), sides)


def _with_tables(wanted: int, plan: Tiling, *floats: np.ndarray) -> list[np.ndarray]:
    tables = plan.tiles, plan.places, plan.kernel_rows
    return [np.array(wanted, np.int32), *tables, NOTHING, np.ones(1, np.float32), *floats]
