"""Everything that can be checked or prepared for a run without TensorFlow."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tf_i2i.config import Overrides, TrainingConfig, dump_config, flatten, load_config
from tf_i2i.config.loading import parse_overrides
from tf_i2i.errors import UserError
from tf_i2i.files import PathLike, typed_path, write_durably
from tf_i2i.models.stored import StoredModel
from tf_i2i.networks.vgg_weights import load_vgg_weights
from tf_i2i.training.checkpoints import Checkpoint, list_checkpoints, load_newest
from tf_i2i.training.cluster import Cluster, read_cluster
from tf_i2i.training.pictures import Pictures, find_pictures
from tf_i2i.training.run_folder import RunFolder
from tf_i2i.training.settings import changed, first_model, input_flags, resolve_config
from tf_i2i.training.tutoring import settle_tutors

logger = logging.getLogger("tf_i2i")


@dataclass
class Plan:
    config: TrainingConfig
    folder: RunFolder
    pictures: Pictures
    cluster: Cluster
    checkpoint: Checkpoint | None = None
    """To resume from. Only the chief reads it, and the loop takes it over."""
    first_model: StoredModel | None = None
    """To start from, if there is no checkpoint."""

    @property
    def finished(self) -> bool:
        """In a cluster the chief has to tell the others, which takes TensorFlow."""
        step = self.checkpoint.position.step if self.checkpoint else 0
        return step >= self.config.train.steps and self.cluster.workers == 1


@contextmanager
def plan_run(
    source: PathLike | None,
    a: PathLike | None,
    b: PathLike | None,
    run_dir: PathLike | None,
    data: PathLike | None,
    steps: int | None,
    seed: int | None,
    overrides: Overrides,
    dry_run: bool,
) -> Iterator[Plan]:
    """Checks the arguments of `train`. Then the chief of a real run locks its folder and readies it."""
    named = run_dir is not None and os.fspath(run_dir) != ""
    folder, cluster = RunFolder(typed_path(run_dir or os.devnull)), read_cluster()
    flags = {"train.steps": steps, "train.seed": seed, **input_flags(a, b, data)}
    flags = {key: value for key, value in flags.items() if value is not None}
    if cluster.is_chief and named:
        folder.check()
    config = resolve_config(source, folder, overrides, flags)
    cluster.check(config.train)
    fresh = cluster.is_chief and not list_checkpoints(folder.checkpoints)
    model = first_model(config) if fresh else None
    # A dry run with neither pictures nor a folder asks only to see a config.
    config_only = dry_run and not (named or config.data.a or config.data.b)
    pictures = Pictures({}, {}, {}) if config_only else find_pictures(config, folder)
    if not (named or dry_run):
        raise UserError("--run_dir is missing: name a folder for the run")
    if not config_only:
        begun = None if fresh or not cluster.is_chief else load_config(folder.config)
        asked_for = any(key.startswith("tutor.") for key in parse_overrides(overrides))
        config = settle_tutors(config, begun, optional=cluster.workers == 1 and not asked_for)
        if weights := flatten(config.model_dump()).get("vgg.weights"):
            load_vgg_weights(weights)
    plan = Plan(changed(config, {"train.accept_changed_data": False}), folder, pictures, cluster, None, model)
    with ExitStack() as stack:
        if cluster.is_chief and dry_run:
            _find_checkpoint(plan)
        elif cluster.is_chief:
            stack.enter_context(folder.locked())
            resolve_config(source, folder, overrides, flags)  # Another run may have come and gone meanwhile.
            with folder.writing():
                _prepare_folder(plan, _find_checkpoint(plan))
        yield plan


def _find_checkpoint(plan: Plan) -> list[Path]:
    """Gives the plan its checkpoint, and returns the damaged ones that are newer."""
    folder = plan.folder
    plan.checkpoint, damaged = load_newest(folder.checkpoints)
    if plan.checkpoint:
        position = plan.checkpoint.position
        if (end := sum(plan.config.stage_steps()[: position.stage + 1])) < position.step:
            raise UserError(
                f"with {plan.config.train.steps} steps, stage {position.stage + 1} would have ended at "
                f"step {end}, and the run is at {position.step}: resume with a higher --steps"
            )
    elif folder.model.exists():
        raise UserError(
            f"{folder.path} has a model but no checkpoint to resume from; start a new --run_dir "
            f"with --set=train.init_from={folder.path}"
        )
    return damaged


def _prepare_folder(plan: Plan, damaged: list[Path]) -> None:
    folder = plan.folder
    if plan.checkpoint is None and folder.has_progress():
        logger.warning("%s stopped before its first checkpoint, so it starts again", folder.path)
    folder.sweep()
    for path in damaged:  # Out of the way, or pruning would keep them in place of sound ones.
        path.replace(path.with_suffix(".damaged"))
    if plan.checkpoint:
        folder.restore_model(plan.config, plan.checkpoint)
    if not plan.finished or plan.config != load_config(folder.config):
        folder.checkpoints.mkdir(exist_ok=True)
        write_durably(folder.config, dump_config(plan.config).encode())
        write_durably(folder.inventory, json.dumps(plan.pictures.inventory, indent=0).encode())
