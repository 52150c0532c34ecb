"""Writes the graphs with which models start without TensorFlow.

python -m tf_i2i.exporting.instant MODEL...     beside the weights of models whose form is no preset's
python -m tf_i2i.exporting.instant              the presets' own, after a change to a generator or its config
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import tensorflow as tf

from tf_i2i.config import TrainingConfig, load_config, presets
from tf_i2i.errors import UserError
from tf_i2i.exporting.conversion import convert
from tf_i2i.exporting.freezing import frozen
from tf_i2i.exporting.resizes import with_constant_sizes
from tf_i2i.inference import hollow
from tf_i2i.inference.exported import Traits, most_pixels
from tf_i2i.inference.hollow import OWN_GRAPH, PRESET_GRAPHS
from tf_i2i.inference.unrolling import unroll
from tf_i2i.kernels.xnnpack import ForXnnpack
from tf_i2i.methods import Method, build_method
from tf_i2i.models.stored import StoredModel, open_model


def write(model: StoredModel) -> Path:
    return _write(model.folder / OWN_GRAPH, model.config, model.read_weights()[1])


def write_presets() -> None:
    for name in presets():
        if isinstance(config := load_config(name), TrainingConfig):
            print(_write(PRESET_GRAPHS / f"{name}.npz", config, len(config.stage_steps()) - 1))


def _write(path: Path, config: TrainingConfig, stage: int) -> Path:
    method = build_method(config)
    method.set_stage(stage)
    graph, holes = (b"", []) if hollow.is_wide(config) else _hollowed(method, seed=0)
    if graph and _hollowed(method, seed=1) != (graph, holes):
        raise UserError(f"{path} was not written: the converter gave a weight a layout that we do not know")
    outline = unroll(method.generators[min(method.generators)])
    names = {key: [weight.path for weight in one.weights] for key, one in method.generators.items()}
    hollow.save(path, hollow.form_of(config, stage), method.weights(), graph, holes, outline, names)
    return path


def _hollowed(method: Method, seed: int) -> tuple[bytes, list[hollow.Hole]]:
    """Converts a generator with random weights, which are then easy to find and to replace with zeros."""
    random, generators = np.random.default_rng(seed), method.generators
    generator = generators[min(generators)]
    for weight in generator.weights:
        weight.assign(random.random(weight.shape, np.float32))
    graph, holes = bytearray(_converted(method)), []
    for index, weight in enumerate(generator.weights):
        names = {direction: one.weights[index].path for direction, one in generators.items()}
        for layout, values in _layouts(weight.numpy()):
            while (offset := graph.find(values)) >= 0:
                graph[offset : offset + len(values)] = bytes(len(values))
                holes.append((offset, layout, names))
            if weight.ndim > 1 and layout not in hollow.PARTS and holes and holes[-1][2] is names:
                break  # A kernel is used in one way.
    return bytes(graph), holes


def _layouts(weight: np.ndarray) -> Iterator[tuple[str, bytes]]:
    for layout in hollow.LAYOUTS:
        with suppress(ValueError):  # That one is for weights of another shape.
            yield layout, hollow.laid_out(weight, layout)


def _converted(method: Method) -> bytes:
    generator = method.generators[min(method.generators)]
    network = frozen(generator, ForXnnpack(generator.size_multiple))
    inputs = [tf.TensorSpec([1, None, None, 3], name="images")]
    if generator.style_size:
        inputs.append(tf.TensorSpec([1, generator.style_size], name="style_code"))
    traits = Traits(
        # LiteRT works on the picture whole, and needs about four layers at full scale.
        most_pixels=most_pixels(generator.widening * method.config.model.channels) // 4,
        size_multiple=generator.size_multiple,
        smallest_side=generator.smallest_side,
    )
    content = convert(lambda images, *style: network(images * 2 - 1, *style) * 0.5 + 0.5, inputs, traits)
    return with_constant_sizes(content)


if __name__ == "__main__":
    for stored in map(open_model, sys.argv[1:]):
        print(write(stored))
    if not sys.argv[1:]:
        write_presets()
