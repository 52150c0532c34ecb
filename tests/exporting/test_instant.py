import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import tf_i2i
from tf_i2i.exporting import instant
from tf_i2i.inference.instant import Instant
from tf_i2i.models.stored import builtin_models, open_model, save_model


@pytest.fixture(scope="module")
def folder(stored, tmp_path_factory):
    copy = shutil.copytree(stored("gatys_feedforward"), tmp_path_factory.mktemp("instant") / "model")
    instant.write(open_model(copy), "a2b")
    return copy


@given(height=st.integers(1, 40), width=st.integers(1, 40), dtype=st.sampled_from([np.uint8, np.uint16]))
def test_any_size_is_translated_without_building_a_network(folder, loaded, height, width, dtype):
    white = np.iinfo(dtype).max
    pixels, model = (
        np.random.default_rng(0).integers(0, white, (height, width, 3), dtype),
        tf_i2i.load(folder),
    )
    wanted = loaded("gatys_feedforward").translate(pixels, tile=0)
    assert_allclose(model.translate(pixels), wanted, atol=white / 255)
    assert not model.backend.engines


def test_tiles_and_large_pictures_go_to_the_engine(folder, photo):
    tiled, large = tf_i2i.load(folder), tf_i2i.load(folder)
    tiled.translate(photo(20, 20), tile=16)
    large.backend.instant("a2b").graph.traits.most_pixels = 399
    large.translate(photo(20, 20))
    assert tiled.backend.engines
    assert large.backend.engines


def test_a_stale_or_damaged_graph_is_not_used(folder, tmp_path):
    model = open_model(shutil.copytree(folder, tmp_path / "model"))
    assert Instant.open(model, "a2b")
    assert not Instant.open(open_model(model.folder, {"model.upsampling": "transposed"}), "a2b")
    save_model(model.folder, model.config, {name: 2 * one for name, one in model.read_weights()[0].items()})
    assert not Instant.open(model, "a2b")
    (model.folder / "a2b.litert.npz").write_bytes((folder / "a2b.litert.npz").read_bytes()[:999])
    assert not Instant.open(model, "a2b")


@pytest.mark.parametrize("name", builtin_models())
def test_built_in_graphs_match_their_weights(name, photo):
    model, pixels = tf_i2i.load(name), photo(75, 102)
    for direction in model.directions:
        graph = model.backend.instant(direction)
        assert graph, "run: python -m tf_i2i.exporting.instant"
        assert_allclose(graph.translate(pixels, None), model.translate(pixels, direction, tile=0), atol=1)
