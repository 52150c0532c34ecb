"""The front, over back ends whose results are plain to see."""

import logging

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tf_i2i import UserError, media
from tf_i2i.inference import Backend, Interrupted, Translator

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)


class Negative(Backend):
    name = "negative"

    def __init__(self, **traits):
        vars(self).update(traits)
        self.calls = []

    def translate(self, pixels, request):
        self.calls.append((pixels.shape[:2], request))
        return np.invert(pixels)

    def encode_style(self, pixels, direction):
        return pixels.mean((0, 1), np.float32)


class Stopped(Negative):
    def translate(self, pixels, request):
        raise Interrupted(np.full_like(pixels, 7))


def styled():
    return Translator(Negative(style_size=3, encodes_styles=True, tiles=True))


@pytest.mark.parametrize("dtype, white", [("uint8", 255), ("uint16", 65535), ("float32", 1), ("float64", 1)])
def test_an_array_comes_back_in_its_type_with_its_alpha(dtype, white):
    rgba = (np.random.default_rng(0).uniform(0.01, 1, (3, 5, 4)) * white).astype(dtype)
    result = Translator(Negative()).translate(rgba)
    assert result.dtype == dtype
    assert_allclose(result, np.dstack([white - rgba[..., :3], rgba[..., 3]]), atol=1e-5)


