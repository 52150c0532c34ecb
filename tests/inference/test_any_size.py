import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.tiny import TINY
from tf_i2i.inference.any_size import AnySize
from tf_i2i.networks.generator import Generator


class Flip(Generator):
    """Brings the padding to where the crop keeps it."""

    def call(self, images):
        return images[:, ::-1, ::-1]


FLIP = AnySize(Flip())
DYNAMIC_FLIP = tf.function(FLIP, input_signature=[tf.TensorSpec([None, None, None, 3])])


@given(st.integers(1, 13), st.integers(1, 13))
@example(1, 2)
def test_pads_as_numpy_mirrors_whether_or_not_the_size_is_known(height, width):
    images = np.random.default_rng(0).random((2, height, width, 3), np.float32)
    margins = [(0, max(8, -(-side // 4) * 4) - side) for side in (height, width)]
    expected = np.pad(images, [(0, 0), *margins, (0, 0)], "reflect")[:, ::-1, ::-1][:, :height, :width]
    assert_allclose(FLIP(images), expected, atol=1e-6)
    assert_allclose(DYNAMIC_FLIP(images), expected, atol=1e-6)


def test_a_known_size_needs_no_gather_or_shape_arithmetic():
    graph = tf.function(FLIP).get_concrete_function(tf.TensorSpec([1, 1, 5, 3])).graph
    kinds = {operation.type for operation in graph.get_operations()}
    assert "MirrorPad" in kinds
    assert not kinds & {"GatherV2", "Shape", "Range"}


@pytest.mark.parametrize("method", TINY)
def test_a_saved_copy_equals_translate(method, loaded, tmp_path):
    model = loaded(method)
    code = model.style_code(style_seed=1) if model.style_size else None
    images = np.random.default_rng(0).random((1, 13, 22, 3), np.float32)
    network = AnySize(model.backend.method.generators["a2b"], code)
    network(images)
    network.save(tmp_path / "model.keras")
    outputs = keras.saving.load_model(tmp_path / "model.keras")(images)
    assert_allclose(outputs[0], model.translate(images[0], style=code), atol=1e-3)
