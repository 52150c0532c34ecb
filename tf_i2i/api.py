"""`tf_i2i.load` and `tf_i2i.train`, which give a model that translates and exports."""

from typing import Any

from tf_i2i.config import Overrides
from tf_i2i.errors import UserError
from tf_i2i.files import PathLike
from tf_i2i.inference import Translator
from tf_i2i.inference.loading import open_backend
from tf_i2i.inference.stored import StoredBackend


class Model(Translator):
    """A translator that can also be exported."""

    def export(self, output: PathLike, format: str, **options: Any) -> Any:
        """Writes a "saved_model", "tflite" or "keras" file, with the options of `tf_i2i.exporting.export`."""
        if not isinstance(self.backend, StoredBackend):
            raise UserError(f"{self.backend.name} cannot be exported: only trained and built-in models can")
        from tf_i2i.exporting import export

        return export(self.backend.model, output, format, **options)


def load(model: PathLike, overrides: Overrides = ()) -> Model:
    """Opens a model. Its networks are built, and TensorFlow imported, when it first translates.

    Args:
        model: a run folder, a model folder, a built-in name, a `.tflite` file, a SavedModel folder or a
            Gatys preset.
        overrides: config settings, as {"translate.max_side": 512} or ["translate.max_side=512"].
    """
    return Model(open_backend(model, overrides))


def train(
    config: PathLike | None = None,
    a: PathLike | None = None,
    b: PathLike | None = None,
    run_dir: PathLike | None = None,
    data: PathLike | None = None,
    steps: int | None = None,
    seed: int | None = None,
    overrides: Overrides = (),
    dry_run: bool = False,
) -> Model | None:
    """Trains or resumes the run in `run_dir`, and returns its model as `tf_i2i.load` would.

    The arguments are the flags of `tf-i2i train`. `config` defaults to the run's own, or for a new run to
    "single_pair". `overrides` are "section.key=value" strings or a mapping. A dry run returns None,
    as do the workers beside a cluster's chief. Ctrl-C saves a checkpoint and then raises `KeyboardInterrupt`.
    """
    from tf_i2i.training import run_training
    from tf_i2i.training.cluster import read_cluster

    run_training(config, a, b, run_dir, data, steps, seed, overrides, dry_run)
    if dry_run or run_dir is None or not read_cluster().is_chief:
        return None
    return load(run_dir)
