import pytest

import tf_i2i
from tf_i2i import UserError
from tf_i2i.exporting.plan import plan_export
from tf_i2i.models.stored import open_model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("version/saved_model.pb", "run/config.yaml", "broken/photo.jpg", "broken.tflite"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"not what its name says")


@pytest.mark.parametrize(
    ("output", "format", "options", "message"),
    [
        ("a.tflite", "tflight", {}, "did you mean 'tflite'"),
        ("photo.jpg", "tflite", {}, "must end in .tflite"),
        ("", "saved_model", {}, "is empty"),
        ("version", "saved_model", {}, "one version of a SavedModel"),
        ("run", "saved_model", {}, "a folder of its own"),
        ("broken.tflite", "saved_model", {}, "not a folder"),
        ("a.keras", "keras", {"size": 64}, "--size applies to --format=tflite"),
        ("a.tflite", "tflite", {"max_side": 64}, "--max_side applies to --format=saved_model"),
        ("a.tflite", "tflite", {"size": "0x10"}, "a height and a width"),
        ("a.tflite", "tflite", {"size": (1, 2, 3)}, "a height and a width"),
        ("a.tflite", "tflite", {"size": "9000x9000"}, "fit in memory"),
        ("a.tflite", "tflite", {"quantize": "fp16"}, "unknown --quantize"),
        ("a.tflite", "tflite", {"quantize": "int8"}, "go together"),
        ("a.tflite", "tflite", {"calibration": "broken"}, "go together"),
        ("a.tflite", "tflite", {"quantize": "int8", "calibration": "broken"}, "photo.jpg"),
        ("a.tflite", "tflite", {"style_input": True}, "no style input"),
        ("a.tflite", "tflite", {"direction": "b2a"}, "translates a2b, not 'b2a'"),
    ],
)
def test_mistakes_are_named(output, format, options, message, stored):
    with pytest.raises(UserError, match=message):
        plan_export(open_model(stored("gatys_feedforward")), output, format, **options)


@pytest.mark.parametrize("size", ["48x64", " 48 X 64", "48×64", (48, 64), [48, 64]])
def test_sizes_as_people_type_them(size, stored):
    assert plan_export(open_model(stored("cyclegan")), "a.tflite", "tflite", size=size).size == (48, 64)


@pytest.mark.parametrize(
    ("model", "message"),
    [("broken.tflite", "is no TFLite file"), ("missing.tflite", "cannot read"), ("version", "no export of")],
)
def test_what_is_no_export_is_refused(model, message):
    with pytest.raises(UserError, match=message):
        tf_i2i.load(model)
