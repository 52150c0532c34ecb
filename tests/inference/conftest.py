import functools

import pytest

import tf_i2i
from tests.tiny import tiny_model


@pytest.fixture(scope="session")
def loaded(tmp_path_factory):
    """loaded("cyclegan") is a tiny stored model of that method, opened once."""

    @functools.cache
    def open_once(method, **overrides):
        folder = tmp_path_factory.mktemp(method)
        tiny_model(method, folder, **overrides)
        return tf_i2i.load(folder)

    return open_once
