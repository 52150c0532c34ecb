import io

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save, save_file

from tf_i2i.errors import UserError
from tf_i2i.networks.pretrained import load_tensors

TENSORS = {
    "a": np.arange(6, dtype=np.float32).reshape(2, 3),
    "b": np.array([0.5, -2], np.float16),
    "c": np.array([7, 8, 9], np.float32),
    "large": np.zeros(100_000, np.float16),
}


class Hub:
    """Stands in for the hub's file system, and counts the bytes that it serves."""

    def __init__(self):
        self.served, self.online = 0, True

    def open(self, path, mode, cache_type):
        if not self.online:
            raise ConnectionError("no route\nto host")
        assert path == "owner/model.v1/model.safetensors"
        hub = self

        class File(io.BytesIO):
            def read(self, size):
                hub.served += size
                return super().read(size)

        return File(save(TENSORS))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub()
    monkeypatch.setattr(huggingface_hub, "HfFileSystem", lambda: hub)
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", lambda *parts: tmp_path)
    return hub


def assert_loads(source, names):
    tensors = load_tensors(source, names)
    assert set(tensors) == set(names)
    for name, tensor in tensors.items():
        assert tensor.dtype == np.float32
        np.testing.assert_array_equal(tensor, TENSORS[name])


def test_reads_a_local_file_or_its_folder(tmp_path):
    save_file(TENSORS, tmp_path / "model.safetensors")
    assert_loads(tmp_path / "model.safetensors", ["a", "b"])
    assert_loads(str(tmp_path), ["c"])


def test_fetches_only_what_is_wanted_and_only_once(hub):
    assert_loads("owner/model.v1", ["b", "c"])
    assert 0 < hub.served < 1000
    hub.online = False
    assert_loads("owner/model.v1", ["b", "c"])
    assert_loads("owner/model.v1", ["c"])


def test_a_damaged_cache_is_fetched_again(hub, tmp_path):
    assert_loads("owner/model.v1", ["a"])
    (extract,) = tmp_path.glob("*.safetensors")
    extract.write_bytes(extract.read_bytes()[:-3])
    assert_loads("owner/model.v1", ["a"])


def test_without_the_hub_one_line_says_what_to_do(hub):
    hub.online = False
    with pytest.raises(UserError, match=r"\(no route\).*download https://huggingface.co/owner/model.v1/"):
        load_tensors("owner/model.v1", ["a"])


def test_wrong_weights_are_refused(hub, tmp_path):
    with pytest.raises(UserError, match="no tensor 'z'"):
        load_tensors("owner/model.v1", ["a", "z"])
    with pytest.raises(UserError, match="no weights file at weights/vgg.safetensors"):
        load_tensors("weights/vgg.safetensors", ["a"])
    save_file(TENSORS, tmp_path / "other")
    with pytest.raises(UserError, match="no tensor 'z'"):
        load_tensors(tmp_path / "other", ["z"])
    (tmp_path / "model.pth").write_bytes(b"PK\x03\x04 a zip archive")
    with pytest.raises(UserError, match="as a safetensors file"):
        load_tensors(tmp_path / "model.pth", ["a"])
