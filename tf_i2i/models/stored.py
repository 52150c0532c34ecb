"""A model folder: `config.yaml` and `model.safetensors`. Opening one runs no code from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors
import safetensors.numpy

from tf_i2i.config import Overrides, TrainingConfig, dump_config, flatten, load_config, override
from tf_i2i.config.common import WEIGHTS_KEYS
from tf_i2i.errors import UserError, suggestion
from tf_i2i.files import PathLike, typed_path, write_durably

if TYPE_CHECKING:
    from tf_i2i.methods import Method

CONFIG_FILE = "config.yaml"
WEIGHTS_FILE = "model.safetensors"
BUILTIN_FOLDER = Path(__file__).with_name("builtin")


@dataclass(frozen=True)
class StoredModel:
    """A model folder whose config has been checked. Only `build` imports TensorFlow."""

    folder: Path
    config: TrainingConfig

    def build(self) -> Method:
        tensors, stage = self.read_weights()  # A damaged file is named before TensorFlow starts.
        from tf_i2i.methods import build_method

        method = build_method(self.config)
        method.set_stage(stage)
        self.assign(method, tensors)
        return method

    def read_weights(self) -> tuple[dict[str, np.ndarray], int]:
        """The tensors by name, and the training stage that they reached."""
        try:
            with safetensors.safe_open(self.folder / WEIGHTS_FILE, "numpy") as file:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return tensors, int((file.metadata() or {}).get("stage", 0))
        except (OSError, safetensors.SafetensorError) as error:
            raise UserError(f"cannot read {self.folder / WEIGHTS_FILE}: {error}") from error

    def assign(self, method: Method, tensors: Mapping[str, np.ndarray]) -> None:
        weights = method.weights()
        for name in sorted(weights.keys() | tensors.keys()):
            if (
                name not in weights
                or name not in tensors
                or tuple(weights[name].shape) != tensors[name].shape
            ):
                raise UserError(f"the weights in {self.folder} do not fit the config, starting with '{name}'")
            weights[name].assign(tensors[name].astype(np.float32))


def builtin_models() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(BUILTIN_FOLDER.glob(f"*/{CONFIG_FILE}"))}


def open_model(model: PathLike, overrides: Overrides = ()) -> StoredModel:
    """Finds a run folder, a model folder or a built-in name, in that order."""
    path = typed_path(model)
    places = [path / "model", path, builtin_models().get(str(model), path)]
    folder = next((place for place in places if (place / WEIGHTS_FILE).is_file()), None)
    if folder is None:
        if (path / CONFIG_FILE).is_file():
            raise UserError(f"{model} has no {WEIGHTS_FILE}: a run writes it with its first checkpoint")
        hint = suggestion(str(model), builtin_models())
        raise UserError(f"'{model}' is no run, model folder or built-in model; {hint}")
    config = load_config(folder / CONFIG_FILE, overrides)
    if not isinstance(config, TrainingConfig):
        raise UserError(f"{folder / CONFIG_FILE} is for {config.method}, which has no weights")
    return StoredModel(folder, config)


def save_model(
    folder: Path, config: TrainingConfig, tensors: Mapping[str, np.ndarray], stage: int = 0
) -> None:
    # A model is for handing on, so it does not say where its owner keeps their pictures.
    paths = ("data.a", "data.b", "data.test_a", "data.test_b", "train.init_from")
    hidden: dict[str, str | None] = dict.fromkeys(paths)
    for key, source in flatten(config.model_dump()).items():
        if key in WEIGHTS_KEYS and source and Path(source).is_absolute():
            hidden[key] = Path(source).name
    write_durably(folder / CONFIG_FILE, dump_config(override(config, hidden)).encode())
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    write_durably(folder / WEIGHTS_FILE, safetensors.numpy.save(contiguous, {"stage": str(stage)}))
