"""Writes a preset's training step, as a GPU would get it, into a folder for `replay` and `speed`.

python -m benchmarks.gpu.lower OUTPUT PRESET [section.key=value]...
"""

import gzip
import json
import re
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from skimage import data

from tf_i2i.config import dump_config, load_config
from tf_i2i.kernels.forms import graph
from tf_i2i.methods import build_method
from tf_i2i.training.step import TrainStep


def lower(folder: Path, preset: str, overrides: list[str]) -> None:
    config = load_config(preset, overrides)
    keras.config.set_dtype_policy(
        "mixed_bfloat16" if config.train.precision == "auto" else config.train.precision
    )
    keras.utils.set_random_seed(config.train.seed)  # Every precision must record the same deviations.
    method = build_method(config)
    variables = method.prepare_training()
    method.set_stage(len(method.stage_steps()) - 1)
    stage = method.current_stage()
    step = TrainStep(method, stage)
    variables |= step.variables()
    if vgg := getattr(method, "vgg", None):
        variables |= {f"vgg/{index}": weight for index, weight in enumerate(vgg.weights)}

    random = np.random.default_rng(config.train.seed)
    photos = {"a": data.astronaut(), "b": data.immunohistochemistry()}
    example = {d: stage.sampler.sample(stage.sampler.prepare(photos[d]), random) for d in method.domains}
    example |= stage.draw(random)
    batch = {name: tf.stack([example[name]] * config.train.batch_size) for name in sorted(example)}
    arguments = batch, tf.constant(0.0), tf.constant(0.0)
    function = graph(step._on_replica, "plain", xla=True)
    program = function.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    program = program.replace("mhlo.copy", "stablehlo.convert")  # The same, and JAX's GPU plugin takes it.
    concrete = function.get_concrete_function(*arguments)

    names = {id(_handle(v)): n for n, v in variables.items()}
    state, arrays = [], {f"batch/{name}": tensor.numpy() for name, tensor in batch.items()}
    for index, handle in enumerate(concrete.captured_inputs):
        name = names.get(id(handle), f"constant/{index}")
        value = (
            tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)
            if handle.dtype == tf.resource
            else handle
        ).numpy()
        state.append(
            {"name": name, "shape": value.shape, "mean": float(value.mean()), "deviation": float(value.std())}
        )
        if name.startswith("constant/"):
            arrays[name] = value
    aliases = re.findall(r"parameter_number = (\d+) : i64}, output_index = array<i64: (\d+)>", program)
    steps = range(method.stage_steps()[-1])
    arrays["learning_rates"] = np.array([stage.learning_rate(index) for index in steps], np.float32)
    draws = [stage.draw(random) for _ in range(10_007)]
    arrays |= {f"draw/{name}": np.stack([draw[name] for draw in draws]) for name in draws[0]}

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "step.mlir.gz").write_bytes(gzip.compress(program.encode()))
    (folder / "config.yaml").write_text(dump_config(config))
    np.savez_compressed(folder / "arrays.npz", **arrays)
    plan = {
        "batch": {name: tensor.shape.as_list() for name, tensor in batch.items()},
        "losses": sorted(concrete.structured_outputs),
        "state": state,
        "updates": [(int(argument) - len(batch) - 2, int(output)) for argument, output in aliases],
    }
    (folder / "plan.json").write_text(json.dumps(plan))


def _handle(variable: keras.Variable | tf.Variable) -> tf.Tensor:
    return (variable.value if isinstance(variable, keras.Variable) else variable).handle


if __name__ == "__main__":
    lower(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
