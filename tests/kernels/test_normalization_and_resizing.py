"""The fused norm, the leaky ReLU and resizing, to second order, against the plain operators."""

import numpy as np
import pytest
import tensorflow as tf

from tf_i2i import kernels, layers
from tf_i2i.kernels import forms
from tf_i2i.layers.statistics import Measured


def assert_same_to_second_order(function, shape, monkeypatch):
    monkeypatch.setattr(forms, "SMALLEST_FUSED", 1)
    features = tf.constant(np.random.default_rng(0).normal(3, 2, shape), tf.float32)

    def run(features):
        with tf.GradientTape() as outer:
            outer.watch(features)
            with tf.GradientTape() as tape:
                tape.watch(features)
                outputs = function(features)
                loss = tf.reduce_sum(tf.sin(outputs))
            first = tape.gradient(loss, features)
            penalty = tf.reduce_sum(tf.square(first))
        return outputs, first, outer.gradient(penalty, features)

    for ours, plain in zip(kernels.compiled(run)(features), run(features), strict=True):
        np.testing.assert_allclose(ours, plain, atol=2e-5 * np.abs(plain).max())


@pytest.mark.parametrize("pictures", [1, 2])
@pytest.mark.parametrize("kind", [layers.InstanceNormalization, layers.LayerNormalization, layers.AdaLIN])
def test_norm(kind, pictures, monkeypatch):
    layer = kind()
    style = [tf.reshape(tf.range(12.0), [4, 3]) / 6] * 2 if kind is layers.AdaLIN else []

    def normalize(features):
        with layers.statistics_from(Measured(pictures)):
            return layer(features, *style, slope=0.2)

    assert_same_to_second_order(normalize, (4, 5, 7, 3), monkeypatch)


def test_leaky_relu(monkeypatch):
    assert_same_to_second_order(lambda x: kernels.rectify(x - 3, 0.2), (2, 5, 7, 3), monkeypatch)


def test_crops_share_their_statistics():
    features = np.random.default_rng(0).normal(size=(4, 3, 5, 2)).astype(np.float32)
    mean, variance = Measured(2)(None, tf.constant(features))
    np.testing.assert_allclose(mean[3, 0, 0], features[2:].mean((0, 1, 2)), atol=1e-6)
    np.testing.assert_allclose(variance[0, 0, 0], features[:2].var((0, 1, 2)), atol=1e-6)


@pytest.mark.parametrize("size", [(5, 9), (13, 6)])
def test_resizing(size):
    images = tf.constant(np.random.default_rng(0).normal(size=(2, 9, 7, 3)), tf.float32)

    def run(images):
        with tf.GradientTape() as tape:
            tape.watch(images)
            resized = kernels.resize_bilinear(images, size)
            loss = tf.reduce_sum(tf.sin(resized))
        return resized, tape.gradient(loss, images)

    for ours, plain in zip(kernels.compiled(run, xla=True)(images), run(images), strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-5)
