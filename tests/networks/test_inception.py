"""The reference values come from torchvision 0.29's Inception3 on the same weights, with SciPy's sqrtm."""

import numpy as np
import pytest
from skimage import data

from tf_i2i.metrics import inception_features, sifid

pytestmark = pytest.mark.usefixtures("hub_inception")


def test_pooled_features_equal_torchvisions():
    (features,) = inception_features([data.astronaut()])
    expected = [0.18744, 0.29884, 0.79840, 0.17175, 0.52804, 0.37416, 0.09035, 0.09121]
    np.testing.assert_allclose(features[::256], expected, atol=1e-4)
    assert features.sum() == pytest.approx(773.487, rel=1e-4)


def test_the_stem_gives_torchvisions_sifid():
    assert sifid(data.astronaut(), data.coffee()) == pytest.approx(1.654705, rel=1e-4)
