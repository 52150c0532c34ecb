import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

from tf_i2i.errors import UserError
from tf_i2i.media import Frame, Picture, check_output, map_picture, read_picture, write_picture, write_rgb

SUFFIXES = [".jpg", ".png", ".webp", ".gif", ".tif", ".avif", ".heic", ".bmp", ".ppm", ".tga"]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("size", [(1, 1), (5, 7)])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_keeps_any_size(tmp_path, ramp, suffix, size, dtype):
    pixels = ramp[: size[0], : size[1]]
    write_rgb(tmp_path / f"a{suffix.upper()}", pixels.astype(dtype) * (np.iinfo(dtype).max // 255))
    (path,) = tmp_path.iterdir()
    picture = read_picture(path)
    assert_allclose(picture.to_array(np.uint8), pixels, atol=10)
    assert picture.to_array().dtype == (dtype if suffix in (".png", ".tif", ".avif", ".heic") else np.uint8)


@given(
    st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([3, 4])),
    st.sampled_from([np.uint8, np.uint16]),
    st.sampled_from([".png", ".tiff"]),
)
def test_lossless_formats_keep_depth_and_alpha(tmp_path_factory, shape, dtype, suffix):
    samples = np.random.default_rng(0).integers(1, np.iinfo(dtype).max + 1, shape, dtype)
    path = tmp_path_factory.mktemp("lossless") / f"a{suffix}"
    write_picture(path, Picture.from_array(samples))
    assert_array_equal(read_picture(path).to_array(), samples, strict=True)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".gif", ".tif", ".avif", ".heic", ".tga"])
def test_alpha_is_set_aside_and_restored(tmp_path, ramp, suffix):
    alpha = np.where(np.arange(40) < 16, 0, 255).astype(np.uint8) * np.ones((24, 1), np.uint8)
    Image.fromarray(np.dstack([ramp, alpha])).save(tmp_path / "in.png")
    map_picture(tmp_path / "in.png", tmp_path / f"out{suffix}", np.invert)
    (frame,) = read_picture(tmp_path / f"out{suffix}").frames
    assert_allclose(frame.alpha, alpha, atol=4)
    assert_allclose(frame.rgb[:, 20:], 255 - ramp[:, 20:], atol=12)


def test_a_format_without_alpha_gets_a_white_ground(tmp_path):
    write_picture(tmp_path / "a.bmp", Picture.from_array(np.uint8([[[0, 9, 0, 0], [0, 255, 0, 51]]])))
    assert np.array(Image.open(tmp_path / "a.bmp")).tolist() == [[[255, 255, 255], [204, 255, 204]]]


@pytest.mark.parametrize("loops", [0, 1, 3])
@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".avif"])
def test_animations_keep_frames_and_timing(tmp_path, ramp, suffix, loops):
    frames = tuple(Frame(ramp + 15 * index, duration=time) for index, time in enumerate([40, 250, 70]))
    write_picture(tmp_path / f"a{suffix}", Picture(frames, loops))
    read = read_picture(tmp_path / f"a{suffix}")
    assert [frame.duration for frame in read.frames] == [40, 250, 70]
    assert read.loops == (0 if suffix == ".avif" else loops)
    assert_allclose([frame.rgb for frame in read.frames], [frame.rgb for frame in frames], atol=12)
    if suffix == ".gif":
        assert Image.open(tmp_path / "a.gif").info.get("loop") == {0: 0, 1: None, 3: 2}[loops]


def test_gif_timing_does_not_drift(tmp_path, ramp):
    frames = tuple(Frame(ramp + index, duration=100 / 3) for index in range(6))
    write_picture(tmp_path / "a.gif", Picture(frames, 0))
    assert (
        sum(frame.info["duration"] for frame in ImageSequence.Iterator(Image.open(tmp_path / "a.gif"))) == 200
    )


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_a_moving_sprite_leaves_no_trail(tmp_path, suffix):
    masks = np.uint8([[[255, 0, 0]], [[0, 255, 0]], [[0, 0, 0]], [[0, 0, 255]]])
    frames = tuple(Frame(np.zeros((1, 3, 3), np.uint8), mask, 100) for mask in masks)
    write_picture(tmp_path / f"a{suffix}", Picture(frames, 0))
    assert_array_equal([frame.alpha for frame in read_picture(tmp_path / f"a{suffix}").frames], masks)


def test_pages_go_where_they_fit(tmp_path, ramp, caplog):
    write_picture(tmp_path / "a.tif", Picture((Frame(ramp), Frame(ramp[:5]))))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert [page.shape for page in tiff.pages] == [(24, 40, 3), (5, 40, 3)]
    seen = []
    map_picture(tmp_path / "a.tif", tmp_path / "a.png", lambda rgb: seen.append(rgb.shape) or rgb)
    assert seen == [(24, 40, 3)]
    assert caplog.text.count("first of 2 pages") == 1


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_private_metadata_is_not_copied(tmp_path, ramp, suffix):
    exif = Image.Exif()
    exif[0x013B] = "SECRET artist"
    exif.get_ifd(0x8825)[0x0012] = "SECRET place"
    Image.fromarray(ramp).save(tmp_path / "in.jpg", exif=exif, comment="SECRET", xmp=b"<x>SECRET</x>")
    map_picture(tmp_path / "in.jpg", tmp_path / f"out{suffix}", np.invert)
    assert b"SECRET" not in (tmp_path / f"out{suffix}").read_bytes()


def test_jpeg_keeps_fine_colour(tmp_path, noise):
    pixels = noise(32, 32, 3)
    write_rgb(tmp_path / "a.jpg", pixels)
    assert np.abs(np.array(Image.open(tmp_path / "a.jpg"), int) - pixels).mean() < 5


def test_a_failed_write_leaves_the_old_file(tmp_path, ramp, monkeypatch):
    def fill_the_disk(image, path, *args, **options):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.png").write_bytes(b"old")
    monkeypatch.setattr(Image.Image, "save", fill_the_disk)
    with pytest.raises(UserError, match="No space"):
        write_rgb(tmp_path / "a.png", ramp)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_side_too_long_is_refused_before_the_work(tmp_path):
    Image.new("RGB", (17000, 1)).save(tmp_path / "wide.png")
    with pytest.raises(UserError, match="16383"):
        map_picture(tmp_path / "wide.png", tmp_path / "wide.webp", pytest.fail)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("out.jgp", "did you mean '.jpg'"), ("out", "no extension"), ("file/out.png", "Not a directory")],
)
def test_check_output(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=cause):
        check_output(tmp_path / name)
