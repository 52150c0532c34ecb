import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_i2i.layers import AdaLIN, InstanceNormalization, LayerNormalization, statistics_from

shapes = st.tuples(st.integers(1, 3), st.integers(2, 7), st.integers(2, 7), st.integers(1, 5))


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def standardized(features, axes):
    features = features.astype(float)
    return (features - features.mean(axes, keepdims=True)) / np.sqrt(features.var(axes, keepdims=True) + 1e-5)


@given(shapes, st.sampled_from([(InstanceNormalization, (1, 2)), (LayerNormalization, (1, 2, 3))]))
def test_affine_norms_equal_their_definitions(shape, case):
    layer, features = case[0](), 3 * normal(*shape) + 2
    gamma, beta = normal(2, shape[-1], seed=1)
    layer.build(shape)
    layer.set_weights([gamma, beta])
    np.testing.assert_allclose(layer(features), gamma * standardized(features, case[1]) + beta, atol=2e-5)


@given(shapes)
def test_adalin_equals_its_definition(shape):
    layer, features = AdaLIN(), 3 * normal(*shape) + normal(shape[-1], seed=2)
    gamma, beta = normal(2, shape[0], shape[-1], seed=1)
    rho = np.linspace(0.2, 1, shape[-1])
    layer.build(shape)
    layer.set_weights([rho])
    mixed = rho * standardized(features, (1, 2)) + (1 - rho) * standardized(features, (1, 2, 3))
    expected = gamma[:, None, None] * mixed + beta[:, None, None]
    np.testing.assert_allclose(layer(features, gamma, beta), expected, atol=2e-5)


def test_plain_instance_norm_has_no_weights_and_survives_a_large_mean():
    layer, features = InstanceNormalization(affine=False), normal(1, 8, 8, 2) + 1000
    np.testing.assert_allclose(layer(features), standardized(features, (1, 2)), atol=1e-3)
    assert layer.weights == []


def test_statistics_can_come_from_outside():
    features = normal(1, 3, 3, 2)
    with statistics_from(lambda *_: (tf.fill([1, 1, 1, 2], 1.0), tf.fill([1, 1, 1, 2], 4.0))):
        np.testing.assert_allclose(InstanceNormalization()(features), (features - 1) / 2, atol=1e-5)


def test_what_is_not_a_batch_of_pictures_is_refused():
    with pytest.raises(ValueError, match="ndim=4"):
        InstanceNormalization()(normal(2, 5, 3))


def test_rho_must_start_in_its_range():
    with pytest.raises(ValueError, match="rho"):
        AdaLIN(rho=1.5)


@pytest.mark.parametrize("layer_class", [InstanceNormalization, LayerNormalization, AdaLIN])
@pytest.mark.parametrize("grey", [0.0, 1.0])
def test_a_blank_picture_gives_finite_gradients(layer_class, grey):
    layer, blank = layer_class(), tf.fill([1, 4, 4, 2], grey)
    style = [tf.ones([1, 2])] * 2 if layer_class is AdaLIN else []
    with tf.GradientTape() as tape:
        tape.watch(blank)
        loss = tf.reduce_sum(layer(blank, *style) * normal(1, 4, 4, 2))
    gradients = tape.gradient(loss, [blank, *layer.trainable_weights])
    assert all(np.isfinite(gradient).all() for gradient in gradients)


def test_mixed_precision_measures_in_float32():
    # The squares of these values overflow float16.
    features = (1000 * normal(1, 8, 8, 2)).astype("float16")
    layer = InstanceNormalization(dtype="mixed_float16")
    outputs = layer(features)
    assert (outputs.dtype, layer.gamma.dtype) == (tf.float16, "float32")
    np.testing.assert_allclose(outputs, standardized(features, (1, 2)), atol=3e-3)


def test_a_functional_model_fits_keeps_rho_in_range_and_is_saved(tmp_path):
    keras.utils.set_random_seed(0)
    images, style = keras.Input((None, None, 3)), keras.Input((2,))
    features = InstanceNormalization(epsilon=0.1)(keras.layers.Conv2D(4, 1)(images))
    features = LayerNormalization()(features) + keras.layers.Conv2D(4, 1)(images)
    adalin = AdaLIN(rho=0.5, epsilon=0.01)
    model = keras.Model([images, style], adalin(features, *(keras.layers.Dense(4)(style) for _ in "gb")))
    inputs = [normal(2, 4, 5, 3) + normal(3, seed=2), normal(2, 2)]
    # One step of this size takes every rho past one end or the other.
    model.compile(keras.optimizers.Adam(0.7), "mse")
    model.fit(inputs, normal(2, 4, 5, 4, seed=1), verbose=0)
    assert set(adalin.rho.numpy()) <= {0.0, 1.0}

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    np.testing.assert_array_equal(loaded(inputs), model(inputs))
    assert loaded.get_layer(adalin.name).rho.constraint(tf.constant([-1.0, 2.0])).numpy().tolist() == [0, 1]


def test_a_fixed_rho_is_not_trained():
    layer = AdaLIN(rho=1.0, learn_rho=False)
    copy = AdaLIN.from_config(layer.get_config())
    copy.build((1, 4, 4, 3))
    assert copy.trainable_weights == []
    assert copy.rho.numpy().tolist() == [1, 1, 1]
