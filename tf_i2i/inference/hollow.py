"""A generator without its weights: a LiteRT flatbuffer and an outline, for every model of that form."""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tf_i2i.config import TrainingConfig, flatten
from tf_i2i.files import atomic
from tf_i2i.inference.outline import Outline, Step
from tf_i2i.models.stored import StoredModel
from tf_i2i.numeric import phases, toom_cook

Tensors = Mapping[str, np.ndarray]
Hole = tuple[int, str, dict[str, str]]
"""An offset, a layout, and the name of the weight in each direction."""

PRESET_GRAPHS = Path(__file__).with_name("graphs")
OWN_GRAPH = "generator.litert.npz"
"""Beside the weights of a model whose form is no preset's."""
NO_PART_OF_A_GENERATOR = ("model.critic_", "model.discriminator_", "model.style_slope")


def _filters_first(kernel: np.ndarray) -> np.ndarray:
    return np.moveaxis(kernel, -1, 0)


def _piece(index: int, count: int, kernel: np.ndarray) -> np.ndarray:
    return _filters_first(np.dsplit(kernel, count)[index])


def _row(frequency: int, kernel: np.ndarray) -> np.ndarray:
    return _filters_first(toom_cook.kernel_row(frequency, kernel))


PARTS = {f"piece_{i}_of_{count}": partial(_piece, i, count) for count in (2, 3, 4) for i in range(count)}
PARTS |= {f"frequency_{i}": partial(_row, i) for i in range(toom_cook.TILE)}
LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "plain": _filters_first,
    "nearest": lambda kernel: _filters_first(phases.nearest(kernel)),
    "transposed": lambda kernel: _filters_first(phases.transposed(kernel)),
    "blocks_of_2": lambda kernel: _filters_first(phases.blocks(kernel, 2)),
    "blocks_of_4": lambda kernel: _filters_first(phases.blocks(kernel, 4)),
    "one_plus": lambda vector: 1 + vector,
    "one_minus": lambda vector: 1 - vector,
    **PARTS,
}
"""What the portable kernels and the converter make of a weight."""


def laid_out(weight: np.ndarray, layout: str) -> bytes:
    return LAYOUTS[layout](weight.astype(np.float32)).astype("<f4").tobytes()


def is_wide(config: TrainingConfig) -> bool:
    """Such a generator gets no flatbuffer: LiteRT would take twice as long as the engine on any picture."""
    return flatten(config.model_dump())["model.channels"] >= 32


def form_of(config: TrainingConfig, stage: int) -> str:
    """Everything but the weights that decides what a generator computes."""
    settings = {
        key: value
        for key, value in flatten(config.model_dump()).items()
        if key.startswith(("model.", "data.first_scale")) and not key.startswith(NO_PART_OF_A_GENERATOR)
    }
    return json.dumps([config.method, stage, len(config.stage_steps()), settings], sort_keys=True)


def save(
    path: Path,
    form: str,
    tensors: Tensors,
    graph: bytes,
    holes: list[Hole],
    outline: Outline,
    names: dict[str, list[str]],
) -> None:
    """`tensors` are those of a model with every direction, whose generators' weights have `names`.

    Only their shapes are stored. An outline that needs TensorFlow is left out.
    """
    shapes = {name: list(tensor.shape) for name, tensor in tensors.items()}
    parts: dict[str, Any] = {"plan": np.void(json.dumps([shapes, holes]).encode()), "graph": np.void(graph)}
    if all(isinstance(step.operation, str) for step in outline.steps):
        parts["outline"] = np.void(json.dumps([asdict(outline), names]).encode())
    with atomic(path) as draft:
        np.savez_compressed(draft, form=form, **parts)


def flatbuffer(model: StoredModel, direction: str) -> bytes | None:
    """With the model's weights."""

    def fill(file: Tensors, holes: list[Hole], tensors: Tensors) -> bytes:
        graph = bytearray(file["graph"].tobytes())
        for offset, layout, names in holes:
            values = laid_out(tensors[names[direction]], layout)
            graph[offset : offset + len(values)] = values
        return bytes(graph)

    return _search(model, fill)


def outline(model: StoredModel, direction: str) -> tuple[Outline, list[np.ndarray]] | None:
    """With the generator's weights."""

    def read(file: Tensors, _: list[Hole], tensors: Tensors) -> tuple[Outline, list[np.ndarray]]:
        fields, names = json.loads(file["outline"].tobytes())
        steps = [Step(**step) for step in fields.pop("steps")]
        return Outline(steps, **fields), [tensors[name] for name in names[direction]]

    return _search(model, read)


def _search[Part](model: StoredModel, read: Callable[[Tensors, list[Hole], Tensors], Part]) -> Part | None:
    """None unless a whole file is for the model's form, and the weights fit it."""
    tensors, stage = model.read_weights()
    form = form_of(model.config, stage)
    damage = OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error
    for path in (*sorted(PRESET_GRAPHS.glob("*.npz")), model.folder / OWN_GRAPH):
        with suppress(*damage), np.load(path) as file:
            if file["form"] == form:
                shapes, holes = json.loads(file["plan"].tobytes())
                if all(shapes.get(name) == list(tensor.shape) for name, tensor in tensors.items()):
                    return read(file, holes, tensors)
    return None
