import pytest

from tf_i2i.errors import UserError
from tf_i2i.metrics.pairing import Pictures, pair_sources, pair_targets


@pytest.fixture
def folder(tmp_path_factory):
    def make(*names):
        root = tmp_path_factory.mktemp("pictures")
        for name in names:
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).touch()
        return Pictures(root)

    return make


def test_sources_are_found_by_relative_name_whatever_the_extension(folder):
    outputs = folder("a.png", "b.jpg.png", "b.png", "caf\u00e9.png", "sub/a.png", "v1.2.png")
    sources = folder(
        "0.jpg", "a.JPG", "b.jpg", "b.png", "cafe\u0301.jpg", "sub/a.jpg", "v1.2.jpg", "v1.3.jpg"
    )
    assert pair_sources(outputs, sources) == sources.paths[1:-1]


def test_a_missing_or_doubtful_source_is_refused(folder):
    with pytest.raises(UserError, match="b.png has no source .* nor have 1 more"):
        pair_sources(folder("a.png", "b.png", "c.png"), folder("a.jpg"))
    with pytest.raises(UserError, match="a.jpg or from .*a.webp"):
        pair_sources(folder("a.png"), folder("a.jpg", "a.webp"))


@pytest.mark.parametrize(
    ("outputs", "targets", "expected", "rule"),
    [
        ("ab", "x", ["x", "x"], "the one target"),
        ("bc", "abc", ["b", "c"], "same name"),
        ("abc", "xy", ["x", "y", "x"], "sorted order"),
        ("ab", "xyz", ["xz", "y"], "sorted order"),
    ],
)
def test_targets_are_paired_by_the_stated_rule(folder, outputs, targets, expected, rule):
    pairs, words = pair_targets(*(folder(*(f"{name}.png" for name in names)) for names in (outputs, targets)))
    assert ["".join(path.stem for path in paths) for paths in pairs] == expected
    assert rule in words
