import importlib

import keras
import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file, save_file

from tests.tiny import TINY_VGG, tiny_vgg
from tf_i2i.errors import UserError
from tf_i2i.kernels import compiled
from tf_i2i.networks.vgg import VGG, max_pool
from tf_i2i.networks.vgg_weights import load_vgg_weights

IMAGES = np.random.default_rng(0).uniform(-1, 1, (2, 37, 50, 3)).astype("float32")


@pytest.mark.parametrize(
    ("layout", "rates", "count"),
    [("vgg16", (1, 1, 2, 2, 2), 11), ("vgg16", (2, 3, 1, 1, 1), 11), ("vgg19", (1, 1, 1, 1, 1), 13)],
)
def test_features_agree_with_pytorch(layout, rates, count, tmp_path):
    torch = pytest.importorskip("torch")
    path = tiny_vgg(tmp_path / "weights.safetensors", layout)
    state = {name: torch.tensor(tensor) for name, tensor in load_file(path).items()}
    peer = importlib.import_module("benchmarks.peers.gatys").VGG(state, rates)
    expected = peer(torch.tensor(IMAGES).permute(0, 3, 1, 2))
    found = VGG.pretrained(load_vgg_weights(path), rates)(IMAGES)
    assert found.keys() == expected.keys() and len(found) == count
    for name, features in expected.items():
        assert features.any()
        np.testing.assert_allclose(found[name], features.permute(0, 2, 3, 1), atol=1e-4)


def test_unstrided_pools_with_doubled_rates_give_the_plain_features_more_densely():
    weights = load_vgg_weights(TINY_VGG)
    plain = VGG.pretrained(weights, (1, 1, 1, 1, 1))(IMAGES)
    dense = VGG.pretrained(weights, (1, 1, 1, 2, 4), (2, 2, 1, 1))(IMAGES)
    np.testing.assert_allclose(dense["relu4_2"][:, ::2, ::2], plain["relu4_2"], atol=1e-5)
    np.testing.assert_allclose(dense["relu5_1"][:, ::4, ::4], plain["relu5_1"], atol=1e-5)


@pytest.mark.parametrize("size", [(64, 66), (65, 67)])
def test_the_fast_pool_has_the_plain_ones_values_and_breaks_ties_alike(size):
    def pool_and_gradient(features):
        with tf.GradientTape() as tape:
            tape.watch(features)
            pooled = max_pool(features, 2, 1)
        return pooled, tape.gradient(pooled, features, pooled + 1)

    features = tf.constant(np.random.default_rng(0).integers(3, size=(2, *size, 4)), tf.float32)
    for fast, plain in zip(compiled(pool_and_gradient)(features), pool_and_gradient(features), strict=True):
        np.testing.assert_array_equal(fast, plain)


def test_it_is_frozen_and_survives_saving(tmp_path):
    network = VGG.pretrained(load_vgg_weights(TINY_VGG), (1, 2, 1, 2, 1))
    assert not network.trainable_weights
    images = keras.Input(IMAGES.shape[1:])
    keras.Model(images, network(images)["relu5_1"]).save(tmp_path / "features.keras")
    loaded = keras.saving.load_model(tmp_path / "features.keras")
    np.testing.assert_allclose(loaded(IMAGES), network(IMAGES)["relu5_1"], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("features.24.weight", None, "no tensor 'features.24.weight'"),
        ("features.5.weight", np.zeros((3, 3, 4, 4), "float32"), "'features.5.weight' has the shape"),
    ],
)
def test_other_weights_are_refused(name, tensor, message, tmp_path):
    tensors = {
        key: value for key, value in (load_file(TINY_VGG) | {name: tensor}).items() if value is not None
    }
    save_file(tensors, tmp_path / "other.safetensors")
    with pytest.raises(UserError, match=message):
        load_vgg_weights(tmp_path / "other.safetensors")
