import pytest

from tf_i2i.errors import UserError
from tf_i2i.media import list_pictures


def test_pictures_are_listed_and_litter_is_not(tmp_path):
    root = tmp_path / ".cache"
    pictures = ["B.JPG", "a.png", "sub/deep/[1] 山水.webp", "z.jpg/inside.tiff"]
    litter = ["._a.png", ".git/a.png", "__MACOSX/a.png", "@eaDir/a.jpg", "Thumbs.db", "a.txt", "clip.mp4"]
    for name in pictures + litter:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    assert list_pictures(root) == [root / name for name in pictures]
    assert list_pictures(str(root / "a.png")) == [root / "a.png"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    for name in ("data", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.png").touch()
    (tmp_path / "data/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "data")
    assert list_pictures(tmp_path / "data") == [tmp_path / "data/a.png", tmp_path / "data/more/a.png"]


def test_nothing_to_list(tmp_path):
    for path, cause in [(tmp_path, "no pictures"), (tmp_path / "typo", "does not exist"), ("", "empty")]:
        with pytest.raises(UserError, match=cause):
            list_pictures(path)


def test_a_name_that_starts_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~photo.jpg").touch()
    assert [path.name for path in list_pictures("~photo.jpg")] == ["~photo.jpg"]
