import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tf_i2i.errors import UserError
from tf_i2i.media import Picture


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "YCbCr", "HSV"])
def test_pil_modes(noise, mode):
    image = Image.fromarray(noise(4, 5, 4)).convert("RGBA" if "A" in mode else "RGB").convert(mode)
    expected = image.convert("RGBA" if "A" in mode else "RGB")
    assert_allclose(np.array(Picture.from_pil(image).to_pil()), np.array(expected), atol=1)


def test_a_pil_image_is_turned_upright_and_left_untouched(ramp):
    image = Image.fromarray(ramp)
    image.getexif()[0x0112] = 8
    assert_array_equal(Picture.from_pil(image).to_array(), np.rot90(ramp))
    assert (image.size, image.getexif()[0x0112]) == ((40, 24), 8)


@pytest.mark.parametrize(
    ("shape", "channels"),
    [((4, 5), [0, 0, 0]), ((4, 5, 1), [0, 0, 0]), ((4, 5, 2), [0, 0, 0, 1]), ((4, 5, 4), [0, 1, 2, 3])],
)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_arrays_come_back(shape, channels, dtype):
    array = np.random.default_rng(0).random(shape).astype(dtype)
    result = Picture.from_array(array).to_array(dtype)
    assert result.dtype == dtype
    assert_allclose(result, np.atleast_3d(array)[..., channels], atol=2e-5)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((2, 2, 3), 255.0), r"\[0, 1\].*255"),
        (np.full((2, 2, 3), np.nan), "nan"),
        (np.zeros((3, 8, 8), np.uint8), r"\[3, 8, 8\]"),
        (np.zeros((1, 8, 8, 3), np.uint8), "shape"),
        (np.zeros((0, 8, 3), np.uint8), "shape"),
        (np.zeros((8, 8, 3), np.int64), "int64"),
    ],
)
def test_ambiguous_arrays_are_refused(array, cause):
    with pytest.raises(UserError, match=cause):
        Picture.from_array(array)


def test_importing_media_loads_no_heavy_library():
    code = "import sys, tf_i2i.media; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tensorflow", "av", "imagecodecs", "tifffile", "pillow_heif"} & set(modules.split())
