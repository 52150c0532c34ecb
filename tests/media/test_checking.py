import pytest
from PIL import Image

from tf_i2i.errors import UserError
from tf_i2i.media import check_pictures, checking, write_rgb

SUFFIXES = [".jpg", ".png", ".webp", ".gif", ".tif", ".avif", ".heic", ".bmp"]


@pytest.mark.parametrize("budget", [0, 10**9])
def test_all_unreadable_files_are_named_together(tmp_path, noise, monkeypatch, budget):
    monkeypatch.setattr(checking, "DECODED_PIXELS", budget)
    for suffix in [*SUFFIXES, ".ppm", ".tga"]:
        write_rgb(tmp_path / f"good{suffix}", noise(40, 48, 3))
        data = (tmp_path / f"good{suffix}").read_bytes()
        (tmp_path / f"half{suffix}").write_bytes(data[: len(data) // 2])
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(UserError, match="cannot read 11 files") as raised:
        check_pictures(tmp_path.iterdir())
    assert all((path.name in str(raised.value)) != (path.stem == "good") for path in tmp_path.iterdir())
    assert "\n" not in str(raised.value)


def test_a_large_set_is_not_decoded(tmp_path, ramp, monkeypatch):
    paths = [tmp_path / f"{index}{suffix}" for index, suffix in enumerate(SUFFIXES)]
    for index, path in enumerate(paths):
        write_rgb(path, ramp[: 10 + index])
    paths[0].write_bytes(paths[0].read_bytes() + b"a phone's trailer")
    monkeypatch.setattr(checking, "DECODED_PIXELS", 0)
    monkeypatch.setattr(checking, "read_rgb", pytest.fail)
    assert check_pictures(paths * 10) == [(10 + index, 40) for index in range(len(paths))] * 10


def test_a_thumbnails_end_does_not_hide_a_cut(tmp_path, noise, monkeypatch):
    monkeypatch.setattr(checking, "DECODED_PIXELS", 0)
    path = tmp_path / "a.jpg"
    Image.fromarray(noise(64, 64, 3)).save(path, comment=b"\xff\xd8thumbnail\xff\xd9", progressive=True)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(UserError, match="truncated"):
        check_pictures([path])


def test_damage_inside_a_png(tmp_path, noise, monkeypatch):
    monkeypatch.setattr(checking, "DECODED_PIXELS", 0)
    path = tmp_path / "a.png"
    write_rgb(path, noise(64, 64, 3))
    data = path.read_bytes()
    path.write_bytes(data[:41] + bytes(100) + data[141:])
    with pytest.raises(UserError, match="damaged"):
        check_pictures([path])
