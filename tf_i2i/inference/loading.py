"""From whatever a user names as the model to the back end that runs it."""

from pathlib import Path

from tf_i2i.config import Overrides, load_config, presets
from tf_i2i.config.gatys import GatysConfig
from tf_i2i.errors import UserError
from tf_i2i.files import PathLike, typed_path
from tf_i2i.inference.backend import Backend
from tf_i2i.inference.exported import open_export
from tf_i2i.inference.gatys import GatysBackend
from tf_i2i.inference.stored import StoredBackend
from tf_i2i.inference.translator import Translator
from tf_i2i.models.stored import CONFIG_FILE, open_model


def load(model: PathLike, overrides: Overrides = ()) -> Translator:
    """Opens and checks a model, without importing TensorFlow."""
    return Translator(open_backend(model, overrides))


def open_backend(model: PathLike, overrides: Overrides = ()) -> Backend:
    path = Path(model)
    if exported := open_export(typed_path(path), str(model)):
        if overrides:
            raise UserError(f"{model} is an export, which has no settings: --set does not apply")
        return exported
    is_preset = str(model) in presets() and not (path / CONFIG_FILE).exists()
    if is_preset or path.suffix.lower() in (".yaml", ".yml"):
        config = load_config(model, overrides)
        if not isinstance(config, GatysConfig):
            raise UserError(f"{model} is a config to train with: give its run folder as the model")
        return GatysBackend(config, str(model))
    return StoredBackend(open_model(model, overrides), str(model))
