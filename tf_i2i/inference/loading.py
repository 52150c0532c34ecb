"""From whatever a user names as the model to the back end that runs it."""

from tf_i2i.config import Overrides
from tf_i2i.files import PathLike
from tf_i2i.inference.backend import Backend
from tf_i2i.inference.stored import StoredBackend
from tf_i2i.inference.translator import Translator
from tf_i2i.models.stored import open_model


def load(model: PathLike, overrides: Overrides = ()) -> Translator:
    """Opens and checks a model, without importing TensorFlow."""
    return Translator(open_backend(model, overrides))


def open_backend(model: PathLike, overrides: Overrides = ()) -> Backend:
    return StoredBackend(open_model(model, overrides), str(model))
