"""Typed settings, presets and overrides. Nothing here imports TensorFlow."""

from tf_i2i.config.common import FORMAT_VERSION, Config, TrainingConfig
from tf_i2i.config.loading import CONFIGS, Overrides, dump_config, flatten, load_config, override, presets

__all__ = [
    "CONFIGS",
    "FORMAT_VERSION",
    "Config",
    "Overrides",
    "TrainingConfig",
    "dump_config",
    "flatten",
    "load_config",
    "override",
    "presets",
]
