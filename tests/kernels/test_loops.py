import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tf_i2i.kernels import operators
from tf_i2i.numeric.loops import channels, machine
from tf_i2i.numeric.loops.convolution import convolution


@given(st.integers(1, 5), st.integers(1, 70), st.integers(1, 35), st.sampled_from([0, 0.2, 1]), st.booleans())
def test_rescaling_a_part_of_an_array_leaves_the_rest_alone(height, width, count, slope, add):
    random = np.random.default_rng(0)
    features, out = random.standard_normal((2, height + 2, width + 2, count + 2), np.float32)
    scale, offset = random.standard_normal((2, count), np.float32)
    part, expected = np.s_[1:-1, 1:-1, 1:-1], out.copy()
    scaled = features[part] * scale + offset
    expected[part] = np.where(scaled > 0, scaled, slope * scaled) + add * out[part]
    channels.rescale(features[part], scale, offset, slope, add, out[part])
    assert_allclose(out, expected, atol=1e-6)


@given(st.integers(1, 35))
def test_moments_of_a_part_of_an_array(count):
    features = np.random.default_rng(0).standard_normal((7, 9, count + 1), np.float32)[1:, 2:, 1:]
    expected = features.mean((0, 1), np.float64), features.var((0, 1), np.float64)
    assert_allclose(channels.moments(features), expected, atol=1e-5)
    assert_array_equal(channels.moments(np.full_like(features, 0.1))[1], 0)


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
from tf_i2i.numeric.loops.channels import moments

with numba.core.event.install_recorder("numba:run_pass") as passes:
    ones = tf.ones([1, 3, 3, 1]), tf.ones([3, 3, 1, 1])
    outputs = kernels.compiled(lambda x, k: kernels.convolve(x, k, kernels.Geometry()))(*ones)
    print(*moments(outputs.numpy()[0])[0], len(passes.buffer))
"""
    exec(script, {})
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["9.0", "0"]
