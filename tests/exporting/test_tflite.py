import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.testing import assert_allclose
from skimage.metrics import peak_signal_noise_ratio

import tf_i2i
from tests.tiny import tiny_model
from tf_i2i import UserError, media
from tf_i2i.exporting import int8
from tf_i2i.exporting.half_precision import HalfSafe


@pytest.fixture
def photos(tmp_path, photo):
    for index in range(5):
        media.write_rgb(tmp_path / f"photos/{index}.png", np.rot90(photo(40, 40), index) // (1 + index % 2))
    return tmp_path / "photos"


@pytest.mark.parametrize(
    ("method", "quantize", "dtype", "least"),
    [
        ("cyclegan", "float16", np.float16, 45),
        ("adalin", "dynamic", np.int8, 30),
        ("cyclegan", "int8", np.int8, 30),
        ("adalin", "int8", np.int8, 30),
        ("single_pair", "int8", np.int8, 30),
    ],
)
def test_quantised_files(method, quantize, dtype, least, loaded, photos, photo, tmp_path):
    path, calibration = tmp_path / "small.tflite", photos if quantize == "int8" else None
    report = loaded(method).export(path, "tflite", size=40, quantize=quantize, calibration=calibration)
    kernels = [tensor for tensor in Interpreter(str(path)).get_tensor_details() if len(tensor["shape"]) == 4]
    assert any(tensor["dtype"] == dtype and tensor["shape"][0] > 1 for tensor in kernels)
    pictures = [model.translate(photo(40, 40), tile=0) for model in (loaded(method), tf_i2i.load(path))]
    assert min(peak_signal_noise_ratio(*pictures), report.psnr) > least
    assert report.bytes == path.stat().st_size


def test_a_ruined_conversion_keeps_the_earlier_file(loaded, photos, tmp_path, monkeypatch):
    coarse = tf.quantization.fake_quant_with_min_max_args
    monkeypatch.setattr(int8, "_rounded", lambda values: coarse(values, -200, 200))
    (path := tmp_path / "model.tflite").write_bytes(b"earlier")
    with pytest.raises(UserError, match="quantising ruins this model"):
        loaded("cyclegan").export(path, "tflite", size=24, quantize="int8", calibration=photos)
    assert path.read_bytes() == b"earlier"


def test_the_style_code_is_the_second_input(loaded, photo, tmp_path):
    path, pixels = tmp_path / "styled.tflite", photo(16, 24)
    loaded("adalin").export(path, "tflite", size=(16, 24), style_input=True)
    inputs = [(one["name"], one["shape"].tolist()) for one in Interpreter(str(path)).get_input_details()]
    assert inputs == [("images", [1, 16, 24, 3]), ("style_code", [1, 8])]
    exported = tf_i2i.load(path)
    wanted = loaded("adalin").translate(pixels, style_seed=5, tile=0)
    assert_allclose(exported.translate(pixels, style_seed=5), wanted, atol=1)
    assert exported.translate(photo(31, 7)).shape == (31, 7, 3)


def test_nothing_overflows_float16_at_1024_px(loaded, photo, tmp_path):
    loaded("adalin").export(path := tmp_path / "large.tflite", "tflite", size=1024)
    interpreter = Interpreter(
        str(path),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(
        interpreter.get_input_details()[0]["index"], photo(1024, 1024)[None] / np.float32(255)
    )
    interpreter.invoke()
    sums = []
    for operator in interpreter._get_ops_details():
        assert np.abs(interpreter.tensor(operator["outputs"][0])()).max() < 65504
        if operator["op_name"] == "MEAN":
            terms, axes = map(interpreter.get_tensor, operator["inputs"])
            sums.append(np.abs(terms).sum(tuple(np.ravel(axes))).max())
    assert 0 < max(sums) < 65504


@pytest.mark.parametrize(("centre", "spread"), [(0, 0.01), (300, 100), (-2000, 200)])
def test_the_guarded_moments_hold_in_float16(centre, spread):
    values = np.random.default_rng(0).normal(centre, spread, (1, 1024, 64, 2)).astype("float16")
    mean, variance = HalfSafe().moments(tf.constant(values))
    assert_allclose(np.ravel(mean), values.mean((0, 1, 2), "float64"), rtol=0.05, atol=spread / 20)
    assert_allclose(np.ravel(variance), values.var((0, 1, 2), "float64"), rtol=0.2)


def test_an_epsilon_flushed_to_zero_gives_no_infinity():
    assert_allclose(HalfSafe().inverse_deviation(tf.constant(-1e-5), 1e-5), 1e-5**-0.5, rtol=1e-6)


def test_values_beyond_float16_are_reported(tmp_path, caplog):
    tiny_model("cyclegan", tmp_path / "model")
    model = tf_i2i.models.stored.open_model(tmp_path / "model")
    tensors, _ = model.read_weights()
    tensors["a2b/down_0/conv/kernel"] *= 1e4
    tf_i2i.models.stored.save_model(model.folder, model.config, tensors)
    tf_i2i.load(model.folder).export(tmp_path / "loud.tflite", "tflite", size=16)
    assert "make a phone's GPU use float32" in caplog.text
