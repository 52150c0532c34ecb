import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_i2i.config.gatys import PerceptualLoss
from tf_i2i.losses.perceptual import STYLE_TAPS, gram, perceptual_losses, style_grams


def numpy_gram(features):
    return np.einsum("nhwc,nhwk->nck", features, features) / features[0, ..., 0].size


@given(st.tuples(*[st.integers(1, 5)] * 4))
def test_gram_matrices_and_their_gradient(shape):
    random = np.random.default_rng(0)
    features = tf.constant(random.normal(size=shape), tf.float32)
    lopsided = random.normal(size=(shape[0], shape[3], shape[3])).astype("float32")
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(features)
        found = gram(features)
        expected = tf.einsum("nhwc,nhwk->nck", features, features) / (shape[1] * shape[2])
    np.testing.assert_allclose(found, numpy_gram(features.numpy()), atol=1e-5)
    gradients = (tape.gradient(grams, features, tf.constant(lopsided)) for grams in (found, expected))
    np.testing.assert_allclose(*gradients, atol=1e-5)


def test_each_term_is_a_weighted_relative_error():
    ones = tf.ones((2, 4, 4, 3))
    taps = dict.fromkeys(STYLE_TAPS, ones) | {"relu2_1": 2 * ones, "relu4_2": 3 * ones}
    weights = PerceptualLoss(content=2, style=8, style_blocks=(3, 1, 0, 0, 0))
    losses = perceptual_losses(
        ones, taps, {"relu4_2": 2 * ones}, dict.fromkeys(STYLE_TAPS, tf.ones((1, 3, 3))), weights
    )
    expected = {"content": 2 * (3 - 2) ** 2 / 2**2, "style": 8 * (4 - 1) ** 2 / 4}
    assert {name: float(value) for name, value in losses.items()} == pytest.approx(expected)


def test_styles_blend_by_their_weights():
    white, grey = (np.full((8, 8, 3), value, np.uint8) for value in (255, 51))
    grams = style_grams(lambda images: dict.fromkeys(STYLE_TAPS, images), [white, grey], 1024, (3, 1))
    np.testing.assert_allclose([*grams.values()], np.full((5, 1, 3, 3), 0.75 + 0.25 * 0.6**2), rtol=1e-4)


@pytest.mark.parametrize(
    ("shape", "resized"), [((10, 40), (50, 200)), ((1, 1), (100, 100)), ((9000, 1), (312, 32))]
)
def test_a_style_gets_the_area_and_sides_that_vgg_can_pool(shape, resized):
    seen = []

    def network(images):
        seen.append(tuple(images.shape[1:3]))
        return dict.fromkeys(STYLE_TAPS, images)

    style_grams(network, [np.zeros((*shape, 3), np.uint8)], 10_000)
    assert seen == [resized]
