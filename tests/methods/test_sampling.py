import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_i2i.config.common import FolderData
from tf_i2i.methods.sampling import Augmentation, Crops

sides = st.integers(1, 90)


def coordinates(height, width):
    """Red is the row and green the column."""
    return np.stack([*np.indices((height, width)), np.full((height, width), 255)], -1).astype(np.uint8)


def as_bytes(example):
    return np.round((example + 1) * 127.5).astype(int)


@given(sides, sides, st.booleans())
def test_any_picture_gives_a_square_in_range(height, width, keep_shape):
    sampler = Augmentation(FolderData(load_size=20, crop_size=16, keep_shape=keep_shape))
    example = sampler.sample(sampler.prepare(coordinates(height, width)), np.random.default_rng(0))
    assert (example.shape, example.dtype, example.max()) == ((16, 16, 3), np.float32, 1)
    assert example.min() >= -1


@pytest.mark.parametrize(
    ("keep_shape", "size", "prepared"),
    [(False, (40, 80), (20, 20)), (True, (40, 80), (20, 40)), (True, (900, 1), (160, 20))],
)
def test_both_sides_or_the_short_one_are_resized(keep_shape, size, prepared):
    sampler = Augmentation(FolderData(load_size=20, crop_size=16, keep_shape=keep_shape))
    assert sampler.prepare(coordinates(*size)).shape == (*prepared, 3)


@pytest.mark.parametrize("flip", [True, False])
def test_crops_reach_every_position_and_are_mirrored_if_asked(flip):
    sampler, random = (
        Augmentation(FolderData(load_size=18, crop_size=16, flip=flip)),
        np.random.default_rng(0),
    )
    corners = {tuple(as_bytes(sampler.sample(coordinates(18, 18), random))[0, 0, :2]) for _ in range(300)}
    columns = (0, 1, 2, 15, 16, 17) if flip else (0, 1, 2)
    assert corners == {(row, column) for row in range(3) for column in columns}


def test_a_whole_picture_keeps_its_shape_but_not_below_the_smallest_side():
    sampler, random = Crops(side=30, count=0, crop_size=16, smallest_side=8), np.random.default_rng(0)
    assert sampler.sample(sampler.prepare(coordinates(40, 60)), random).shape == (1, 20, 30, 3)
    assert sampler.sample(sampler.prepare(coordinates(200, 4)), random).shape == (1, 30, 8, 3)


@given(sides, sides, st.integers(1, 4))
def test_crops_are_windows_of_the_picture(height, width, count):
    picture = coordinates(height, width)
    crops = as_bytes(Crops(90, count, 16, 1).sample(picture, np.random.default_rng(0)))
    assert crops.shape == (count, min(height, 16), min(width, 16), 3)
    for crop in crops:
        top, left, _ = crop[0, 0]
        np.testing.assert_array_equal(crop, picture[top : top + 16, left : left + 16])
