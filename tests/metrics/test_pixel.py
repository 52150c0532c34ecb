import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from tf_i2i.errors import UserError
from tf_i2i.metrics import psnr, ssim, tiles


def ssim_by_definition(first, second):
    line = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    window = np.outer(line, line) / line.sum() ** 2

    def blur(values):
        return (sliding_window_view(values, (11, 11), axis=(0, 1)) * window).sum(axis=(-2, -1))

    x, y = first / 255, second / 255
    means, squares = blur(x) * blur(y), blur(x) ** 2 + blur(y) ** 2
    luminance = (2 * means + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (blur(x * y) - means) + 0.03**2) / (blur(x * x + y * y) - squares + 0.03**2)
    return (luminance * structure).mean()


@given(st.integers(11, 45), st.integers(11, 45), st.sampled_from([7, 16, 256]))
def test_scores_equal_their_definitions_whatever_the_tiles(height, width, tile_side):
    random = np.random.default_rng(height)
    first = random.integers(0, 256, (height, width, 3), np.uint8)
    second = first // 2 + random.integers(0, 128, first.shape, np.uint8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "TILE_SIDE", tile_side)
        assert ssim(first, second) == pytest.approx(ssim_by_definition(first, second))
        assert psnr(first, second) == pytest.approx(
            -10 * np.log10(np.mean((first / 255 - second / 255) ** 2))
        )


def test_equal_pictures_have_finite_scores():
    picture = np.full((11, 11, 3), 200, np.uint8)
    assert (ssim(picture, picture), psnr(picture, picture)) == (1, 100)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (np.zeros((10, 30, 3), np.uint8), np.zeros((10, 30, 3), np.uint8), "at least 11x11 px.* 30x10"),
        (np.zeros((12, 30, 3), np.uint8), np.zeros((30, 12, 3), np.uint8), "30x12 and 12x30"),
        (np.zeros((12, 12, 3)), np.zeros((12, 12, 3)), "not float64"),
    ],
)
def test_unfit_pictures_are_refused(first, second, message):
    with pytest.raises(UserError, match=message):
        ssim(first, second)
