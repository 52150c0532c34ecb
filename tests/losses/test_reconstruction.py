import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_i2i.losses.reconstruction import cosine_distance, l1, mean_square, total_variation


@given(
    st.tuples(st.integers(1, 3), st.integers(2, 9), st.integers(2, 9)),
    st.sampled_from(["float32", "float16"]),
)
def test_each_loss_is_its_float32_definition(shape, dtype):
    pictures = np.random.default_rng(0).uniform(-1, 1, (2, *shape, 3)).astype(dtype)
    a, b = pictures.astype(float)
    cosine = (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    expected = [
        np.abs(a - b).mean(),
        (a**2).mean(),
        (1 - cosine).mean(),
        2 * ((np.diff(a, axis=1) ** 2).mean() + (np.diff(a, axis=2) ** 2).mean()),
    ]
    first, second = tf.unstack(pictures)
    losses = [l1(first, second), mean_square(first), cosine_distance(first, second), total_variation(first)]
    assert {loss.dtype for loss in losses} == {tf.float32}
    assert list(map(float, losses)) == pytest.approx(expected, rel=1e-5)


def test_mid_grey_has_a_cosine_of_zero_and_a_bounded_gradient():
    grey, red = tf.zeros([1, 1, 1, 3]), tf.constant([[[[1.0, 0, 0]]]])
    with tf.GradientTape() as tape:
        tape.watch(grey)
        distance = cosine_distance(grey, red)
    assert float(distance) == 1
    np.testing.assert_allclose(np.ravel(tape.gradient(distance, grey)), [-1000, 0, 0], rtol=1e-5)
