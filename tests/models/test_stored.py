import shutil

import numpy as np
import pytest
import safetensors.numpy

from tests.tiny import tiny_model
from tf_i2i.errors import UserError
from tf_i2i.models.stored import open_model, save_model


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    return folder, tiny_model("single_pair", folder, **{"data.a": "/home/someone/private.jpg"})


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "run" / "model")


def test_a_copied_folder_gives_the_same_stage_and_pictures(original, folder):
    built, picture = open_model(folder).build(), np.random.default_rng(0).random((1, 16, 16, 3), "float32")
    assert built.stage == 1
    for direction, generator in original[1].generators.items():
        np.testing.assert_array_equal(built.generators[direction](picture), generator(picture))


def test_a_model_is_two_files_that_do_not_name_the_training_pictures(folder):
    assert sorted(path.name for path in folder.iterdir()) == ["config.yaml", "model.safetensors"]
    assert "private" not in (folder / "config.yaml").read_text()
    assert "a2b/module_1/dense_2/conv/kernel" in safetensors.numpy.load_file(folder / "model.safetensors")


def test_a_run_folder_stands_for_its_model_and_takes_overrides(folder):
    stored = open_model(folder.parent, ["translate.max_side=99"])
    assert (stored.folder, stored.config.translate.max_side) == (folder, 99)


def test_a_transposed_view_is_stored_by_value(original, tmp_path):
    view = np.arange(6, dtype="float32").reshape(2, 3).T
    save_model(tmp_path, original[1].config, {"view": view})
    np.testing.assert_array_equal(open_model(tmp_path).read_weights()[0]["view"], view)


def test_weights_that_do_not_fit_are_named(folder):
    with pytest.raises(UserError, match="do not fit the config, starting with 'a2b/head_0"):
        open_model(folder, {"model.channels": 5}).build()


def test_damaged_and_missing_parts_are_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-10])
    with pytest.raises(UserError, match="cannot read .*model.safetensors"):
        open_model(folder).build()
    weights.unlink()
    with pytest.raises(UserError, match="has no model.safetensors"):
        open_model(folder)
    with pytest.raises(UserError, match="is no run, model folder or built-in model"):
        open_model(folder / "elsewhere")
