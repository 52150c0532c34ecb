"""The compiled convolution on NumPy arrays, for weights that never change."""

import numpy as np

from tf_i2i.numeric.geometry import Geometry
from tf_i2i.numeric.loops.convolution import OUTPUTS_BY_SPECTRUM, SPECTRUM, convolution
from tf_i2i.numeric.loops.machine import NOTHING, run
from tf_i2i.numeric.loops.packing import pitch
from tf_i2i.numeric.loops.products import new_stack
from tf_i2i.numeric.loops.tiles import frequencies_of, vectors_of
from tf_i2i.numeric.tiling import Tiling, phased, tiling


class FrozenConvolution:
    """Keeps the kernel's spectrum, which takes as long to find as a small picture does to convolve."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, geometry: Geometry) -> None:
        self.kernel_shape, self.geometry = kernel.shape, geometry
        self.kernel, self.bias = (
            np.ascontiguousarray(values, np.float32) for values in (phased(kernel, geometry, np.einsum), bias)
        )
        if kernel.shape[0] != kernel.shape[1] or bias.shape != self.kernel.shape[-1:]:
            raise ValueError(f"a kernel of {kernel.shape} and a bias of {bias.shape} make no layer")
        self.spectra: dict[tuple[int, ...], np.ndarray] = {}

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """[N, H, W, C], on the calling thread."""
        plan = tiling(self.geometry, images.shape, self.kernel_shape)
        outputs, bias = np.empty(plan.written, np.float32), self.bias if plan.finishes else NOTHING
        images = np.ascontiguousarray(images, np.float32)
        _run(OUTPUTS_BY_SPECTRUM, plan, images, self._spectrum(plan), bias, outputs)
        if not plan.finishes:  # A row at a time, since NumPy is slow along so short an axis.
            rows = outputs.reshape(-1, outputs[0, 0].size)
            rows += np.tile(self.bias, outputs.shape[2])
        return outputs

    def _spectrum(self, plan: Tiling) -> np.ndarray:
        if (form := plan.taps.shape) not in self.spectra:
            groups = plan.places.shape[1]
            vectors = vectors_of(groups * pitch(groups, len(self.bias)))
            spectrum = new_stack(frequencies_of(plan.tiles), vectors, len(plan.kernel_rows))
            _run(SPECTRUM, plan, NOTHING, self.kernel, NOTHING, spectrum)
            self.spectra[form] = spectrum
        return self.spectra[form]


def _run(wanted: int, plan: Tiling, *floats: np.ndarray) -> None:
    tables = plan.tiles, plan.places, plan.kernel_rows
    run(convolution, np.array(wanted, np.int32), *tables, NOTHING, np.ones(1, np.float32), *floats)
