import io
import shutil
import sys

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from tensorflow.python.saved_model.loader_impl import parse_saved_model
from tensorflow_serving.apis import prediction_log_pb2

import tf_i2i
from tf_i2i import UserError
from tf_i2i.inference.served import Session, png_bytes


@pytest.fixture(scope="module")
def session(served):
    return Session(served("adalin").path)


def opened(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def test_signatures_can_be_batched_and_hold_no_python(served):
    (graph,) = parse_saved_model(served("adalin").path).meta_graphs
    signatures = {name: one for name, one in graph.signature_def.items() if not name.startswith("__")}
    assert {name: (sorted(one.inputs), list(one.outputs)) for name, one in signatures.items()} == {
        "serving_default": (["image_bytes"], ["output_bytes"]),
        "tensor": (["images"], ["outputs"]),
        "with_style_image": (["image_bytes", "style_bytes"], ["output_bytes"]),
        "with_style_code": (["image_bytes", "style_code"], ["output_bytes"]),
        "tensor_with_style_code": (["images", "style_code"], ["outputs"]),
        "encode_style": (["style_bytes"], ["style_code"]),
    }
    ends = [end for one in signatures.values() for end in (*one.inputs.values(), *one.outputs.values())]
    assert {end.tensor_shape.dim[0].size for end in ends} == {-1}
    functions = graph.graph_def.library.function
    assert not [
        node.op for one in functions for node in one.node_def if "PyFunc" in node.op or "Xla" in node.op
    ]
    assert not any(one.attr["_XlaMustCompile"].b for one in functions)


def test_each_row_has_its_own_style(session, loaded, photo):
    model, pixels, styles = loaded("adalin"), photo(20, 27), [photo(50, 31), photo(9, 9) // 3]
    images, codes = [png_bytes(pixels)] * 2, [model.style_code(style_seed=seed) for seed in (1, 2)]
    by_picture = session.run("with_style_image", image_bytes=images, style_bytes=list(map(png_bytes, styles)))
    by_code = session.run("with_style_code", image_bytes=images, style_code=codes)
    for file, style in zip([*by_picture, *by_code], styles + codes, strict=True):
        assert_allclose(opened(file), model.translate(pixels, "b2a", style, tile=0), atol=1)
    assert by_code[0] != by_code[1]


def test_alpha_comes_back(session, photo):
    pixels = np.dstack([photo(120, 17), photo(120, 17)[..., 0]])
    (file,) = session.run("serving_default", image_bytes=[png_bytes(pixels)])
    assert_array_equal(opened(file)[..., 3], pixels[..., 3])


def test_too_large_a_picture_is_refused(session):
    with pytest.raises(tf.errors.InvalidArgumentError, match="takes up to 16,777,216 pixels"):
        session.run("tensor", images=np.zeros((1, 4097, 4096, 3), "float32"))


def test_the_warm_up_request_runs(served, session):
    (record,) = tf.data.TFRecordDataset(
        str(served("adalin").path / "assets.extra/tf_serving_warmup_requests")
    )
    request = prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
    inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
    (file,) = session.run(request.model_spec.signature_name, **inputs)
    assert opened(file).shape == opened(inputs["image_bytes"][0]).shape


def test_it_serves_as_a_model(served, loaded, photo):
    exported, pixels = tf_i2i.load(served("adalin").path.parent), photo(130, 27)
    for options in ({"style": photo(30, 30)}, {"style_seed": 3}):
        wanted = loaded("adalin").translate(pixels, "b2a", max_side=100, tile=0, **options)
        assert_allclose(exported.translate(pixels, **options), wanted, atol=1)
    with pytest.raises(UserError, match="translates b2a, not 'a2b'"):
        exported.translate(pixels, "a2b")


def test_a_further_export_takes_the_next_number_even_without_the_extra(
    served, loaded, tmp_path, monkeypatch, caplog
):
    for name in ("9", "10"):
        shutil.copytree(served("cyclegan").path, tmp_path / name)
    monkeypatch.setitem(sys.modules, "tensorflow_serving.apis.prediction_log_pb2", None)
    assert loaded("cyclegan").export(tmp_path, "saved_model").path == tmp_path / "11"
    assert "'serving' extra" in caplog.text
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "11", "9"]
    assert tf_i2i.load(tmp_path).directions == ("a2b",)


def test_a_wrong_export_leaves_nothing(loaded, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "tf_i2i.exporting.signatures._fractions", lambda pixels: 1 - tf.cast(pixels, "float32") / 255
    )
    with pytest.raises(UserError, match="grey levels from the model"):
        loaded("cyclegan").export(tmp_path / "models/zebra", "saved_model")
    assert not list(tmp_path.iterdir())


def test_translate_shrinks_a_photo_that_the_export_cannot_hold(served, photo):
    model, pixels = tf_i2i.load(served("cyclegan").path), photo(40, 60)
    expected = model.translate(pixels, max_side=30)
    model.backend.traits.most_pixels = 20 * 30
    np.testing.assert_array_equal(model.translate(pixels), expected)
    with pytest.raises(tf_i2i.UserError, match="600 pixels"):
        model.translate(pixels, max_side=0)
