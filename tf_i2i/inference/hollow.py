"""A generator's LiteRT flatbuffer without its weights. One such file serves every model of that form."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from tf_i2i import phases, toom_cook
from tf_i2i.config import TrainingConfig, flatten
from tf_i2i.files import atomic

Tensors = Mapping[str, np.ndarray]
Hole = tuple[int, str, dict[str, str]]
"""An offset, a layout, and the name of the weight in each direction."""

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


def form_of(config: TrainingConfig, stage: int) -> str:
    """Everything but the weights that decides what a generator computes."""
    settings = {
        key: value
        for key, value in flatten(config.model_dump()).items()
        if key.startswith(("model.", "data.first_scale")) and not key.startswith(NO_PART_OF_A_GENERATOR)
    }
    return json.dumps([config.method, stage, len(config.stage_steps()), settings], sort_keys=True)


def save(path: Path, form: str, graph: bytes, holes: list[Hole], tensors: Tensors) -> None:
    """`tensors` are those of a model with every direction. Only their shapes are stored."""
    shapes = {name: list(tensor.shape) for name, tensor in tensors.items()}
    with atomic(path) as draft:
        plan = json.dumps([shapes, holes]).encode()
        np.savez_compressed(draft, form=form, plan=np.void(plan), graph=np.void(graph))


def filled(path: Path, form: str, tensors: Tensors, direction: str) -> bytes | None:
    """The flatbuffer with these weights. None unless the file is for that form, and the weights fit it."""
    with np.load(path) as file:
        if file["form"] != form:
            return None
        (shapes, holes), graph = json.loads(file["plan"].tobytes()), bytearray(file["graph"].tobytes())
    if any(shapes.get(name) != list(tensor.shape) for name, tensor in tensors.items()):
        return None
    for offset, layout, names in holes:
        if names.get(direction) not in tensors:
            return None
        values = laid_out(tensors[names[direction]], layout)
        graph[offset : offset + len(values)] = values
    return bytes(graph)
