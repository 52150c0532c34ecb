"""Shows the built-in models, which translate at once, and the presets.

tf-i2i list
"""

from pathlib import Path

from absl import flags as absl_flags


def define_flags(flag_values: absl_flags.FlagValues) -> None:
    """The command has none."""


def run(flags: absl_flags.FlagValues) -> int:
    from tf_i2i.config import TrainingConfig, load_config, presets
    from tf_i2i.models.stored import CONFIG_FILE, builtin_models

    trained = {
        name: path for name, path in presets().items() if isinstance(load_config(name), TrainingConfig)
    }
    groups = {
        "Built-in models, for translate --model": {
            name: folder / CONFIG_FILE for name, folder in builtin_models().items()
        },
        "Presets that need no training, for translate --model with --style": {
            name: path for name, path in presets().items() if name not in trained
        },
        "Presets, for train --config": trained,
    }
    width = max(len(name) for group in groups.values() for name in group)
    for heading, group in groups.items():
        if group:
            print(f"{heading}:")
            for name, path in group.items():
                print(f"  {name:{width}}  {_summary(path)}".rstrip())
    return 0


def _summary(config: Path) -> str:
    """The comment on a config's first line."""
    first = config.read_text(encoding="utf-8").partition("\n")[0]
    return first.removeprefix("#").strip() if first.startswith("#") else ""
