"""Makes a trained model one of the package's own. It also needs a model card, README.md.

python -m tf_i2i.exporting.builtin runs/ink chinese_painting "Photos as ink paintings." [section.key=value]...
"""

import sys

import numpy as np

from tf_i2i.config.loading import parse_overrides
from tf_i2i.exporting import instant
from tf_i2i.inference import hollow
from tf_i2i.models.stored import BUILTIN_FOLDER, CONFIG_FILE, open_model, save_model


def add(source: str, name: str, summary: str, *overrides: str) -> None:
    """Keeps the direction a2b, in float16. `summary` is what `tf-i2i list` shows."""
    model = open_model(source, parse_overrides(overrides) | {"directions": ["a2b"]})
    tensors, stage = model.read_weights()
    kept = {key: tensor.astype(np.float16) for key, tensor in tensors.items() if key.startswith("a2b/")}
    folder = BUILTIN_FOLDER / name
    save_model(folder, model.config, kept, stage)
    config = folder / CONFIG_FILE
    config.write_text(f"# {summary}\n{config.read_text(encoding='utf-8')}", encoding="utf-8")
    if not hollow.outline(open_model(folder), "a2b"):
        instant.write(open_model(folder))


if __name__ == "__main__":
    add(*sys.argv[1:])
