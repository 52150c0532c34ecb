import logging
import shutil

import pytest

from benchmarks.endurance import write_photos
from tests.training.toy import Toy
from tf_i2i.methods import METHODS


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture
def own_photos(photos, tmp_path):
    """Photos that the test may change."""
    return shutil.copytree(photos, tmp_path / "photos")


@pytest.fixture
def notices(caplog):
    caplog.set_level(logging.INFO, "tf_i2i")
    return caplog


@pytest.fixture
def toy(monkeypatch):
    """Puts `Toy` in CycleGAN's place, and leaves the plot out: it takes longer than the run."""
    monkeypatch.setitem(METHODS, "cyclegan", Toy)
    monkeypatch.setattr("tf_i2i.training.journal.Journal.plot", lambda *_: None)
    return Toy
