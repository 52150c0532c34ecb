"""The config reference, from the schema: `python -m tf_i2i.config.reference > docs/configuration.md`."""

import json
from collections.abc import Iterator

from pydantic import BaseModel

from tf_i2i.config.common import Train
from tf_i2i.config.loading import CONFIGS, load_config, presets

INTRODUCTION = """# Configuration

A config is the method's defaults, then a preset or your YAML file, then each `--set=section.key=value`.
A file needs only `method` and the keys that it changes:

```yaml
method: cyclegan
model: {channels: 32}
optimizer: {learning_rate: 1e-4}
```

`tf-i2i train --config=PRESET --dry_run` prints a preset in full. An unknown or repeated key, or a value
out of range, is an error. This page is written by `python -m tf_i2i.config.reference`.
"""


def reference() -> str:
    methods = {name: load_config(name).method for name in presets()}
    lines = [INTRODUCTION, "## Every method that trains", *_table(_keys(Train(), "train."))]
    for method, schema in CONFIGS.items():
        names = ", ".join(f"`{name}`" for name in presets() if methods[name] == method)
        keys = (
            row
            for row in _keys(schema.model_construct())
            if "." in row[0] and not row[0].startswith("train.")
        )
        lines += [f"## `{method}`", "", f"Presets: {names}.", *_table(keys)]
    return "\n".join(lines)


def _keys(section: BaseModel, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, BaseModel):
            yield from _keys(value, f"{prefix}{name}.")
        else:
            default = "" if value is None else f"`{json.dumps(value).replace(chr(34), '')}`"
            yield prefix + name, default, " ".join((field.description or "").split())


def _table(rows: Iterator[tuple[str, str, str]]) -> list[str]:
    body = (f"| `{key}` | {default} | {meaning} |" for key, default, meaning in rows)
    return ["", "| Key | Default | Meaning |", "|---|---|---|", *body, ""]


if __name__ == "__main__":
    print(reference(), end="")
