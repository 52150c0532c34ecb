import numpy as np
from skimage import data

from benchmarks.baselines import match_colours


def test_the_result_has_the_targets_mean_and_covariance():
    source = np.random.default_rng(0).integers(0, 128, (64, 64, 3), np.uint8).cumsum(-1, np.uint8)
    target = data.coffee()[::8, ::8] // 3 + 80
    matched = match_colours(source, target)
    assert matched.shape == source.shape and matched.dtype == np.uint8
    got, wanted = matched.reshape(-1, 3), target.reshape(-1, 3)
    np.testing.assert_allclose(got.mean(axis=0), wanted.mean(axis=0), atol=0.1)
    np.testing.assert_allclose(np.cov(got.T), np.cov(wanted.T), atol=1)


def test_a_picture_matched_to_itself_is_unchanged_even_when_grey():
    for picture in (data.astronaut()[::8, ::8], np.dstack([data.camera()[::8, ::8]] * 3)):
        np.testing.assert_array_equal(match_colours(picture, picture), picture)


def test_a_flat_picture_takes_the_targets_mean():
    target = data.coffee()[::8, ::8]
    matched = match_colours(np.full((4, 4, 3), 9, np.uint8), target)
    assert (matched == target.mean(axis=(0, 1)).round()).all()
