import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tf_i2i.kernels import operators
from tf_i2i.numeric.loops import channels, machine, reading
from tf_i2i.numeric.loops.convolution import convolution
from tf_i2i.numeric.terms import Term, packed


@given(st.integers(1, 5), st.integers(1, 70), st.integers(1, 35), st.sampled_from([0, 0.2, 1]), st.booleans())
def test_terms_are_joined_or_added_at_any_rows_and_columns(height, width, count, slope, adds):
    random = np.random.default_rng(0)
    maps, factors = (
        random.standard_normal((2, height, width, count), np.float32),
        random.normal(size=(2, 2, count)),
    )
    addresses = maps.ctypes.data + np.arange(2 * height).reshape(2, -1) * maps.strides[1]
    first, second = (Term(addresses[n].ctypes.data, width, *factors[n], slope) for n in range(2))
    terms = packed([first, second._replace(first=0 if adds else count, adds=adds)])
    rows, columns = (random.integers(-1, side, side + 3, np.int32) for side in (height, width))
    out = np.full((height + 4, width + 5, count * (2 - adds)), np.nan, np.float32)
    reading.read(*terms, rows, columns, out)
    scaled = maps * factors[:, 0, None, None] + factors[:, 1, None, None]
    parts = np.pad(np.where(scaled > 0, scaled, slope * scaled), [(0, 0), (0, 1), (0, 1), (0, 0)])
    expected = parts.sum(0) if adds else np.concatenate(parts, -1)
    assert_allclose(out, expected[[*rows, -1]][:, [*columns, -1, -1]], atol=1e-5)


@given(st.integers(1, 9), st.integers(1, 40), st.integers(1, 35))
def test_power_sums_give_the_moments_far_from_zero(height, width, count):
    features = 1000 + np.random.default_rng(0).standard_normal((height, width, count), np.float32)
    mean, square = channels.power_sums(features) / (height * width)
    assert_allclose(mean, features.mean((0, 1), np.float64), rtol=0, atol=1e-5)
    assert_allclose(square - mean**2, features.var((0, 1), np.float64), atol=1e-5)


def test_an_output_that_does_not_fit_in_memory_is_tensorflows_error():
    too_large = tf.function(lambda x: operators.run(convolution, [x], [2**30, 2**30]), autograph=False)
    with pytest.raises(tf.errors.ResourceExhaustedError):
        too_large(tf.zeros(1))


def test_code_is_compiled_even_if_it_cannot_be_stored():
    def compiler(cache=False):
        if cache:
            raise RuntimeError("cannot cache function: no locator available")
        return lambda function: function

    assert machine.stored(lambda: 7, "seven", compiler)() == 7


def test_a_second_process_compiles_nothing():
    script = """
import numba, numpy as np, tensorflow as tf
from tf_i2i import kernels
from tf_i2i.numeric.loops.channels import power_sums

with numba.core.event.install_recorder("numba:run_pass") as passes:
    ones = tf.ones([1, 3, 3, 1]), tf.ones([3, 3, 1, 1])
    outputs = kernels.compiled(lambda x, k: kernels.convolve(x, k, kernels.Geometry()))(*ones)
    print(*power_sums(outputs.numpy()[0])[0], len(passes.buffer))
"""
    exec(script, {})
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["9.0", "0"]
