"""From a command's flags and a run's stored config to the config to train with."""

import os
from typing import Any

from tf_i2i.config import Config, Overrides, TrainingConfig, flatten, load_config, override, presets
from tf_i2i.config.common import WEIGHTS_KEYS
from tf_i2i.config.loading import parse_overrides
from tf_i2i.errors import UserError
from tf_i2i.files import PathLike, typed_path
from tf_i2i.media.folders import existing
from tf_i2i.models.stored import StoredModel, open_model
from tf_i2i.training.checkpoints import newest_step
from tf_i2i.training.run_folder import RunFolder

DEFAULT_PRESET = "single_pair"
DATA_FOLDERS = {"a": "trainA", "b": "trainB", "test_a": "testA", "test_b": "testB"}
# These may differ when a run resumes. Pictures are compared by content, so they may move.
HARMLESS = (
    *(f"data.{name}" for name in DATA_FOLDERS),
    *WEIGHTS_KEYS,
    "format_version",
    "translate.",
    "train.accept_changed_data",
    "train.cache_megabytes",
    "train.checkpoint_seconds",
    "train.devices",
    "train.keep_checkpoints",
    "train.log_every",
    "train.precision",
    "train.sample_every",
    "train.validate_every",
)


def input_flags(a: PathLike | None, b: PathLike | None, data: PathLike | None) -> dict[str, Any]:
    """The config keys that --a, --b and --data stand for."""
    paths = {}
    if data is not None:
        root = existing(data)
        paths = {name: root / folder for name, folder in DATA_FOLDERS.items() if (root / folder).is_dir()}
        for name, given in (("a", a), ("b", b)):
            if given is None and name not in paths:
                raise UserError(f"--data={data} has no folder {DATA_FOLDERS[name]}")
    paths |= {name: existing(given) for name, given in (("a", a), ("b", b)) if given is not None}
    return {f"data.{name}": os.fspath(path) for name, path in paths.items()}


def resolve_config(
    source: PathLike | None, folder: RunFolder, overrides: Overrides, flags: dict[str, Any]
) -> TrainingConfig:
    """`source` or the run's own config, then the overrides, then the flags. Paths become absolute."""
    if source is None:
        source = folder.config if folder.is_run() else DEFAULT_PRESET
    untrained = str(source) in presets() and not isinstance(load_config(source), TrainingConfig)
    config = load_config(source, {} if untrained else parse_overrides(overrides) | flags)
    if not isinstance(config, TrainingConfig):
        raise UserError(f"{source} is not trained: give it to 'tf-i2i translate' as --model, with --style")
    if str(source) in presets() and "translate.max_side" not in parse_overrides(overrides):
        config = _with_grown_max_side(config, load_config(source))
    needed = type(config).model_fields["directions"].default
    if set(config.directions) != set(needed):
        raise UserError(
            f"{config.method} trains {' and '.join(needed)}: --set=directions=[{','.join(needed)}]"
        )
    stored = load_config(folder.config) if folder.is_run() else config
    if folder.has_progress():
        _check_same_run(stored, config, folder)
    paths = {}
    for name in DATA_FOLDERS:
        path = getattr(config.data, name)
        if path is None and folder.has_progress():
            path = flatten(stored.model_dump())[f"data.{name}"]
        paths[f"data.{name}"] = path and str(typed_path(path).absolute())
    for key, source in flatten(config.model_dump()).items():
        if key in WEIGHTS_KEYS and source and (file := typed_path(source)).exists():
            paths[key] = str(file.absolute())
    return changed(config, paths)


def changed(config: TrainingConfig, settings: dict[str, Any]) -> TrainingConfig:
    result = override(config, settings)
    assert isinstance(result, TrainingConfig)
    return result


def has_tutors(config: Config) -> bool:
    settings = flatten(config.model_dump())
    return bool(settings.get("tutor.a") or settings.get("tutor.b"))


def identity(config: TrainingConfig) -> str:
    """The settings that make a run the run it is, as text."""
    return repr(
        {key: value for key, value in flatten(config.model_dump()).items() if not key.startswith(HARMLESS)}
    )


def first_model(config: TrainingConfig) -> StoredModel | None:
    """The model that `train.init_from` names, if its generators have this config's form."""
    if config.train.init_from is None:
        return None
    model = open_model(config.train.init_from)
    unlike = [
        difference
        for key, difference in _differences(model.config, config).items()
        if key == "method"
        or (key.startswith("model.") and "critic" not in key and "discriminator" not in key)
    ]
    if unlike:
        raise UserError(f"cannot start from {config.train.init_from}: {'; '.join(unlike)}")
    return model


def _with_grown_max_side(config: TrainingConfig, preset: Config) -> TrainingConfig:
    """A preset's default size for translation suits the size that it trains at, and grows with that."""
    ours, its = (flatten(each.model_dump()) for each in (config, preset))
    growth = max(ours.get(key, 1) / its.get(key, 1) for key in ("data.size", "data.load_size"))
    return changed(config, {"translate.max_side": round(config.translate.max_side * max(growth, 1))})


def _check_same_run(stored: Config, config: TrainingConfig, folder: RunFolder) -> None:
    differences = _differences(stored, config)
    if config.train.steps >= newest_step(folder.checkpoints):
        differences.pop("train.steps", None)
    if not has_tutors(stored):  # It may have begun offline; see `settle_tutors`.
        differences = {key: text for key, text in differences.items() if not key.startswith("tutor.")}
    if unlike := [text for key, text in differences.items() if not key.startswith(HARMLESS)]:
        raise UserError(
            f"{folder.path} holds a different run: {'; '.join(unlike)}. "
            "Resume it with --run_dir alone, or choose another --run_dir"
        )


def _differences(stored: Config, config: Config) -> dict[str, str]:
    there, here = (flatten(each.model_dump(mode="json")) for each in (stored, config))
    keys = ["method"] if stored.method != config.method else here
    return {
        key: f"{key} is {there[key]} there and {here[key]} here" for key in keys if there[key] != here[key]
    }
