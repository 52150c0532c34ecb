import io
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from tf_i2i.errors import UserError
from tf_i2i.media import read_picture, read_rgb
from tf_i2i.media.checking import picture_size

# Linear Display P3 to linear sRGB, from the CSS Color 4 matrices.
P3_TO_SRGB = np.array([[1.22494, -0.22494, 0], [-0.04206, 1.04206, 0], [-0.01964, -0.07864, 1.09827]])
P3 = {"whitepoint": (0.3127, 0.3290), "primaries": (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)}


def encode_srgb(light):
    light = light.clip(0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def png(path, width, height, depth, colour_type, *chunks):
    header = b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    parts = [
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in (header, *chunks, (b"IEND", b""))
    ]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))
    return path


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("orientation", range(9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
def test_orientation_equals_pillows(tmp_path, ramp, suffix, orientation):
    path = tmp_path / f"photo{suffix}"
    Image.fromarray(ramp).save(path, exif=exif_with(orientation))
    expected = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(path.read_bytes()))))
    assert expected.shape == ((40, 24, 3) if orientation >= 5 else (24, 40, 3))
    assert_array_equal(read_rgb(path), expected)
    assert picture_size(path) == expected.shape[:2]


def test_orientation_of_16_bit_files(tmp_path, noise):
    samples = noise(2, 3, 3, dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extratags=[(274, "H", 1, 6)])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    png(tmp_path / "a.png", 3, 2, 16, 2, (b"IDAT", rows), (b"eXIf", exif_with(6).tobytes()[6:]))
    for path in tmp_path.iterdir():
        assert_array_equal(read_picture(path).to_array(), np.rot90(samples, -1))
        assert picture_size(path) == (3, 2)


def test_odd_metadata_does_not_stop_the_picture(tmp_path, ramp):
    history = PngImagePlugin.PngInfo()
    history.add_text("history", "edit " * 1_000_000, zip=True)
    broken_profile = bytes(16) + b"RGB " + bytes(200)
    Image.fromarray(ramp).save(
        tmp_path / "a.png", exif=b"rubbish", icc_profile=broken_profile, pnginfo=history
    )
    assert_array_equal(read_rgb(tmp_path / "a.png"), ramp)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.uint8, 1 / 255), (np.uint16, 2e-3)])
def test_a_profile_is_converted(tmp_path, ramp, dtype, tolerance):
    white = np.iinfo(dtype).max
    profile = imagecodecs.cms_profile("rgb", gamma=2.2, **P3)
    samples = ramp.astype(dtype) * (white // 255)
    tifffile.imwrite(tmp_path / "p3.tif", samples, photometric="rgb", iccprofile=profile)
    expected = encode_srgb((ramp / 255) ** 2.2 @ P3_TO_SRGB.T)
    assert_allclose(read_picture(tmp_path / "p3.tif").to_array(float), expected, atol=tolerance)


def test_a_grey_profile_is_converted(tmp_path):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    profile = imagecodecs.cms_profile("gray", whitepoint=P3["whitepoint"], gamma=1.0)
    Image.fromarray(grey).save(tmp_path / "linear.png", icc_profile=profile)
    assert_allclose(read_rgb(tmp_path / "linear.png"), np.dstack([255 * encode_srgb(grey / 255)] * 3), atol=1)


def test_an_srgb_profile_changes_nothing(tmp_path, noise):
    pixels = noise(32, 32, 3)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(pixels).save(tmp_path / "a.png", icc_profile=profile)
    assert_array_equal(read_rgb(tmp_path / "a.png"), pixels)


def test_display_p3_named_by_code_points(tmp_path):
    pixels = np.full((16, 16, 3), (200, 90, 60), np.uint8)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(pixels, 100, primaries=12, transfer=13))
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        tmp_path / "a.heic", quality=100, color_primaries=12, transfer_characteristics=13
    )
    expected = 255 * encode_srgb(((pixels / 255 + 0.055) / 1.055) ** 2.4 @ P3_TO_SRGB.T)
    for path in tmp_path.iterdir():
        assert_allclose(read_rgb(path), expected, atol=3)


