"""Lets `keras.saving.load_model` find our classes after a plain `import tf_i2i`, which imports no Keras."""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from tf_i2i import networks

HOMES = dict.fromkeys(networks.__all__, "tf_i2i.networks") | {"AnySize": "tf_i2i.inference.any_size"}


@dataclass
class _StandIn:
    """Holds a class's place among Keras's custom objects until it is imported."""

    name: str

    def from_config(self, config: dict[str, Any]) -> Any:
        return getattr(importlib.import_module(HOMES[self.name]), self.name).from_config(config)


def register(keras: ModuleType) -> None:
    for name in HOMES:
        keras.saving.get_custom_objects().setdefault(f"tf_i2i>{name}", _StandIn(name))
