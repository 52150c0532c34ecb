"""The models that the page offers, under titles for people."""

from collections import Counter
from collections.abc import Sequence

from tf_i2i.files import typed_path
from tf_i2i.inference import Backend
from tf_i2i.inference.loading import open_backend
from tf_i2i.models.stored import builtin_models

GATYS, GATYS_TITLE = "gatys", "Any painting (Gatys)"


def open_shelf(models: Sequence[str]) -> dict[str, Backend]:
    """The user's `models`, the built-in ones and Gatys, by title. Imports no TensorFlow."""
    known = {name: name.replace("_", " ").capitalize() for name in builtin_models()} | {GATYS: GATYS_TITLE}
    titles = {name: known.get(name) or _folder_name(name) for name in (*models, *known)}
    uses = Counter(titles.values())
    return {title if uses[title] == 1 else name: open_backend(name) for name, title in titles.items()}


def _folder_name(model: str) -> str:
    path = typed_path(model).resolve()
    return path.parent.name if path.name == "model" else path.name
