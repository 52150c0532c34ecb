"""The contract: every method exports to every format, and gives the pictures of `translate`."""

import io

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from numpy.testing import assert_allclose
from PIL import Image

import tf_i2i
from tests.tiny import TINY
from tf_i2i.inference.served import Session, png_bytes

pytestmark = pytest.mark.parametrize("method", TINY)


def test_saved_model_returns_pictures_of_mixed_sizes(method, loaded, served, photo):
    model, session = loaded(method), Session(served(method).path)
    pictures = [photo(23, 41), photo(1, 1), photo(150, 97)]
    files = session.run("serving_default", image_bytes=list(map(png_bytes, pictures)))
    for pixels, file in zip(pictures, files, strict=True):
        wanted = model.translate(pixels, model.directions[-1], max_side=100, tile=0)
        assert_allclose(np.asarray(Image.open(io.BytesIO(file))), wanted, atol=1)

    # A batch must not mix the statistics of its pictures.
    batch = np.stack([pictures[0], pictures[0] // 4])
    for pixels, output in zip(batch, session.run("tensor", images=batch / 255), strict=True):
        assert_allclose(output * 255, model.translate(pixels, model.directions[-1], tile=0), atol=0.6)


def test_tflite_suits_a_phone_at_an_odd_size(method, loaded, photo, tmp_path, capsys):
    model, path, pixels = loaded(method), tmp_path / "model.tflite", photo(37, 50)
    model.export(path, "tflite", direction=model.directions[-1], size="37x50")
    wanted = model.translate(pixels, model.directions[-1], tile=0)

    interpreter = Interpreter(str(path))
    (details,) = interpreter.get_input_details()
    assert details["shape_signature"].tolist() == [1, 37, 50, 3]
    outputs = interpreter.get_signature_runner()(images=pixels[None].astype("float32") / 255)["outputs"]
    assert_allclose(outputs[0] * 255, wanted, atol=0.6)
    assert_allclose(tf_i2i.load(path).translate(pixels), wanted, atol=1)

    tf.lite.experimental.Analyzer.analyze(model_path=str(path), gpu_compatibility=True)
    analysis = capsys.readouterr().out
    assert "looks compatible with GPU delegate" in analysis
    assert "Flex" not in analysis


def test_keras_file_takes_any_size(method, loaded, photo, tmp_path):
    loaded(method).export(tmp_path / "model.keras", "keras")
    model, pixels = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True), photo(19, 30)
    wanted = loaded(method).translate(pixels, tile=0)
    assert_allclose(model(pixels[None].astype("float32") / 255)[0] * 255, wanted, atol=0.6)