def test_a_path_or_image_gives_an_upright_image(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(PIXELS).save(tmp_path / "turned.png", exif=exif)
    for image in tmp_path / "turned.png", str(tmp_path / "turned.png"), Image.open(tmp_path / "turned.png"):
        result = Translator(Negative()).translate(image)
        assert isinstance(result, Image.Image)
        assert_array_equal(result, 255 - np.rot90(PIXELS, -1))


def test_max_side_shrinks_the_work_and_not_the_result(caplog):
    caplog.set_level(logging.INFO, "tf_i2i")
    translator = Translator(Negative(max_side=10))
    for max_side in 0, 5, 100:
        assert translator.translate(PIXELS, max_side=max_side).shape == PIXELS.shape
    assert not caplog.messages
    translator.translate(PIXELS), translator.translate(PIXELS)
    assert [size for size, _ in translator.backend.calls] == [(12, 20), (3, 5), (12, 20), (6, 10), (6, 10)]
    assert caplog.messages == ["working at 10 px, the default of negative; --max_side=0 is full size"]


def test_style_codes_come_from_nothing_seeds_pictures_and_blends():
    code = styled().style_code
    assert_array_equal(code(), [0, 0, 0])
    assert_array_equal(code(style_seed=5), np.random.RandomState(5).standard_normal(3).astype(np.float32))
    assert_allclose(code(PIXELS), PIXELS.mean((0, 1)), rtol=1e-5)
    assert_allclose(code([1, 2, 3]), [1, 2, 3])
    assert_allclose(code([np.ones(3), np.zeros(3)]), [0.5] * 3)
    assert_allclose(code(np.ones(3), 5, style_weights=[1, 3]), 0.25 + 0.75 * code(style_seed=5), rtol=1e-6)


def test_a_back_end_can_have_the_style_pictures_themselves():
    translator = Translator(Negative(needs_style_pictures=True))
    translator.translate(PIXELS, style=[PIXELS, Image.new("L", (2, 2), 9)], style_weights=["3", "1"])
    (first, first_share), (second, second_share) = translator.backend.calls[0][1].styles
    assert_array_equal(first, PIXELS)
    assert_array_equal(second, np.full((2, 2, 3), 9))
    assert (first_share, second_share) == (0.75, 0.25)


def test_a_sheet_shows_the_input_and_successive_seeds_or_a_blend():
    translator = styled()
    sheet = translator.style_sheet(np.full((30, 90, 3), 50, np.uint8), 3, style_seed=4)
    assert [np.count_nonzero((sheet == grey).all(2)) // 2700 for grey in (50, 205)] == [1, 3]
    translator.style_sheet(PIXELS, 3, style=[np.zeros(3), np.full(3, 2)])
    codes = [request.code for _, request in translator.backend.calls]
    assert_allclose(
        codes, [*(translator.style_code(style_seed=n) for n in (4, 5, 6)), [0] * 3, [1] * 3, [2] * 3]
    )


STYLED, GATYS = {"style_size": 3, "encodes_styles": True}, {"needs_style_pictures": True}


@pytest.mark.parametrize(
    "traits, options, message",
    [
        ({}, {"direction": "b2a"}, "translates a2b, not 'b2a'"),
        ({}, {"style": PIXELS}, "no style input, so --style does"),
        ({}, {"style_seed": 0}, "no style input, so --style_seed does"),
        ({}, {"sheet": 4}, "no style input, so --sheet does"),
        ({}, {"max_side": -1}, "--max_side must be"),
        ({}, {"max_side": 2.5}, "--max_side must be"),
        ({}, {"tile": 64}, "cannot work in tiles"),
        ({"tiles": True}, {"tile": 3}, "16 or more"),
        ({"style_size": 3}, {"style": PIXELS}, "no style encoder"),
        (STYLED, {"style": "missing.png"}, "missing.png does not exist"),
        (STYLED, {"style": np.ones(4)}, "is 3 finite numbers"),
        (STYLED, {"style": [1, 2, np.nan]}, "is 3 finite numbers"),
        (STYLED, {"style_seed": -1}, "--style_seed must be"),
        (STYLED, {"style_seed": 2**32}, "--style_seed must be"),
        (STYLED, {"style_seed": [1, 2], "style_weights": [1]}, "each style: 2, not 1"),
        (STYLED, {"style_seed": [1, 2], "style_weights": [0, 0]}, "not all 0"),
        (STYLED, {"style_seed": 1, "style_weights": ["half"]}, "must be numbers"),
        (STYLED, {"sheet": 1}, "--sheet must be"),
        (STYLED, {"sheet": 101}, "--sheet must be"),
        (STYLED, {"sheet": 4, "style": PIXELS}, "two styles to blend"),
        (STYLED, {"sheet": 4, "style_seed": [1, 2], "style_weights": [1, 2]}, "its own weights"),
        (GATYS, {}, "give --style"),
        (GATYS, {"style": PIXELS, "style_seed": 1}, "no --style_seed"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(traits, options, message, tmp_path):
    media.write_rgb(tmp_path / "in.png", PIXELS)
    backend = Negative(**traits)
    with pytest.raises(UserError, match=message):
        Translator(backend).translate_files(tmp_path / "in.png", tmp_path / "out.png", **options)
    assert not backend.calls and not (tmp_path / "out.png").exists()


def test_a_style_picture_is_never_overwritten(tmp_path):
    for name in "in.png", "style.png":
        media.write_rgb(tmp_path / name, PIXELS)
    with pytest.raises(UserError, match="style picture"):
        styled().translate_files(
            tmp_path / "in.png", tmp_path / "style.png", True, style=tmp_path / "style.png"
        )
    assert_array_equal(media.read_rgb(tmp_path / "style.png"), PIXELS)


def test_ctrl_c_hands_over_the_picture_so_far():
    with pytest.raises(KeyboardInterrupt) as stop:
        Translator(Stopped()).translate(Image.fromarray(PIXELS), max_side=5)
    assert stop.value.picture == Image.new("RGB", (20, 12), (7, 7, 7))


def test_ctrl_c_saves_a_single_file_but_leaves_a_folder_job_to_be_finished(tmp_path):
    media.write_rgb(tmp_path / "in/a.png", PIXELS)
    for source, target in ("in/a.png", "a.png"), ("in", "out"):
        with pytest.raises(KeyboardInterrupt):
            Translator(Stopped()).translate_files(tmp_path / source, tmp_path / target)
    assert_array_equal(media.read_rgb(tmp_path / "a.png"), np.full_like(PIXELS, 7))
    assert not (tmp_path / "out/a.png").exists()


def test_ctrl_c_leaves_an_earlier_result_alone(tmp_path):
    for name in "in.png", "out.png":
        media.write_rgb(tmp_path / name, PIXELS)
    with pytest.raises(KeyboardInterrupt):
        Translator(Stopped()).translate_files(tmp_path / "in.png", tmp_path / "out.png", overwrite=True)
    assert_array_equal(media.read_rgb(tmp_path / "out.png"), PIXELS)
    assert_array_equal(media.read_rgb(tmp_path / "out.unfinished.png"), np.full_like(PIXELS, 7))
