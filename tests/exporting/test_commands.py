"""What only a fresh process can show."""

import subprocess
import sys

import pytest

from tf_i2i import media

WITHOUT_TENSORFLOW = (
    "import sys; sys.modules['tensorflow'] = None; from tf_i2i.cli.main import main; sys.exit(main())"
)


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    media.write_rgb("photo.png", photo(24, 32))


def test_export_then_translate_and_evaluate_without_tensorflow(stored):
    flags = f"--model={stored('cyclegan')}", "--format=tflite", "--size=24x32", "--direction=b2a"
    command = "import sys; from tf_i2i.cli.main import main; sys.exit(main())"
    done = python("-c", command, "export", "--output=a.tflite", *flags)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(part in done.stdout for part in ("a.tflite: ", " MB, ", " ms for 24x32, PSNR "))

    done = python(
        "-c", WITHOUT_TENSORFLOW, "translate", "--model=a.tflite", "--input=photo.png", "--output=b.png"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "b.png\n", "")
    done = python("-c", WITHOUT_TENSORFLOW, "evaluate", "--model=a.tflite", "--sources=photo.png")
    assert done.returncode == 0, done.stderr


def test_a_mistake_is_found_before_tensorflow_is_imported(stored):
    flags = f"--model={stored('cyclegan')}", "--format=tflite", "--output=a.tflite", "--size=big"
    done = python("-c", WITHOUT_TENSORFLOW, "export", *flags)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("flags", [[], ["--tile=16"]])
def test_a_built_in_model_translates_without_tensorflow(flags):
    flags = "--model=chinese_painting", "--input=photo.png", "--output=b.png", *flags
    done = python("-c", WITHOUT_TENSORFLOW, "translate", *flags)
    assert (done.returncode, done.stdout) == (0, "b.png\n")


def test_keras_opens_an_export_after_a_plain_import(loaded):
    loaded("adalin").export("a.keras", "keras")
    script = (
        "import keras, tf_i2i; print(keras.saving.load_model('a.keras')(keras.ops.ones((1, 5, 9, 3))).shape)"
    )
    assert python("-c", script).stdout == "(1, 5, 9, 3)\n"
