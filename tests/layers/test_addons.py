"""The expected values are what tensorflow-addons 0.23.0 gave under TensorFlow 2.15.1."""

import keras
import numpy as np
import pytest

from tf_i2i.layers import InstanceNormalization, SpectralNormalization

SQUARES = np.arange(24, dtype="float32") ** 2
# The second channel is faint, so that epsilon matters.
IMAGES = np.sin(SQUARES).reshape(2, 2, 3, 2) * np.float32([1, 0.05])

# fmt: off
INSTANCE = [
    0.753969, -0.190929, -1.075898, 0.032251, 0.05785, 0.315269, -1.644045, 0.742236,
    2.978493, 0.57389, -0.470369, -0.272717, -0.404683, 0.568983, 2.842707, 0.742228,
    -1.55828, 0.26511, -0.20729, 0.10358, -1.22166, -0.236518, 1.149206, -0.243383,
]
SPECTRAL = {
    1: [-0.7552, -0.806443, -0.285796, 0.372106, 0.58634, 0.799382,
        0.012075, 0.480651, 0.815138, 0.216066, -0.093788, -0.411791],
    3: [-0.487022, -0.490838, -0.102099, 0.286778, 0.46519, 0.642783,
        0.039647, 0.392643, 0.653599, 0.17967, -0.00166, -0.188584],
}
# fmt: on
VECTOR = {1: [-0.352162, -0.396629, 0.847743], 3: [-0.683978, -0.687664, 0.243498]}


def test_instance_normalization_with_their_epsilon():
    layer = InstanceNormalization(epsilon=1e-3)
    layer.build(IMAGES.shape)
    layer.set_weights([np.array([1.5, -0.5]), np.array([0.1, 0.2])])
    np.testing.assert_allclose(np.ravel(layer(IMAGES)), INSTANCE, atol=3e-6)


@pytest.mark.parametrize("power_iterations", SPECTRAL)
def test_spectral_normalization_in_training(power_iterations):
    layer = SpectralNormalization(keras.layers.Conv2D(3, 2), power_iterations)
    layer.build(IMAGES.shape)
    layer.layer.set_weights([np.cos(SQUARES).reshape(2, 2, 2, 3), np.array([0.1, 0.2, 0.3])])
    layer.vector.assign([[0.5, -1, 2]])
    np.testing.assert_allclose(np.ravel(layer(IMAGES, training=True)), SPECTRAL[power_iterations], atol=3e-6)
    np.testing.assert_allclose(layer.vector[0], VECTOR[power_iterations], atol=3e-6)
