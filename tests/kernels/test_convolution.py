"""Every fast form, and its gradients of first and second order, against the plain operators."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from tf_i2i import kernels
from tf_i2i.kernels import Geometry, convolution, forms, kernel_gradient, slabs, winograd

CASES = {
    "winograd": ((1, 17, 22, 64), 64, 3, Geometry(1, 1, reflect=True)),
    "winograd_batch": ((3, 9, 11, 64), 72, 3, Geometry(1, 1)),
    "winograd_wide": ((1, 15, 14, 256), 256, 3, Geometry(1, 1, reflect=True)),
    "winograd_4x4": ((2, 13, 12, 64), 64, 4, Geometry(1, 1)),
    "winograd_dilated": ((1, 19, 21, 64), 64, 3, Geometry(1, 2, dilation=2)),
    "winograd_halving": ((2, 63, 70, 32), 128, 4, Geometry(2, 1, reflect=True)),
    "winograd_nearest": ((2, 31, 34, 128), 32, 3, Geometry(1, 1, upsampling="nearest")),
    "long_rows": ((2, 5, 19, 5), 6, 3, Geometry(1, 1)),
    "long_rows_nearest": ((1, 4, 17, 6), 5, 3, Geometry(1, 1, reflect=True, upsampling="nearest")),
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


def with_gradients(geometry, second_order=False):
    def run(*inputs):
        with tf.GradientTape() as outer:
            outer.watch(inputs)
            with tf.GradientTape() as tape:
                tape.watch(inputs)
                outputs = kernels.convolve(*inputs[:2], geometry, inputs[2])
                loss = tf.reduce_sum(tf.sin(outputs))
            first = tape.gradient(loss, inputs)
            penalty = tf.reduce_sum(tf.square(first[0]))
        return [outputs, *first, *(outer.gradient(penalty, inputs) if second_order else [])]

    return run


def assert_close(actual, expected):
    for ours, plain in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, plain, atol=5e-5 * np.abs(plain).max())


@pytest.mark.parametrize("name", CASES)
def test_form_and_gradients_under_xla(name):
    inputs, run = arguments(*CASES[name]), with_gradients(CASES[name][-1])
    assert_close(kernels.compiled(run, xla=True)(*inputs), run(*inputs))


@pytest.mark.parametrize("name", ["winograd", "narrow", "one_output", "strided"])
def test_second_order_kernel_by_kernel(name, monkeypatch):
    monkeypatch.setattr(forms, "SMALLEST_FUSED", 1)
    inputs, run = arguments(*CASES[name]), with_gradients(CASES[name][-1], second_order=True)
    assert_close(kernels.compiled(run)(*inputs), run(*inputs))


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(kernel_gradient, "ROW_SLAB_BYTES", 6000)
    monkeypatch.setattr(slabs, "SLAB_BYTES", 1)
    monkeypatch.setattr(winograd, "ONE_SLAB_BYTES", 0)
    monkeypatch.setattr(convolution, "SMALL_MAP", 0)


@pytest.mark.parametrize("name", ["winograd", "winograd_batch", "strided", "strided_4x4", "long_rows"])
def test_slabs(name, as_if_large):
    inputs, run = arguments(*CASES[name]), with_gradients(CASES[name][-1])
    assert_close(kernels.compiled(run, xla=True)(*inputs), run(*inputs))


@pytest.mark.parametrize("stride", [1, 2])
def test_the_gradient_penalty_of_a_wide_critic_crosses_slabs(stride, as_if_large, monkeypatch):
    monkeypatch.setattr(forms, "SMALLEST_FUSED", 1)
    inputs = arguments((1, 21, 18, 64), 64, 3, Geometry(stride, 1))
    run = with_gradients(Geometry(stride, 1), second_order=True)
    assert_close(kernels.compiled(run)(*inputs), run(*inputs))


def test_a_spectrum_is_shared_until_its_variable_is_written():
    geometry = CASES["winograd"][-1]
    images, first, _ = arguments(*CASES["winograd"])
    kernel = tf.Variable(first)

    def run():
        before = [kernels.convolve(x, tf.convert_to_tensor(kernel), geometry) for x in (images, -images)]
        kernel.assign(tf.square(first))
        return [*before, kernels.convolve(images, tf.convert_to_tensor(kernel), geometry)]

    expected, function = run(), kernels.compiled(run).get_concrete_function()
    kernel.assign(first)
    assert_close(function(), expected)
    calls = [op.get_attr("f").name for op in function.graph.get_operations() if "Call" in op.type]
    assert sum("spectrum" in name for name in calls) == 2


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 2), st.integers(9, 15), st.integers(9, 22), st.sampled_from([2, 6])),
    filters=st.sampled_from([1, 5]),
    size=st.integers(1, 5),
    spacing=st.sampled_from([(1, 1), (2, 1), (3, 1), (1, 2)]),
    padding=st.integers(0, 3),
    reflect=st.booleans(),
    wide=st.booleans(),
    small_map=st.sampled_from([0, 800]),
)
def test_any_geometry(shape, filters, size, spacing, padding, reflect, wide, small_map):
    geometry = Geometry(spacing[0], padding, reflect, spacing[1])
    inputs, run = arguments(shape, filters, size, geometry), with_gradients(geometry)
    with pytest.MonkeyPatch.context() as patch, forms.forms("under_xla"):
        patch.setattr(convolution, "SMALL_MAP", small_map)
        if wide:
            patch.setattr(convolution, "WINOGRAD_FROM", dict.fromkeys((2, 3, 4), (0, 0)))
        fast = run(*inputs)
    assert_close(fast, run(*inputs))


def test_the_plain_operator_is_a_padded_correlation():
    geometry = Geometry(2, 1, reflect=True)
    images, kernel, bias = (x.numpy() for x in arguments((1, 7, 8, 2), 1, 3, geometry))
    padded = np.pad(images[0], [(1, 1), (1, 1), (0, 0)], "reflect")
    expected = correlate(padded, kernel[..., 0], "valid")[::2, ::2] + bias
    np.testing.assert_allclose(kernels.convolve(images, kernel, geometry, bias)[0], expected, atol=1e-5)
