from tf_i2i.models.stored import builtin_models
from tf_i2i.studio.shelf import open_shelf


def test_own_models_come_first_and_no_title_is_shared(tmp_path):
    paths = [tmp_path / "ink.yaml", tmp_path / "old" / "oil.yaml", tmp_path / "new" / "oil.yaml"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("method: gatys")
    shelf = open_shelf([*map(str, paths), str(paths[0])])
    assert list(shelf)[:3] == ["ink.yaml", str(paths[1]), str(paths[2])]
    assert [backend.name for backend in shelf.values()][3:] == [*builtin_models(), "gatys"]
