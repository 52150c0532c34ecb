import numpy as np
import pytest
import tensorflow as tf

from tf_i2i.losses.adversarial import gradient_penalty, least_squares

IMAGES = np.random.default_rng(0).normal(size=(2, 4, 5, 3)).astype("float32")


def test_least_squares_is_a_mean_per_scale_and_a_sum_over_scales():
    assert float(least_squares(tf.constant([[0.0, 3.0]]), 1)) == 2.5
    assert float(least_squares([tf.constant([0.0, 3.0]), tf.fill([7], 2.0)], 0)) == 4.5 + 4


def test_the_penalty_and_its_gradient_take_the_norm_over_each_pixels_channels():
    scale = tf.Variable(0.7)
    with tf.GradientTape() as tape:
        penalty = gradient_penalty(lambda images: scale * images**2 / 2, tf.constant(IMAGES))
    norms = np.linalg.norm(IMAGES, axis=-1)
    assert float(penalty) == pytest.approx(np.mean((0.7 * norms - 1) ** 2), rel=1e-5)
    assert float(tape.gradient(penalty, scale)) == pytest.approx(
        np.mean(2 * (0.7 * norms - 1) * norms), rel=1e-5
    )


def test_a_flat_critic_has_a_penalty_of_one_and_a_finite_gradient():
    scale = tf.Variable(0.0)
    with tf.GradientTape() as tape:
        penalty = gradient_penalty(lambda images: scale * images, tf.constant(IMAGES))
    assert float(penalty) == pytest.approx(1, abs=1e-5)
    assert np.isfinite(tape.gradient(penalty, scale))
