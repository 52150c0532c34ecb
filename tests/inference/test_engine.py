from collections import Counter

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

from tests.tiny import TINY
from tf_i2i import UserError, layers, load
from tf_i2i.inference import Request, engine, maps, stored, strips, sweeps, whole
from tf_i2i.inference.any_size import AnySize
from tf_i2i.inference.backend import unchanged
from tf_i2i.inference.crew import Crew
from tf_i2i.inference.outline import Outline, Step
from tf_i2i.inference.unrolling import unroll
from tf_i2i.networks import ResNetGenerator
from tf_i2i.networks.generator import Generator

TENTH_OF_A_GREY_LEVEL = 26


def half_dark(height, width):
    """uint16 noise whose left half is dark: norms that saw one tile each would even it out."""
    pixels = np.random.default_rng(0).integers(0, 16000, (height, width, 3), np.uint16)
    pixels[:, width // 2 :] += 45000
    return pixels


def maps_of(runner, pixels, tile=None):
    every = runner.mapper.maps(strips.Pixels(pixels), Request(tile=tile), 1, unchanged)
    return [*every, strips.Held(every[-1])]


def limit_memory(monkeypatch, small, large):
    """With bands of one row of tiles, as a huge picture has."""
    for name, value in {
        "SMALL_MEMORY": small,
        "LARGE_MEMORY": large,
        "BAND_VALUES": 1,
        "BAND_TILES": 0,
    }.items():
        monkeypatch.setattr(sweeps, name, value)


def engine_of(generator):
    return engine.Engine(unroll(generator), generator.get_weights())


def by_keras(generator, pixels, code=None):
    return AnySize(generator, code)(pixels[None].astype(np.float32) / 65535)[0].numpy() * 65535


@pytest.mark.parametrize("method", TINY)
@settings(max_examples=4)
@given(height=st.integers(2, 50), width=st.integers(2, 50), tile=st.sampled_from([None, 0, 16, 23]))
@example(height=33, width=49, tile=16)
def test_tiles_equal_the_whole_picture(method, loaded, height, width, tile):
    model, pixels = loaded(method), half_dark(height, width)
    code = model.style_code(style_seed=3) if model.style_size else None
    expected = by_keras(model.backend.method.generators["a2b"], pixels, code)
    assert_allclose(model.translate(pixels, style=code, tile=tile), expected, atol=TENTH_OF_A_GREY_LEVEL)


@pytest.mark.parametrize("method", TINY)
@pytest.mark.parametrize("memory", [0, 25_000, 45_000])
def test_maps_that_are_computed_again_give_the_same_picture(method, memory, loaded, monkeypatch):
    model, pixels = loaded(method), half_dark(68, 20)
    expected = model.translate(pixels, tile=16)
    limit_memory(monkeypatch, memory, memory)
    assert_array_equal(model.translate(pixels, tile=16), expected)


def test_a_half_grown_pyramid_is_tiled_too(loaded, monkeypatch):
    generator, pixels = loaded("single_pair").backend.method.generators["a2b"], half_dark(41, 37)
    monkeypatch.setattr(generator, "depth", 1)
    result = engine_of(generator).translate(pixels, Request(tile=16))
    assert_allclose(result, by_keras(generator, pixels), atol=TENTH_OF_A_GREY_LEVEL)


class Unusual(Generator):
    """Geometries and operations that no method uses."""

    def __init__(self):
        super().__init__()
        self.down = layers.Convolution(5, 4, stride=2, reflect=True)
        self.dilated = layers.Convolution(5, 3, dilation=2)
        self.norm = layers.LayerNormalization()
        self.up = layers.Convolution(3, 3, upsampling="nearest")

    def call(self, images):
        features = self.down(images)
        features = self.norm(features * ops.sigmoid(20 * self.dilated(features)))
        return ops.tanh(self.up(features) + 0.5 * images)


class UnusualWithStyle(Generator):
    style_size = 2

    def __init__(self):
        super().__init__()
        self.head, self.tail = layers.Convolution(4, 3), layers.Convolution(3, 1)
        self.gate, self.shift = keras.layers.Dense(4, "sigmoid"), keras.layers.Dense(4)

    def call(self, images, style):
        features = ops.leaky_relu(ops.leaky_relu(20 * self.head(images), -0.5) + 0.1, 0.3)
        features = features + ops.leaky_relu(ops.leaky_relu(20 * self.head(images), -0.5), 0.3)
        return ops.tanh(self.tail(features * self.gate(style) + self.shift(ops.tanh(style))) * 20)

    def build(self, images_shape, style_shape):
        pass


def test_a_style_may_go_through_any_operations():
    generator, pixels, code = UnusualWithStyle(), half_dark(20, 36), np.float32([0.5, -1])
    expected = by_keras(generator, pixels, code)
    result = engine_of(generator).translate(pixels, Request(tile=16, code=code))
    assert_allclose(result, expected, atol=TENTH_OF_A_GREY_LEVEL)


def test_any_generator_of_our_layers_and_pointwise_operations_is_tiled():
    generator, pixels = Unusual(), half_dark(35, 41)
    expected = by_keras(generator, pixels)
    result = engine_of(generator).translate(pixels, Request(tile=16))
    assert_allclose(result, expected, atol=TENTH_OF_A_GREY_LEVEL)


@pytest.mark.parametrize("upsampling", ["transposed", "nearest"])
def test_wide_layers_equal_keras_at_several_sizes(upsampling):
    generator = ResNetGenerator(16, 1, upsampling).create_weights()
    runner = engine_of(generator)
    for size, tile in ((59, 70), 32), ((27, 90), 100_000), ((96, 85), None):
        pixels = half_dark(*size)
        result = runner.translate(pixels, Request(tile=tile))
        assert_allclose(result, by_keras(generator, pixels), atol=TENTH_OF_A_GREY_LEVEL)


@pytest.mark.parametrize("tile", [None, 0])
@pytest.mark.parametrize("size", [(1, 1), (30, 45)])
def test_a_blank_picture_stays_blank(loaded, size, tile):
    """Each norm would multiply any rounding error by 1 / sqrt(epsilon)."""
    model = loaded("adalin")
    result = model.translate(np.full((*size, 3), 201, np.uint8), tile=tile)
    assert_array_equal(result, np.broadcast_to(result[0, 0], (*size, 3)))


def test_a_flat_map_normalises_to_exact_zeros():
    """Zero padding would turn any remainder into an edge, and the next norms would magnify that."""
    keras.utils.set_random_seed(0)
    runner = engine_of(ResNetGenerator(16, 2).create_weights())
    result = runner.translate(np.full((64, 80, 3), (200, 30, 90), np.uint8), Request())
    assert_array_equal(result, 128)


def test_a_gpu_falls_back_to_tiles_unless_they_are_forbidden(loaded, monkeypatch):
    backend, pixels, asked = loaded("cyclegan").backend, half_dark(20, 20), []
    expected = by_keras(backend.method.generators["a2b"], pixels)

    def exhausted(*_):
        asked.append(True)
        raise tf.errors.ResourceExhaustedError(None, None, "out of memory")

    monkeypatch.setattr(stored, "has_gpu", lambda: True)
    monkeypatch.setattr(whole, "_statistics", exhausted)
    backend.translate(pixels, Request(pictures=1))
    assert not asked
    assert_allclose(backend.translate(pixels, Request()), expected, atol=TENTH_OF_A_GREY_LEVEL)
    assert asked and ("a2b", True) in backend.engines
    with pytest.raises(UserError, match="--tile=0"):
        backend.translate(pixels, Request(tile=0))


@pytest.mark.parametrize("upsampling", ["transposed", "nearest"])
def test_a_gpu_gets_no_more_than_a_tile(upsampling, monkeypatch):
    generator, pixels, sides = ResNetGenerator(2, 1, upsampling).create_weights(), half_dark(24, 60), []
    expected, convolve = by_keras(generator, pixels), whole.kernels.convolve
    monkeypatch.setattr(
        whole.kernels, "convolve", lambda x, *rest: sides.extend(x.shape[1:3]) or convolve(x, *rest)
    )
    runner = engine.Engine(unroll(generator), generator.get_weights(), whole.GpuConvolution)
    assert_allclose(runner.translate(pixels, Request(tile=16)), expected, atol=TENTH_OF_A_GREY_LEVEL)
    assert max(sides) == 16 + 6


def test_a_generator_of_one_channel_gives_grey():
    steps = [Step("convolution", [0], 1, [0, 1])]
    weights = [np.broadcast_to(np.float32(1 / 3), (1, 1, 3, 1)), np.broadcast_to(np.float32(0), 1)]
    pixels = half_dark(5, 6)
    result = engine.Engine(Outline(steps, 4, 1), weights).translate(pixels, Request())
    assert_allclose(result, pixels.mean(2, keepdims=True).repeat(3, 2), atol=1)


def test_a_hundred_megapixels_through_a_wide_model_are_planned_within_the_limit():
    runner = engine_of(ResNetGenerator(64, 9).create_weights())
    pixels = np.broadcast_to(np.uint8(0), (8000, 12000, 3))
    assert sweeps.Plan.choose(maps_of(runner, pixels)).memory <= 8e9


@pytest.mark.parametrize("channels, megapixels", [(64, 12), (16, 48)])
def test_a_huge_picture_is_planned_in_about_two_gigabytes_for_little_extra_work(channels, megapixels):
    runner = engine_of(ResNetGenerator(channels, 2).create_weights())
    for height in 2000, 6000:
        pixels = np.broadcast_to(np.uint8(0), (height, megapixels * 10**6 // height, 3))
        every = maps_of(runner, pixels)
        plan = sweeps.Plan.choose(every)
        assert plan.memory < 2.15e9
        assert plan.work < 2 * sum(one.work for one in every if isinstance(one, maps.Stored))


def test_a_camera_picture_through_a_built_in_model_repeats_only_the_first_layer():
    """Its 16 channels at full size are needed again at the end. Without them, the rest fits."""
    runner = load("chinese_painting").backend.engine("a2b")
    plan = sweeps.Plan.choose(maps_of(runner, np.broadcast_to(np.uint8(0), (4000, 6000, 3))))
    times = Counter(one for sweep in plan.sweeps for one in sweep.stored if one.products)
    assert [(one.size, one.channels) for one in times if times[one] > 1] == [((4000, 6000), 16)]
    assert plan.memory < 2.15e9


def test_the_bands_that_are_held_stay_near_the_plan(loaded, monkeypatch):
    limit_memory(monkeypatch, 0, 30_000)
    every = maps_of(loaded("cyclegan").backend.engine("a2b"), half_dark(512, 16), 16)
    kept, plan = [one for one in every[:-1] if isinstance(one, maps.Stored)], sweeps.Plan.choose(every)
    held = [sum(band.nbytes for one in kept for _, band in one.bands) for _ in plan.run(Crew(1))]
    assert plan.memory / 2 < max(held) <= plan.memory < sum(4 * one.count for one in kept) / 5
    assert not any(one.bands for one in kept)


@pytest.mark.parametrize("combined", [maps.Sum, maps.Joined])
def test_maps_of_different_sizes_never_reach_the_compiled_loops(combined):
    with pytest.raises(ValueError, match="sizes"):
        combined([strips.Pixels(half_dark(6, width)) for width in (4, 2)])


def test_a_row_that_was_released_cannot_be_read():
    picture = strips.Pixels(half_dark(6, 4))
    for bottom in 3, 6:
        picture.extend(bottom, Crew(1))
    picture.release(4)
    assert_allclose(picture.read(range(3, 6)), half_dark(6, 4)[3:] / 32767.5 - 1, atol=1e-6)
    with pytest.raises(IndexError):
        picture.read(range(2, 6))


def test_a_large_picture_reports_its_progress(loaded, monkeypatch):
    monkeypatch.setattr(engine, "PROGRESS_FROM_PIXELS", 400)
    reports = []
    loaded("cyclegan").translate(half_dark(20, 20), progress=reports.append)
    shares = [report.done / report.total for report in reports]
    assert shares == sorted(shares) and shares[0] < 0.5 and shares[-1] == 1
