import io

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from tf_i2i import media
from tf_i2i.exporting import graph_pictures

SIZES = st.tuples(st.integers(1, 90), st.integers(1, 90))
resize = tf.function(
    graph_pictures.resize,
    [tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([2], tf.int32)],
    autograph=False,
)
decode = tf.function(graph_pictures.decode, [tf.TensorSpec([], tf.string)], autograph=False)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


@given(SIZES, SIZES)
@example((300, 149), (30, 15))
@example((300, 151), (30, 15))
@example((2, 2), (1, 3))
def test_resizing_is_pillows_to_the_bit(old, new):
    pixels = np.random.default_rng(0).integers(0, 256, (*old, 3), np.uint8)
    assert_array_equal(
        resize(pixels, new), Image.fromarray(pixels).resize(new[::-1], Image.Resampling.BICUBIC)
    )


@given(SIZES, st.integers(0, 100))
def test_the_working_size_is_the_translators(size, limit):
    assert tuple(graph_pictures.fit_long_side(tf.constant(size), limit)) == media.fit_long_side(size, limit)


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_comes_upright(orientation, endian, photo):
    exif = Image.Exif()
    exif.endian, exif[0x010F], exif[0x0112] = endian, "maker", orientation
    file = saved(Image.fromarray(photo(20, 33)), "JPEG", exif=exif)
    assert_allclose(decode(file)[0], ImageOps.exif_transpose(Image.open(io.BytesIO(file))), atol=1)


@pytest.mark.parametrize("exif", [b"", b"Exif\0\0", b"Exif\0\0MM" + b"\xff" * 40])
def test_missing_or_damaged_exif_turns_nothing(exif, photo):
    image = Image.fromarray(photo(20, 33))
    assert_array_equal(decode(saved(image, "JPEG", exif=exif))[0], decode(saved(image, "JPEG"))[0])


@pytest.mark.parametrize(
    ("mode", "format"),
    [*((mode, "PNG") for mode in ("1", "L", "LA", "P", "RGBA")), ("L", "JPEG"), ("P", "GIF"), ("RGB", "BMP")],
)
def test_other_modes_and_formats(mode, format, photo):
    file = saved(Image.fromarray(photo(20, 33)).convert(mode), format)
    rgb, alpha = decode(file)
    assert_allclose(rgb, Image.open(io.BytesIO(file)).convert("RGB"), atol=1)
    assert alpha.shape == (20, 33, int("A" in mode))


def test_colours_under_full_transparency_are_white():
    rgb, _ = decode(saved(Image.frombytes("RGBA", (2, 1), bytes([9, 8, 7, 0, 9, 8, 7, 1])), "PNG"))
    assert_array_equal(rgb, [[[255, 255, 255], [9, 8, 7]]])


@pytest.mark.parametrize("mode", ["P", "RGBA"])
def test_a_bitmap_that_tensorflow_misreads_is_refused(mode, photo):
    with pytest.raises(tf.errors.InvalidArgumentError, match="24 bits"):
        decode(saved(Image.fromarray(photo(20, 33)).convert(mode), "BMP"))


@pytest.mark.parametrize("size, fitted", [((3000, 4000), (1773, 2364)), ((2048, 2048), (2048, 2048))])
def test_a_phone_photo_is_fitted_to_the_memory(size, fitted):
    assert tuple(graph_pictures.fit_area(tf.constant(size), 2**22)) == fitted