def test_cmyk(tmp_path, noise):
    inks = noise(6, 5, 4)
    expected = 255 * (1 - inks[..., :3] / 255) * (1 - inks[..., 3:] / 255)
    tifffile.imwrite(tmp_path / "8.tif", inks, photometric="separated")
    tifffile.imwrite(tmp_path / "16.tif", inks.astype(np.uint16) * 257, photometric="separated")
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(tmp_path / "red.jpg")
    assert_allclose(read_rgb(tmp_path / "8.tif"), expected, atol=0.51)
    assert_allclose(read_rgb(tmp_path / "16.tif"), expected, atol=0.51)
    assert_allclose(read_rgb(tmp_path / "red.jpg")[4, 4], (255, 0, 0), atol=2)


def test_16_bits_are_scaled_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 255, 4000, 65535]], np.uint16)).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png").to_array()[0, :, 1].tolist() == [0, 255, 4000, 65535]
    assert read_rgb(tmp_path / "a.png")[0, :, 1].tolist() == [0, 1, 16, 255]


@pytest.mark.parametrize(
    ("samples", "options", "expected"),
    [
        (np.float32([[[0, 0.2, 1]]]), {"photometric": "rgb"}, [0, 13107, 65535]),
        (np.float32([[[0, 51, 255]]]), {"photometric": "rgb"}, [0, 13107, 65535]),
        (np.uint16([[[1]], [[2]], [[3]]]), {"photometric": "rgb", "planarconfig": "separate"}, [1, 2, 3]),
        (np.uint16([[[7, 9]]]), {"photometric": "minisblack", "extrasamples": [2]}, [7, 7, 7, 9]),
        (np.uint16([[[1, 2, 3, 13107]]]), {"photometric": "rgb", "extrasamples": [1]}, [5, 10, 15, 13107]),
        (np.uint16([[35]]), {"photometric": "miniswhite"}, [65500] * 3),
        (np.uint16([[[1, 2, 3]]]), {"photometric": "rgb", "byteorder": ">", "compression": "lzw"}, [1, 2, 3]),
    ],
)
def test_kinds_of_deep_tiff(tmp_path, samples, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", samples, **options)
    assert read_picture(tmp_path / "a.tif").to_array().tolist() == [[expected]]


def test_tiff_previews_are_not_pages(tmp_path, ramp):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(ramp)
        tiff.write(ramp[::2, ::2], subfiletype=1)
        tiff.write(ramp[:9])
    assert [len(frame.rgb) for frame in read_picture(tmp_path / "a.tif").frames] == [24, 9]


def test_transparency_by_key(tmp_path):
    grey = png(tmp_path / "grey.png", 2, 1, 4, 0, (b"tRNS", b"\0\x0f"), (b"IDAT", zlib.compress(b"\0\x1f")))
    assert read_picture(grey).to_array().tolist() == [[[17, 17, 17, 255], [255, 255, 255, 0]]]
    chunks = (b"PLTE", bytes([1, 2, 3, 4, 5, 6])), (b"tRNS", b"\x80"), (b"IDAT", zlib.compress(b"\0\0\1"))
    palette = png(tmp_path / "palette.png", 2, 1, 8, 3, *chunks)
    assert read_picture(palette).to_array().tolist() == [[[1, 2, 3, 128], [4, 5, 6, 255]]]


def test_a_poster_is_not_a_frame(tmp_path):
    poster, *frames = (Image.new("RGB", (4, 4), colour) for colour in ("white", "red", "blue"))
    poster.save(tmp_path / "a.png", append_images=frames, default_image=True, duration=[30, 50])
    read = read_picture(tmp_path / "a.png").frames
    assert [(frame.rgb[0, 0].tolist(), frame.duration) for frame in read] == [
        ([255, 0, 0], 30),
        ([0, 0, 255], 50),
    ]


def test_png_frames_are_blended_and_undone(tmp_path):
    def frame(number, pixel, disposal, blend):
        control = struct.pack(">5I2H2B", max(2 * number - 1, 0), 1, 1, 0, 0, 1, 10, disposal, blend)
        data = zlib.compress(bytes([0, *pixel]))
        return (b"fcTL", control), (
            (b"fdAT", struct.pack(">I", 2 * number) + data) if number else (b"IDAT", data)
        )

    undone, over = 2, 1
    red, veil, nothing = (255, 0, 0, 255), (0, 0, 255, 51), (0, 0, 0, 0)
    chunks = *frame(0, red, 0, 0), *frame(1, veil, undone, over), *frame(2, nothing, 0, over)
    path = png(tmp_path / "a.png", 1, 1, 8, 6, (b"acTL", struct.pack(">II", 3, 0)), *chunks)
    shown = [frame.to_array()[0, 0] for frame in read_picture(path).frames]
    assert_allclose(shown, [red, (204, 0, 51, 255), red], atol=1)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB"])
def test_png_animations_of_every_kind(tmp_path, noise, mode):
    first = Image.fromarray(noise(5, 4, 3)).convert(mode)
    first.save(tmp_path / "a.png", append_images=[ImageOps.flip(first)], duration=50)
    expected = np.array(first.convert("RGB"))
    assert_array_equal(
        [frame.rgb for frame in read_picture(tmp_path / "a.png").frames], [expected, expected[::-1]]
    )


def test_the_content_decides_not_the_name(tmp_path, ramp):
    Image.fromarray(ramp).save(tmp_path / "png.jpg", "PNG")
    pillow_heif.from_pillow(Image.fromarray(ramp)).save(tmp_path / "heic.jpg", quality=95)
    for path in tmp_path.iterdir():
        assert_allclose(read_rgb(path), ramp, atol=10)


def test_heic_without_its_extra(tmp_path, ramp, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(ramp)).save(tmp_path / "a.heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(UserError, match=r"a\.heic.*'heic' extra"):
        read_rgb(tmp_path / "a.heic")


def test_at_least_shrinks_a_large_jpeg_but_never_below(tmp_path):
    Image.new("RGB", (800, 400), "teal").save(tmp_path / "a.jpg", exif=exif_with(6))
    assert read_rgb(tmp_path / "a.jpg", at_least=40).shape == (200, 100, 3)
    assert read_rgb(tmp_path / "a.jpg", at_least=500).shape == (800, 400, 3)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_limit_is_applied_to_the_header(tmp_path):
    assert picture_size(png(tmp_path / "a.png", 15000, 15000, 8, 2, (b"IDAT", b"x"))) == (15000, 15000)
    with pytest.raises(UserError, match=r"b\.png.*limit of 250 megapixels"):
        read_rgb(png(tmp_path / "b.png", 16000, 16000, 8, 2, (b"IDAT", b"x")))


def test_the_limit_counts_all_frames(tmp_path, monkeypatch):
    first, *rest = (Image.new("L", (10, 10), shade) for shade in range(3))
    first.save(tmp_path / "a.gif", append_images=rest)
    monkeypatch.setattr("tf_i2i.media.opening.MAX_PIXELS", 250)
    with pytest.raises(UserError, match="3 frames together"):
        read_picture(tmp_path / "a.gif")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>", "not a picture"), (None, "no such")]
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(UserError, match=rf"a\.jpg: .*{cause}"):
        read_rgb(tmp_path / "a.jpg")


def test_a_tiff_preview_is_never_taken_for_the_picture(tmp_path):
    preview, picture = np.zeros((4, 6, 3), np.uint8), np.full((40, 60, 3), 9, np.uint8)
    tifffile.imwrite(tmp_path / "scan.tif", preview, subfiletype=1)
    with pytest.raises(UserError, match="preview"):
        read_rgb(tmp_path / "scan.tif")
    tifffile.imwrite(tmp_path / "scan.tif", picture, append=True)
    assert np.array_equal(read_rgb(tmp_path / "scan.tif"), picture)


def test_a_gif_without_delays_plays_as_in_a_browser(tmp_path):
    first, second = (Image.new("RGB", (4, 4), colour) for colour in ("red", "blue"))
    first.save(tmp_path / "quick.gif", save_all=True, append_images=[second], duration=[0, 30])
    assert [frame.duration for frame in read_picture(tmp_path / "quick.gif").frames] == [100, 30]


def test_colours_under_full_transparency_are_white(tmp_path):
    Image.fromarray(np.uint8([[[9, 8, 7, 0], [9, 8, 7, 1]]])).save(tmp_path / "cut.png")
    assert read_rgb(tmp_path / "cut.png").tolist() == [[[255, 255, 255], [9, 8, 7]]]


def test_a_png_that_names_display_p3_by_its_codes(tmp_path):
    """sRGB's pure red is (234, 51, 35) in Display P3."""
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    Image.new("RGB", (2, 2), (234, 51, 35)).save(tmp_path / "wide.png", pnginfo=chunks)
    assert_allclose(read_rgb(tmp_path / "wide.png")[0, 0], (255, 0, 0), atol=4)
