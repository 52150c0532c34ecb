"""Trains with steps that `lower` wrote, side by side on one GPU. Needs JAX, Pillow, PyYAML and safetensors.

python -m benchmarks.gpu.replay OUTPUT FOLDER... [--vgg=FILE.npz] [--seconds=N]

Each FOLDER's `data.a` and `data.b` must exist on this machine. The first weights, the order and the crops
are drawn here, from the distributions that training uses, so a run matches `tf-i2i train` only in law.
Tuning convolutions takes the whole GPU, one program after another:
ten folders on an H100 took over 7 minutes.
"""

import argparse
import gzip
import itertools
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import yaml
from jax._src import xla_bridge
from jaxlib import xla_client
from PIL import Image
from safetensors.numpy import save_file

PLATFORM = "cuda" if jax.default_backend() == "gpu" else "cpu"


class Replay:
    def __init__(self, folder: Path, vgg: Path | None = None) -> None:
        self.plan = json.loads((folder / "plan.json").read_text())
        self.config = yaml.safe_load((folder / "config.yaml").read_text())
        self.arrays = dict(np.load(folder / "arrays.npz")) | (dict(np.load(vgg)) if vgg else {})
        self.random = np.random.default_rng(self.config["train"]["seed"])
        # A client of its own has a stream of its own, and one small step cannot fill a GPU.
        client = xla_bridge._backend_factories[PLATFORM].factory()
        self.device = client.local_devices()[0]
        program = gzip.decompress((folder / "step.mlir.gz").read_bytes()).decode()
        self.program = client.compile_and_load(program, [self.device], xla_client.CompileOptions())
        self.reset()

    def reset(self) -> None:
        def first_value(name: str, shape: list[int], mean: float, deviation: float) -> np.ndarray:
            if name in self.arrays:
                return self.arrays[name]
            own = np.random.default_rng([self.config["train"]["seed"], *name.encode()])
            return own.normal(0, deviation, shape) if deviation else np.full(shape, mean)

        self.state = [self.put(first_value(**entry)) for entry in self.plan["state"]]

    def put(self, value: np.ndarray) -> jax.Array:
        return jax.device_put(np.asarray(value, np.float32), self.device)

    def step(self, inputs: list[jax.Array]) -> list[jax.Array]:
        """`inputs` are the batch in the order of its names, the learning rate and the average's decay."""
        outputs = self.program.execute([*inputs, *self.state])
        for variable, output in self.plan["updates"]:
            self.state[variable] = outputs[output]
        return outputs[: len(self.plan["losses"])]

    def inputs(self) -> Iterator[list[jax.Array]]:
        shapes = self.plan["batch"]
        streams = {name: self._crops(name) if name in "ab" else self._draws(name) for name in shapes}
        for step, rate in enumerate(self.arrays["learning_rates"]):
            batch = [np.stack(list(itertools.islice(streams[name], shapes[name][0]))) for name in shapes]
            decay = min(self.config["train"]["average_decay"], step / (step + 9))
            yield [self.put(value) for value in (*batch, rate, decay)]

    def model(self) -> dict[str, np.ndarray]:
        prefix = "average/" if self.config["train"]["average_decay"] else "weights/"
        pairs = zip((entry["name"] for entry in self.plan["state"]), self.state, strict=True)
        return {
            name.removeprefix(prefix): np.asarray(value) for name, value in pairs if name.startswith(prefix)
        }

    def _draws(self, name: str) -> Iterator[np.ndarray]:
        return itertools.cycle(self.arrays[f"draw/{name}"])

    def _crops(self, domain: str) -> Iterator[np.ndarray]:
        data = self.config["data"]
        side, size = data["load_size"], data["crop_size"]
        pictures = []
        for path in sorted(Path(data[domain]).iterdir()):
            picture = Image.open(path).convert("RGB")
            shape = [
                round(side * n / min(picture.size)) if data["keep_shape"] else side for n in picture.size
            ]
            resized = np.asarray(picture.resize(shape, Image.Resampling.BICUBIC), np.float32)
            pictures.append(resized / 127.5 - 1)
        mirrored = [np.ascontiguousarray(picture[:, ::-1]) for picture in pictures]
        while True:
            for index in self.random.permutation(len(pictures)):
                picture = (mirrored if data["flip"] and self.random.random() < 0.5 else pictures)[index]
                top, left = (self.random.integers(n - size + 1) for n in picture.shape[:2])
                yield picture[top : top + size, left : left + size]


def train(folder: Path, flags: argparse.Namespace, start: float) -> None:
    """Leaves a float16 model folder for each part of the run, named by its step."""
    replay = Replay(folder, flags.vgg)
    steps, began = len(replay.arrays["learning_rates"]), time.monotonic()
    for step, inputs in enumerate(replay.inputs(), 1):
        losses = replay.step(inputs)
        if step % 20 == 0:
            losses[0].block_until_ready()
        late = time.monotonic() - start > flags.seconds
        if late or step * flags.snapshots % steps < flags.snapshots:
            model = flags.output / folder.name / str(step)
            model.mkdir(parents=True)
            (model / "config.yaml").write_bytes((folder / "config.yaml").read_bytes())
            save_file(
                {name: value.astype(np.float16) for name, value in replay.model().items()},
                model / "model.safetensors",
            )
            named = {
                name: round(float(loss), 3) for name, loss in zip(replay.plan["losses"], losses, strict=True)
            }
            print(
                f"{folder.name} step {step}, {began - start:.0f} + {time.monotonic() - began:.0f} s: {named}",
                flush=True,
            )
        if late:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--vgg", type=Path, help="VGG's tensors as vgg/0, vgg/1, ..., for gatys_feedforward")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop and save after this long")
    parser.add_argument("--snapshots", type=int, default=1)
    flags, start = parser.parse_args(), time.monotonic()
    with ThreadPoolExecutor(len(flags.folders)) as pool:
        list(pool.map(lambda folder: train(folder, flags, start), flags.folders))


if __name__ == "__main__":
    main()
