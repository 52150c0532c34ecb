"""Lets `keras.saving.load_model` open an export after a plain `import tf_i2i`, which imports no Keras."""

import importlib
from types import ModuleType
from typing import Any


class _AnySize:
    """Stands in for the outermost class of an export until that is imported and takes its place."""

    @staticmethod
    def from_config(config: dict[str, Any]) -> Any:
        networks = importlib.import_module("tf_i2i.networks")
        for name in networks.__all__:
            getattr(networks, name)
        return importlib.import_module("tf_i2i.inference.any_size").AnySize.from_config(config)


def register(keras: ModuleType) -> None:
    keras.saving.get_custom_objects().setdefault("tf_i2i>AnySize", _AnySize)
