import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from tf_i2i.errors import UserError
from tf_i2i.metrics import inception_features, sifid, tiles
from tf_i2i.metrics.features import load_inception, patch_statistics

pytestmark = pytest.mark.usefixtures("hub_inception")


@given(st.integers(23, 60), st.integers(23, 60), st.integers(4, 13))
def test_tiles_give_the_whole_pictures_statistics(height, width, tile_side):
    picture = data.astronaut()[100 : 100 + height, 200 : 200 + width]
    stem = load_inception(None, stem_only=True)
    whole = stem(picture[None].astype(np.float32) / 127.5 - 1).reshape(-1, 64).astype(np.float64)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "TILE_SIDE", tile_side)
        mean, root = patch_statistics(stem, picture)
    np.testing.assert_allclose(mean, whole.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(root @ root.T, np.cov(whole.T), atol=1e-5)


def test_sifid_of_a_flat_picture_with_itself_is_zero():
    flat = np.full((23, 23, 3), 255, np.uint8)
    assert sifid(flat, flat) == pytest.approx(0, abs=1e-9)


def test_sifid_names_its_minimum_size():
    with pytest.raises(UserError, match="at least 23x23 px.* 40x22"):
        sifid(data.astronaut()[:22, :40], data.astronaut()[:40, :40])


def test_no_pictures_check_the_weights(tmp_path):
    assert inception_features([]).shape == (0, 2048)
    with pytest.raises(UserError, match="no weights file"):
        inception_features([], tmp_path / "inception.safetensors")
