import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_i2i import networks


def traced(network, *shapes):
    """The output shapes. Tracing builds the weights and computes nothing."""
    outputs = tf.function(network, autograph=False).get_concrete_function(*map(tf.TensorSpec, shapes))
    return [tuple(output.shape) for output in tf.nest.flatten(outputs.structured_outputs)]


def parameters(network):
    return sum(np.prod(weight.shape) for weight in network.trainable_weights)


def convolution(size, inputs, outputs):
    return size * size * inputs * outputs + outputs


@pytest.mark.parametrize(
    ("name", "options", "count", "outputs"),
    [
        ("ResNetGenerator", {}, 11_378_179, [(1, 256, 256, 3)]),
        ("ResNetGenerator", {"blocks": 6}, 7_837_699, [(1, 256, 256, 3)]),
        ("PatchGAN", {}, 2_764_737, [(1, 30, 30, 1)]),
        ("DensePyramid", {}, 76_115 + 4 * 480, [(1, 256, 256, 3)]),
        ("PatchCritic", {}, 29_185, [(1, 256, 256, 1)]),
        (
            "MultiScalePatchGAN",
            {},
            3 * (sum(convolution(4, *c) for c in [(3, 64), (64, 128), (128, 256), (256, 512)]) + 513),
            [(1, 16, 16, 1), (1, 8, 8, 1), (1, 4, 4, 1)],
        ),
        (
            "ContentEncoder",
            {},
            convolution(7, 3, 64)
            + sum(convolution(3, i, o) + 2 * o for i, o in [(64, 128), (128, 256), *[(256, 256)] * 8]),
            [(1, 64, 64, 256)],
        ),
        (
            "StyleEncoder",
            {},
            convolution(7, 3, 64)
            + sum(convolution(4, *c) for c in [(64, 128), (128, 256), (256, 256), (256, 256)])
            + convolution(1, 256, 8),
            [(1, 8)],
        ),
    ],
)
def test_the_papers_parameter_counts_and_output_sizes(name, options, count, outputs):
    network = getattr(networks, name)(**options)
    assert traced(network, (1, 256, 256, 3)) == outputs
    assert parameters(network) == count


@pytest.mark.parametrize("side", [2, 64])
def test_the_adalin_decoders_count_does_not_depend_on_the_size(side):
    decoder = networks.Decoder()
    assert traced(decoder, (1, side, side, 256), (1, 8)) == [(1, 4 * side, 4 * side, 3)]
    mlp = convolution(1, 8, 256) + convolution(1, 256, 256) + convolution(1, 256, 2048)
    body = 8 * (convolution(3, 256, 256) + 256)
    up = convolution(3, 256, 128) + convolution(3, 128, 64) + 2 * (128 + 64) + convolution(7, 64, 3)
    assert parameters(decoder) == mlp + body + up


def test_the_pyramid_returns_any_size_at_any_depth():
    generator = networks.DensePyramid(channels=2, levels=3, ratio=0.7).create_weights()
    for generator.depth in (1, 2, 3):
        assert generator(np.zeros((2, 17, 9, 3), "float32")).shape == (2, 17, 9, 3)


def styled():
    return networks.StyledGenerator(networks.ContentEncoder(2, 1), networks.Decoder(2, 1, "adain"), 5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: networks.ResNetGenerator(2, 1, "nearest"),
        lambda: networks.DensePyramid(2, 3, 0.7, "residual", reflect=True, depth=2),
        lambda: networks.PatchGAN(2),
        lambda: networks.PatchCritic(2, norm=False),
        lambda: networks.MultiScalePatchGAN(2, 2),
        lambda: networks.StyleEncoder(2, 5),
        styled,
    ],
)
def test_a_saved_network_gives_the_same_output(make, tmp_path):
    network, random = make(), np.random.default_rng(0)
    inputs = [random.normal(size=(1, 32, 32, 3)).astype("float32")]
    if getattr(network, "style_size", 0):
        inputs.append(random.normal(size=(1, 5)).astype("float32"))
    expected = network(*inputs)
    network.save(tmp_path / "network.keras")
    outputs = keras.saving.load_model(tmp_path / "network.keras", safe_mode=True)(*inputs)
    tf.nest.map_structure(np.testing.assert_array_equal, outputs, expected)


def test_weights_are_not_loaded_into_a_network_that_has_none(tmp_path):
    networks.ResNetGenerator(2, 1).create_weights().save_weights(tmp_path / "g.weights.h5")
    empty = networks.ResNetGenerator(2, 1)
    empty.build((None, 16, 16, 3))
    with pytest.raises(ValueError, match="create_weights"):
        empty.load_weights(tmp_path / "g.weights.h5")


def test_a_model_that_holds_a_network_loads_in_a_new_process(tmp_path):
    images = keras.Input((8, 8, 3))
    model = keras.Model(images, networks.ResNetGenerator(2, 1).create_weights()(images))
    model.save(tmp_path / "own.keras")
    script = "import tf_i2i, keras; print(keras.saving.load_model('own.keras').get_weights()[0].sum())"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(model.get_weights()[0].sum())
