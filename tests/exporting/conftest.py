import functools

import numpy as np
import pytest

import tf_i2i
from tests.tiny import tiny_model
from tf_i2i.exporting.verification import probe


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """The folder of a method's tiny model."""

    @functools.cache
    def folder(method):
        path = tmp_path_factory.mktemp(method)
        tiny_model(method, path)
        return path

    return folder


@pytest.fixture(scope="session")
def loaded(stored):
    return functools.cache(lambda method: tf_i2i.load(stored(method)))


@pytest.fixture(scope="session")
def served(loaded, tmp_path_factory):
    """The report of a method's SavedModel, in the last of its directions, which works at up to 100 px."""

    @functools.cache
    def report(method):
        model, folder = loaded(method), tmp_path_factory.mktemp("served")
        return model.export(folder, "saved_model", direction=model.directions[-1], max_side=100)

    return report


@pytest.fixture(scope="session")
def photo():
    """A picture of any size, other than the one that an export checks itself on."""
    return lambda height, width: np.ascontiguousarray(probe((height, width))[::-1, :, ::-1])
