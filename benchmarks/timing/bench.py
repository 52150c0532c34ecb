"""What a case works with: pictures, models, and the two ways of timing."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub.constants import HF_HOME
from PIL import Image

from benchmarks.timing import clock
from tf_i2i import media
from tf_i2i.config import dump_config, flatten, load_config
from tf_i2i.models.stored import builtin_models, open_model

TF_I2I = ("-c", "import sys; from tf_i2i.cli.main import main; sys.exit(main())")
TINY = {
    "model.channels": 2,
    "model.blocks": 1,
    "model.discriminator_channels": 2,
    "model.discriminator_scales": 1,
    "model.critic_channels": 2,
    "data.size": 64,
    "data.load_size": 32,
    "data.crop_size": 32,
    "optimizer.stage_shares": [1, 1],
}


@dataclass
class Bench:
    folder: Path
    """Scratch space that lasts for the whole run."""
    repeats: int
    photos: Sequence[Path] = ()
    """Resized as each case needs. Without them, the pictures are synthetic."""
    tiny: bool = False
    as_library: bool = False

    def picture(self, height: int, width: int, number: int = 0, folder: Path | None = None) -> Path:
        if self.tiny:
            height, width = (32 + side // 32 for side in (height, width))
        if self.photos:
            pixels = media.resize(media.read_rgb(self.photos[number % len(self.photos)]), (height, width))
        else:
            random = np.random.default_rng(number)
            shapes = media.resize(random.integers(240, size=(12, 12, 3), dtype=np.uint8), (height, width))
            pixels = np.minimum(shapes, 239) + random.integers(16, size=shapes.shape, dtype=np.uint8)
        path = (folder or self.folder) / f"{number}_{height}x{width}.jpg"
        Image.fromarray(pixels).save(path, quality=92)
        return path

    def pictures(self, count: int, first: int = 0) -> Path:
        """A folder in which no two have the same size, from 160 to 400 px a side."""
        folder, sides = self.new_folder(), range(160, 401)
        sizes = np.random.default_rng(first).choice(len(sides) ** 2, 3 if self.tiny else count, replace=False)
        for number, size in enumerate(sizes.tolist(), first):
            self.picture(sides[size // len(sides)], sides[size % len(sides)], number, folder)
        return folder

    def config(self, preset: str) -> Path:
        """The preset's resolved settings, for both sides to read."""
        known = flatten(load_config(preset).model_dump())
        overrides = {key: value for key, value in TINY.items() if self.tiny and key in known}
        overrides |= {key: 0 for key in ("tutor.a", "tutor.b") if key in known}  # The peers have none.
        path = self.folder / f"{preset}.yaml"
        path.write_text(dump_config(load_config(preset, overrides)), encoding="utf-8")
        return path

    def model(self, name: str) -> Path:
        """The folder of a built-in model, or of a preset with untrained weights."""
        if name in builtin_models():
            return open_model(name).folder
        folder = self.folder / name
        if not folder.exists():
            arguments = {"config": self.config(name), "folder": folder}
            clock.time_calls([("benchmarks.timing.ours.untrained_model", arguments)], 0, self._environment())
        return folder

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def calls(self, *calls: clock.Call) -> list[clock.Timing]:
        """The functions are in this package: "ours.translation"."""
        named = [(f"benchmarks.timing.{function}", arguments) for function, arguments in calls]
        return clock.time_calls(named, self.repeats, self._environment())

    def commands(self, *programs: Sequence[str], repeats: int = 0, **flags: Any) -> list[clock.Timing]:
        """A flag's value may be a function of a new, empty folder, since no run may overwrite another's."""

        def arguments(program: Sequence[str]) -> list[str]:
            values = {
                name: x(self.new_folder()) if isinstance(x, Callable) else x for name, x in flags.items()
            }
            return [*program, *(f"--{name}={value}" for name, value in values.items())]

        commands = [partial(arguments, program) for program in programs]
        return clock.time_commands(commands, min(repeats, self.repeats), self._environment())

    def _environment(self) -> dict[str, str]:
        """Each timing starts with empty caches, except for the weights from the model hub."""
        caches = {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(self.new_folder())}
        return os.environ | caches | {"BENCHMARK_AS_LIBRARY": "1" if self.as_library else ""}
