import shutil

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import tf_i2i
from tf_i2i.config import TrainingConfig, load_config, presets
from tf_i2i.exporting import instant
from tf_i2i.inference import Request, hollow
from tf_i2i.inference.hollow import OWN_GRAPH
from tf_i2i.inference.instant import Instant
from tf_i2i.methods import build_method
from tf_i2i.models.stored import builtin_models, open_model, save_model

ONE = Request(pictures=1)


@pytest.fixture(scope="module")
def folder(stored, tmp_path_factory):
    copy = shutil.copytree(stored("gatys_feedforward"), tmp_path_factory.mktemp("instant") / "model")
    instant.write(open_model(copy))
    return copy


@given(height=st.integers(1, 40), width=st.integers(1, 40), dtype=st.sampled_from([np.uint8, np.uint16]))
def test_any_size_is_translated_without_building_a_network(folder, loaded, height, width, dtype):
    white = np.iinfo(dtype).max
    pixels, model = (
        np.random.default_rng(0).integers(0, white, (height, width, 3), dtype),
        tf_i2i.load(folder),
    )
    assume(height * width > 1)  # That one is blank.
    wanted = loaded("gatys_feedforward").translate(pixels, tile=0)
    assert_allclose(model.backend.translate(pixels, ONE), wanted, atol=white / 255)
    assert not model.backend.engines
    assert_allclose(model.translate(pixels), wanted, atol=white / 255)
    assert model.backend.engines and "method" not in vars(model.backend)


def test_wide_layers_take_four_rows_at_once_whatever_the_height(photo):
    model = tf_i2i.load("chinese_painting")
    graph = model.backend.instant("a2b")
    for height in 8, 12, 16, 20, 37:  # 2, 3, 4, 5 and 10 rows in the blocks.
        pixels = photo(height, 50 - height)
        assert_allclose(graph.translate(pixels, None), model.translate(pixels, tile=0), atol=1)
    (sized,) = graph.latest.values()
    names = [operator["op_name"] for operator in sized.interpreter._get_ops_details()]
    # Between two parts that XNNPACK runs, LiteRT would keep every layer's outputs in memory.
    assert "DEPTHWISE_CONV_2D" in names and names.count("DELEGATE") == 1


def test_a_pyramid_follows_each_new_size(stored, tmp_path, photo):
    copy = shutil.copytree(stored("single_pair"), tmp_path / "model")
    instant.write(open_model(copy))
    model = tf_i2i.load(copy)
    for size in (45, 62), (62, 45), (2, 3), (45, 62), (7, 301):
        pixels = photo(*size)
        found = model.backend.instant("a2b").translate(pixels, None)
        assert_allclose(found, model.translate(pixels, tile=0), atol=1)
    (graph,) = model.backend.instant("a2b").latest.values()
    assert "SHAPE" not in {operator["op_name"] for operator in graph.interpreter._get_ops_details()}


def test_tiles_and_long_jobs_go_to_the_engine(folder, photo):
    def by_engine(side, **request):
        backend = tf_i2i.load(folder).backend
        backend.instant("a2b").traits.most_pixels = 20_000
        backend.translate(photo(side, side), Request(**request))
        return bool(backend.engines)

    assert not by_engine(40, pictures=12) and not by_engine(8, pictures=16)
    assert by_engine(40, pictures=13) and by_engine(8, pictures=17) and by_engine(20, pictures=1, tile=16)


def test_a_blank_picture_stays_blank():
    backend = tf_i2i.load("starry_night").backend
    assert np.ptp(backend.translate(np.full((50, 60, 3), 200, np.uint8), ONE), axis=(0, 1)).max() == 0


def test_a_file_without_an_outline_still_serves(folder, tmp_path, photo):
    copy, pixels = shutil.copytree(folder, tmp_path / "model"), photo(20, 24)
    with np.load(folder / OWN_GRAPH) as file:
        np.savez(copy / OWN_GRAPH, **{key: file[key] for key in ("form", "plan", "graph")})
    model = tf_i2i.load(copy)
    found = model.backend.translate(pixels, ONE)
    assert not model.backend.engines
    assert_allclose(found, model.translate(pixels), atol=1)


def test_a_graph_follows_new_weights(folder, tmp_path, photo):
    model = open_model(shutil.copytree(folder, tmp_path / "model"))
    save_model(model.folder, model.config, {name: -one for name, one in model.read_weights()[0].items()})
    changed, pixels = tf_i2i.load(model.folder), photo(20, 24)
    found = changed.backend.translate(pixels, ONE)
    assert not changed.backend.engines
    assert_allclose(found, changed.translate(pixels, tile=0), atol=1)
    assert np.abs(found - tf_i2i.load(folder).translate(pixels).astype(int)).max() > 5


def test_a_damaged_graph_or_one_of_another_form_is_not_used(folder, tmp_path):
    model = open_model(shutil.copytree(folder, tmp_path / "model"))
    assert Instant.open(model, "a2b")
    assert not Instant.open(open_model(model.folder, {"model.upsampling": "transposed"}), "a2b")
    (model.folder / OWN_GRAPH).write_bytes((folder / OWN_GRAPH).read_bytes()[:999])
    assert not Instant.open(model, "a2b")


@pytest.mark.parametrize(("weights", "blocks"), [("starry_night", 6), ("chinese_painting", 4)])
def test_weights_that_do_not_fit_a_presets_graph_are_refused(weights, blocks, tmp_path, photo):
    preset = "cyclegan_small" if blocks == 6 else "gatys_feedforward"
    save_model(tmp_path, load_config(preset, {"directions": ["a2b"]}), open_model(weights).read_weights()[0])
    with pytest.raises(tf_i2i.UserError, match="do not fit"):
        tf_i2i.load(tmp_path).translate(photo(20, 20))


@pytest.mark.parametrize("name", builtin_models())
def test_built_in_models_have_a_graph(name):
    assert Instant.open(open_model(name), "a2b")


@pytest.fixture(scope="module", params=[n for n in presets() if isinstance(load_config(n), TrainingConfig)])
def preset_model(request, tmp_path_factory):
    """A preset's finished model, with every weight off its first value."""
    method, random = build_method(load_config(request.param)), np.random.default_rng(0)
    tensors = {
        name: weight.numpy() + random.normal(0, 0.1 if weight.ndim == 1 else 0.01, weight.shape).astype("f")
        for name, weight in method.weights().items()
    }
    folder = tmp_path_factory.mktemp(request.param)
    save_model(folder, method.config, tensors, len(method.stage_steps()) - 1)
    yield folder
    shutil.rmtree(folder)


def test_every_preset_has_a_graph_that_agrees_with_tensorflow(preset_model, photo):
    model, pixels = tf_i2i.load(preset_model), photo(45, 62)
    code = np.linspace(-1, 1, model.style_size, dtype=np.float32) if model.style_size else None
    for direction in model.directions:
        assert hollow.outline(model.backend.model, direction), "run: python -m tf_i2i.exporting.instant"
        wanted = model.translate(pixels, direction, code, tile=0)
        assert wanted.std() > 5
        assert_allclose(model.translate(pixels, direction, code), wanted, atol=1)
        if not hollow.is_wide(model.backend.model.config):
            assert_allclose(model.backend.instant(direction).translate(pixels, code), wanted, atol=1)
