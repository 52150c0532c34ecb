"""The compiled convolution, and its gradients of first and second order, against the plain operators."""

from contextlib import contextmanager

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from tf_i2i import cores, kernels
from tf_i2i.inference.convolved import Convolved
from tf_i2i.inference.crew import Crew
from tf_i2i.inference.maps import Stored
from tf_i2i.kernels import Geometry, tiled
from tf_i2i.numeric import tiling
from tf_i2i.numeric.frozen import FrozenConvolution

CASES = {
    "winograd": ((1, 17, 22, 64), 64, 3, Geometry(1, 1, reflect=True)),
    "winograd_batch": ((3, 9, 11, 64), 72, 3, Geometry(1, 1)),
    "winograd_wide": ((1, 15, 14, 256), 256, 3, Geometry(1, 1, reflect=True)),
    "winograd_4x4": ((2, 13, 12, 64), 64, 4, Geometry(1, 1)),
    "winograd_dilated": ((1, 19, 21, 64), 64, 3, Geometry(1, 2, dilation=2)),
    "winograd_halving": ((2, 63, 70, 32), 128, 4, Geometry(2, 1, reflect=True)),
    "winograd_nearest": ((2, 31, 34, 128), 32, 3, Geometry(1, 1, upsampling="nearest")),
    "many_blocks": ((1, 45, 50, 24), 24, 3, Geometry()),
    "narrow": ((2, 9, 7, 5), 6, 3, Geometry(1, 1)),
    "narrow_dilated": ((2, 11, 10, 3), 5, 3, Geometry(1, 3, dilation=3)),
    "pointwise": ((2, 5, 7, 6), 5, 1, Geometry()),
    "few_outputs": ((2, 11, 9, 8), 3, 7, Geometry(1, 3, reflect=True)),
    "one_output": ((1, 8, 9, 8), 1, 4, Geometry(1, 1)),
    "few_inputs": ((1, 11, 9, 3), 8, 7, Geometry(1, 3, reflect=True)),
    "strided": ((2, 11, 12, 5), 6, 3, Geometry(2, 1)),
    "strided_4x4": ((1, 13, 10, 3), 6, 4, Geometry(2, 1, reflect=True)),
    "transposed": ((2, 5, 7, 6), 5, 3, Geometry(1, 1, upsampling="transposed")),
    "nearest": ((2, 5, 7, 6), 5, 3, Geometry(1, 1, upsampling="nearest")),
    "nearest_reflected": ((1, 7, 4, 6), 3, 3, Geometry(1, 1, reflect=True, upsampling="nearest")),
}


def arguments(shape, filters, size, geometry):
    channels = (filters, shape[-1]) if geometry.upsampling == "transposed" else (shape[-1], filters)
    random = np.random.default_rng(0)
    images, kernel, bias = (random.normal(size=s) for s in (shape, (size, size, *channels), (filters,)))
    return [tf.constant(x, tf.float32) for x in (images, kernel / np.sqrt(kernel[..., 0].size), bias)]


def with_gradients(geometry, slope=None):
    def run(*inputs):
        with tf.GradientTape() as outer:
            outer.watch(inputs)
            with tf.GradientTape() as tape:
                tape.watch(inputs)
                outputs = kernels.convolve(*inputs[:2], geometry, inputs[2], slope)
                loss = tf.reduce_sum(tf.sin(outputs))
            first = tape.gradient(loss, inputs)
            penalty = tf.add_n([tf.reduce_mean(tf.square(gradient)) for gradient in first])
        return [outputs, *first, *outer.gradient(penalty, inputs)]

    return run


def assert_close(actual, expected):
    for ours, plain in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, plain, atol=5e-5 * np.abs(plain).max())


