import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tf_i2i.media import fit_long_side, resize

sizes = st.tuples(st.integers(1, 40), st.integers(1, 40))


def bicubic_weights(old, new):
    """[new, old]: Keys' kernel with a = -0.5, widened when shrinking."""
    distance = np.abs(np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * old / new) / max(1, old / new)
    near, far = np.polyval([1.5, -2.5, 0, 1], distance), np.polyval([-0.5, 2.5, -4, 2], distance)
    weights = np.where(distance < 1, near, np.where(distance < 2, far, 0))
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("dtype", "white", "atol"), [("uint8", 255, 1.2), ("uint16", 65535, 0.6), ("f4", 1, 1e-5)]
)
@given(sizes, sizes)
def test_resize_is_antialiased_bicubic(dtype, white, atol, old, new):
    pixels = (np.random.default_rng(0).uniform(0.25, 0.75, (*old, 3)) * white).astype(dtype)
    rows, columns = map(bicubic_weights, old, new, strict=True)
    resized = resize(pixels, new)
    assert resized.dtype == dtype
    assert_allclose(resized, np.einsum("ah,hwc,bw->abc", rows, pixels, columns, optimize=True), atol=atol)


def test_overshoot_does_not_wrap_around():
    edge = np.repeat(np.uint16([0, 0, 65535, 65535]), 3).reshape(1, 4, 3)
    assert np.all(np.diff(resize(edge, (1, 16))[0, :, 0].astype(int)) >= 0)


@pytest.mark.parametrize(
    ("size", "limit", "expected"),
    [((300, 400), 100, (75, 100)), ((30, 40), 100, (30, 40)), ((1, 900), 9, (1, 9)), ((5, 7), 0, (5, 7))],
)
def test_fit_long_side(size, limit, expected):
    assert fit_long_side(size, limit) == expected
