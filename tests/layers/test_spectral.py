import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_i2i.layers import Convolution, InstanceNormalization, SpectralNormalization

LAYERS = {
    "Convolution": lambda **options: Convolution(3, 3, **options),
    "Conv2D": lambda **options: keras.layers.Conv2D(3, 3, **options),
    "Dense": lambda **options: keras.layers.Dense(3, **options),
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


IMAGES = normal(2, 5, 5, 4)


def wrapped(name="Dense", power_iterations=200, **options):
    keras.utils.set_random_seed(0)
    layer = SpectralNormalization(LAYERS[name](**options), power_iterations)
    layer.build(IMAGES.shape)
    layer.layer.kernel.assign(normal(*layer.layer.kernel.shape, seed=1))
    layer.layer.bias.assign([1, 2, 3])
    return layer


@pytest.mark.parametrize("name", LAYERS)
def test_divides_by_the_largest_singular_value_and_keeps_the_kernel(name):
    layer = wrapped(name)
    kernel = layer.layer.kernel.numpy()
    outputs = layer(IMAGES, training=True)
    np.testing.assert_array_equal(layer.layer.kernel, kernel)
    layer.layer.kernel.assign(kernel / np.linalg.norm(kernel.reshape(-1, 3), 2))
    np.testing.assert_allclose(outputs, layer.layer(IMAGES), atol=1e-4)


def test_embeddings_are_normalised_too():
    layer = SpectralNormalization(keras.layers.Embedding(5, 1))
    assert np.linalg.norm(layer(np.arange(5))) == pytest.approx(1)


def test_the_gradient_passes_through_sigma():
    layer = wrapped()
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(layer(IMAGES))
    kernel_gradient, bias_gradient = tape.gradient(loss, layer.trainable_weights)
    kernel = layer.layer.kernel.numpy()
    left, (sigma, *_), right = np.linalg.svd(kernel)
    plain = np.outer(IMAGES.sum((0, 1, 2)), np.ones(3))
    expected = plain / sigma - (plain * kernel).sum() / sigma**2 * np.outer(left[:, 0], right[0])
    np.testing.assert_allclose(kernel_gradient, expected, atol=1e-4)
    np.testing.assert_allclose(bias_gradient, 50)


def test_only_training_moves_the_vector():
    layer = wrapped(power_iterations=1)
    before = layer.vector.numpy()
    layer(IMAGES)
    np.testing.assert_array_equal(layer.vector, before)
    layer(IMAGES, training=True)
    moved = before @ layer.layer.kernel.numpy().T @ layer.layer.kernel.numpy()
    np.testing.assert_allclose(layer.vector, moved / np.linalg.norm(moved), atol=1e-6)


@pytest.mark.parametrize("name", LAYERS)
def test_mixed_precision_leaves_the_kernel_in_float32(name):
    layer = wrapped(name, 1, dtype="mixed_float16")
    kernel, expected = layer.layer.kernel.numpy(), wrapped(name, 1)(IMAGES)
    model = keras.Sequential([keras.Input((5, 5, 4)), layer])
    model.dtype_policy = "mixed_float16"
    outputs = model(IMAGES, training=True)
    assert outputs.dtype == model.outputs[0].dtype == "float16"
    assert layer.layer.kernel.dtype == layer.vector.dtype == "float32"
    np.testing.assert_array_equal(layer.layer.kernel, kernel)
    np.testing.assert_allclose(outputs, expected, atol=0.02)


def test_a_kernel_of_zeros_can_learn():
    layer = wrapped(power_iterations=1)
    layer.layer.kernel.assign(np.zeros((4, 3)))
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(layer(IMAGES, training=True))
    gradient = tape.gradient(loss, layer.layer.kernel)
    np.testing.assert_allclose(gradient, np.outer(IMAGES.sum((0, 1, 2)), np.ones(3)), rtol=1e-4)
    assert np.linalg.norm(layer.vector) > 0


def test_a_stateless_call_and_an_activity_regularizer_reach_the_wrapped_layer():
    layer = wrapped(power_iterations=1, activity_regularizer=keras.regularizers.L1(1))
    outputs = layer(IMAGES)
    assert float(sum(layer.losses)) == pytest.approx(np.abs(outputs).sum() / len(IMAGES), rel=1e-5)
    kernel, bias = (weight.numpy() for weight in layer.trainable_weights)
    shifted, _ = layer.stateless_call([kernel, bias + 1], [layer.vector.numpy()], IMAGES)
    np.testing.assert_allclose(shifted, outputs + 1, atol=1e-5)


@pytest.mark.parametrize("functional", [False, True])
def test_a_users_model_fits_and_is_saved(functional, tmp_path):
    keras.utils.set_random_seed(0)
    layers = [SpectralNormalization(make(), power_iterations=2) for make in LAYERS.values()]
    layers.insert(1, InstanceNormalization())
    if functional:
        features = images = keras.Input((None, None, 4))
        for layer in layers:
            features = layer(features)
        model = keras.Model(images, features)
    else:
        model = keras.Sequential(layers)
    model.compile(keras.optimizers.SGD(0.1), "mse")
    losses = model.fit(IMAGES, np.ones((2, 3, 3, 3)), epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    assert np.linalg.norm(layers[0].vector) == pytest.approx(1)

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    assert loaded.layers[-1].power_iterations == 2
    np.testing.assert_array_equal(loaded(IMAGES), model(IMAGES))


def test_what_cannot_be_normalised_is_refused():
    with pytest.raises(ValueError, match="power_iterations"):
        SpectralNormalization(keras.layers.Dense(1), 0)
    with pytest.raises(ValueError, match="ReLU has no kernel"):
        SpectralNormalization(keras.layers.ReLU())(IMAGES)