@contextmanager
def arranged(winograd=True, threads=1):
    """As for a large picture, or a tiny one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiling, "SPECTRUM_TILES", 0)
        patch.setattr(tiling, "FEWEST_PIXELS", 0 if winograd else np.inf)
        patch.setattr(tiled, "LEAST_SHARE", 1)
        patch.setattr(cores, "for_each_operation", lambda: threads)
        tiling.tiling.cache_clear()
        yield
    tiling.tiling.cache_clear()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("winograd, threads", [(True, 1), (True, 3), (False, 2)])
def test_outputs_and_gradients(name, winograd, threads):
    inputs, run = arguments(*CASES[name]), with_gradients(CASES[name][-1])
    with arranged(winograd, threads):
        function = kernels.compiled(run).get_concrete_function(*inputs)
    assert_close(function(*inputs), run(*inputs))
    assert not any(op.type.startswith("Conv2D") for op in function.graph.get_operations())


@pytest.mark.parametrize("name", ["narrow", "few_outputs", "strided", "transposed", "nearest_reflected"])
@pytest.mark.parametrize("slope", [0.0, 0.2])
def test_with_a_relu(name, slope):
    inputs, run = arguments(*CASES[name]), with_gradients(CASES[name][-1], slope)
    with arranged(threads=2):
        assert_close(kernels.compiled(run)(*inputs), run(*inputs))


@pytest.mark.parametrize("name", CASES)
def test_frozen_weights_serve_several_sizes(name):
    geometry = CASES[name][-1]
    images, kernel, bias = (tensor.numpy() for tensor in arguments(*CASES[name]))
    program = FrozenConvolution(kernel, bias, geometry)
    for part, tile in (images[0], None), (images[0, :4, :4], None), (images[0, 1:], 8):
        layer = Convolved(Given(part), program, tile, 2)
        layer.sums = np.zeros((2, layer.channels))
        with Crew(2).assembled() as crew:
            layer.extend(layer.size[0], crew)
        expected = kernels.convolve(part[None], kernel, geometry, bias).numpy()[0]
        assert_close([layer.read(range(layer.size[0]))], [expected])
        assert_close(layer.sums, [expected.sum((0, 1)), np.square(expected).sum((0, 1))])


@given(
    form=st.sampled_from([(1, 1), (1, 40), (3, 2), (3, 3), (5, 1)]),
    filters=st.sampled_from([16, 48]),
    sides=st.tuples(st.integers(1, 12), st.integers(8, 40)),
    tile=st.sampled_from([None, 16]),
)
def test_small_frozen_kernels_equal_scipy(form, filters, sides, tile):
    (size, channels), geometry = form, Geometry(padding=form[0] // 2)
    images, kernel, bias = (x.numpy() for x in arguments((*sides, channels), filters, size, geometry))
    layer = Convolved(Given(images), FrozenConvolution(kernel, bias, geometry), tile, 1)
    layer.extend(sides[0], Crew(1))
    padded = np.pad(images, [geometry.margins, geometry.margins, (0, 0)])
    expected = np.dstack([correlate(padded, one, "valid", "direct") for one in np.unstack(kernel, axis=3)])
    assert_close([layer.read(range(sides[0]))], [expected + bias])


class Given(Stored):
    def __init__(self, values):
        super().__init__((), values.shape[:2], values.shape[2])
        self.values = values
        self.extend(len(values), None)

    def fill(self, rows, band, crew):
        band[...] = self.values


@pytest.mark.parametrize("name", CASES)
def test_windows_of_full_sides_use_the_whole_of_their_tiles(name):
    _, _, size, geometry = CASES[name]
    side = tiling.full_sides(geometry, size)[4]
    places = tiling.window_tiling(geometry, (side, side), (size, size, 8, 8)).places
    # Nearest upsampling's blocks lie across the edges.
    assert places.size == (side + 2 * (geometry.upsampling == "nearest")) ** 2


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 2), st.integers(17, 21), st.integers(17, 26), st.integers(1, 35)),
    filters=st.integers(1, 35),
    size=st.integers(1, 9),
    spacing=st.sampled_from([(1, 1), (2, 1), (3, 1), (1, 2), (2, 2)]),
    padding=st.integers(0, 3),
    reflect=st.booleans(),
    winograd=st.booleans(),
    threads=st.sampled_from([1, 5]),
)
def test_any_geometry(shape, filters, size, spacing, padding, reflect, winograd, threads):
    geometry = Geometry(spacing[0], padding, reflect, spacing[1])
    inputs, run = arguments(shape, filters, size, geometry), with_gradients(geometry)
    with arranged(winograd, threads):
        assert_close(kernels.compiled(run)(*inputs), run(*inputs))


def test_a_3x3_kernel_takes_a_quarter_of_the_multiplications():
    plan = tiling.tiling(Geometry(1, 1), (1, 64, 64, 16), (3, 3, 16, 16))
    assert plan.tiles.size == 64 * 64 * 9 // 4


def test_channels_that_do_not_fit_the_kernel_are_refused():
    images, kernel, bias = arguments(*CASES["narrow"])
    with pytest.raises(ValueError, match="4 channels"):
        kernels.compiled(kernels.convolve)(images[..., 1:], kernel, Geometry(), bias)
    with pytest.raises(ValueError, match="4 channels"):
        Convolved(
            Given(images.numpy()[0, ..., 1:]),
            FrozenConvolution(kernel.numpy(), bias.numpy(), Geometry()),
            None,
            1,
        )


def test_the_plain_operator_is_a_padded_correlation():
    geometry = Geometry(2, 1, reflect=True)
    images, kernel, bias = (x.numpy() for x in arguments((1, 7, 8, 2), 1, 3, geometry))
    padded = np.pad(images[0], [(1, 1), (1, 1), (0, 0)], "reflect")
    expected = correlate(padded, kernel[..., 0], "valid")[::2, ::2] + bias
    np.testing.assert_allclose(kernels.convolve(images, kernel, geometry, bias)[0], expected, atol=1e-5)
