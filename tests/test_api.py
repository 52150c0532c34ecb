import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tf_i2i
from tests.tiny import tiny_model

RANDOM = np.random.default_rng(0)
PICTURE, STYLE = RANDOM.random((2, 20, 20, 3), np.float32)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    return run, tiny_model("adalin", run / "model")


@pytest.mark.parametrize("direction", ["a2b", "b2a"])
def test_a_style_picture_goes_through_the_target_domains_encoder(stored, direction):
    run, method = stored
    model, style = tf_i2i.load(run), np.uint8(STYLE * 255)
    code = method.styles[direction[-1]](style[None] / 127.5 - 1)
    assert_allclose(model.style_code(style, direction=direction), code[0], atol=1e-5)
    expected = method.generators[direction](PICTURE[None] * 2 - 1, code)[0] / 2 + 0.5
    assert_allclose(model.translate(PICTURE, direction, style), expected, atol=1e-3)


def test_seeds_repeat_and_the_default_is_the_zero_code(stored):
    model = tf_i2i.load(stored[0] / "model")
    assert (model.directions, model.style_size) == (("a2b", "b2a"), 8)
    assert_array_equal(model.translate(PICTURE), model.translate(PICTURE, style=np.zeros(8)))
    first, again, other = (model.translate(PICTURE, style_seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1 / 255
    assert model.style_code(STYLE[:1, :3]).shape == (8,)


def test_overrides_reach_the_config(stored):
    shrunk = tf_i2i.load(stored[0], {"translate.max_side": 10}).translate(PICTURE)
    assert_array_equal(shrunk, tf_i2i.load(stored[0]).translate(PICTURE, max_side=10))


def test_an_unknown_model_is_named():
    with pytest.raises(tf_i2i.UserError, match="'nowhere' is no"):
        tf_i2i.load("nowhere")


def test_an_export_translates_as_its_model_does_and_cannot_be_exported_again(stored, tmp_path):
    model = tf_i2i.load(stored[0])
    model.export(tmp_path / "model.tflite", format="tflite", size=(20, 20))
    exported = tf_i2i.load(tmp_path / "model.tflite")
    assert_allclose(exported.translate(PICTURE), model.translate(PICTURE), atol=1 / 255)
    with pytest.raises(tf_i2i.UserError, match="cannot be exported"):
        exported.export(tmp_path / "again.tflite", format="tflite")
