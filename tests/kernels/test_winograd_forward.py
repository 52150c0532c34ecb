import numpy as np
import pytest
import tensorflow as tf
from scipy.signal import correlate

from tf_i2i import kernels
from tf_i2i.kernels import Geometry, pixels, winograd, winograd_forward


@pytest.mark.parametrize(
    ("shape", "size", "reflect"),
    [((13, 18), 3, True), ((8, 4), 3, False), ((2, 7), 3, True), ((9, 11), 4, False)],
)
def test_windows_and_lists_match_scipy(shape, size, reflect):
    random = np.random.default_rng(0)
    images, kernel = (random.normal(size=s).astype("f") for s in ((*shape, 5), (size, size, 5, 7)))
    padded = np.pad(images, [(1, 1), (1, 1), (0, 0)], "reflect" if reflect else "constant")
    expected = np.concatenate([correlate(padded, kernel[..., k], "valid", "direct") for k in range(7)], -1)

    grid = Geometry(1, 1, reflect).padded(pixels.numbers(1, *shape))
    tiles, order = winograd.tiling(pixels.numbers(*grid.shape), size)
    spectrum = winograd_forward.spectrum_rows(tf.constant(kernel))

    def both(images, padded):
        listed = winograd_forward.correlate_listed(padded, tiles.T.reshape(6, 6, -1), size, spectrum)
        return winograd_forward.correlate(images, grid, size, spectrum), pixels.take(listed, order)

    for outputs in kernels.compiled(both, xla=True)(images[None], padded):
        np.testing.assert_allclose(outputs[0], expected, atol=5e-5 * np.abs(expected).max())
