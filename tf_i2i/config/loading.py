"""From presets, YAML files and `--set` to a checked config, and back to YAML."""

import os
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import pydantic
import yaml

from tf_i2i.config.adalin import AdaLINConfig
from tf_i2i.config.common import FORMAT_VERSION, Config
from tf_i2i.config.cyclegan import CycleGANConfig
from tf_i2i.config.gatys import FeedForwardConfig, GatysConfig
from tf_i2i.config.single_pair import SinglePairConfig
from tf_i2i.errors import UserError, suggestion
from tf_i2i.files import PathLike, typed_path

CONFIGS: dict[str, type[Config]] = {
    "single_pair": SinglePairConfig,
    "cyclegan": CycleGANConfig,
    "adalin": AdaLINConfig,
    "gatys": GatysConfig,
    "gatys_feedforward": FeedForwardConfig,
}
FALSE_SPACES = {"\t": "a tab", "\xa0": "a no-break space"}
Overrides = Mapping[str, Any] | Iterable[str]


def presets() -> dict[str, Path]:
    folder = Path(str(resources.files("tf_i2i.presets")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(source: PathLike, overrides: Overrides = ()) -> Config:
    """The defaults, then the preset or YAML file `source`, then the overrides."""
    path = presets().get(str(source), typed_path(source))
    if not path.is_file():
        raise UserError(f"'{source}' is no preset or config file; {suggestion(path.stem, presets())}")
    try:
        settings = _parse(path.read_bytes(), str(source))
    except OSError as error:
        raise UserError(f"cannot read {source}: {error.strerror}") from error
    if not isinstance(settings, dict):
        raise UserError(f"{source} must hold 'key: value' lines, such as 'method: cyclegan'")
    version = str(settings.get("format_version"))
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise UserError(
            f"{source} has format version {version} and this tf_i2i reads up to {FORMAT_VERSION}: upgrade it"
        )
    method = str(settings.get("method"))
    if method not in CONFIGS:
        problem = f"has the unknown method '{method}'" if settings.get("method") else "names no method"
        raise UserError(f"{source} {problem}; {suggestion(method.lower(), CONFIGS)}")
    for key in settings:
        if key in flatten({name: value for name, value in settings.items() if name != key}):
            raise UserError(f"{source}: '{key}' is set twice")
    return _validate(CONFIGS[method], flatten(settings) | parse_overrides(overrides))


def override(config: Config, overrides: Overrides) -> Config:
    return _validate(type(config), flatten(config.model_dump()) | parse_overrides(overrides))


def dump_config(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"train": {"seed": 1}} becomes {"train.seed": 1}."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    """Dotted keys and their values, from a mapping or from "section.key=value" strings."""
    if isinstance(overrides, Mapping):
        return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in flatten(overrides).items()}
    settings = {}
    for setting in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = setting.partition("=")
        if not equals:
            raise UserError(f"--set={setting} must look like --set=section.key=value")
        # YAML would cut a name such as "take #2" short.
        is_name = "#" in value and not value.startswith(("'", '"'))
        settings[key.strip()] = value if is_name else _parse(value, f"--set={setting}")
    return flatten(settings)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 010 as 8, 1:30 as 90 and a folder called "no" as false. Values stay text here, and
# each field's type converts them.
for _type in ("int", "float", "bool", "timestamp"):
    yaml.add_constructor(f"tag:yaml.org,2002:{_type}", _Loader.construct_scalar, _Loader)  # type: ignore
# Built in one go, a mapping that contains itself is an error instead of an endless loop.
_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_mapping)


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark, problem = error.problem_mark, error.problem
        if mark is None:
            raise UserError(f"{source}: {problem}") from error
        line = mark.line
        # The parser may stumble a line or more after a character that looks like a space and is none.
        for number, content in enumerate(str(mark.buffer).splitlines()[: mark.line + 1]):
            for character, name in FALSE_SPACES.items():
                if character in content.partition("#")[0]:
                    line, problem = number, f"{name} stands where YAML needs plain spaces"
        raise UserError(f"{source}, line {line + 1}: {problem}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{source} is not YAML text in UTF-8") from error


def _validate(schema: type[Config], flat: Mapping[str, Any]) -> Config:
    settings = schema.model_construct().model_dump()
    known = flatten(settings)
    for key, value in flat.items():
        if key in known:
            section, _, name = key.rpartition(".")
            (settings[section] if section else settings)[name] = value
        elif key in settings:
            if value is not None:  # A section with nothing under it is fine.
                example = next(name for name in known if name.startswith(f"{key}."))
                raise UserError(f"'{key}' is a section; set the keys in it, such as {example}")
        else:
            same_name = [candidate for candidate in known if candidate.endswith(f".{key.split('.')[-1]}")]
            hint = f"did you mean '{same_name[0]}'?" if same_name else suggestion(key, known)
            raise UserError(f"unknown config key '{key}'; {hint}")
    try:
        return schema.model_validate(settings)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "config"
        if first["type"] == "value_error":
            raise UserError(f"{where}: {first['ctx']['error']}") from error
        found = "has no value" if first["input"] is None else f"is {first['input']!r}"
        raise UserError(f"{where} {found}: {first['msg'].lower()}") from error
