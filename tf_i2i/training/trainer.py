"""A run's state in memory, and the steps that move it through the stages."""

import logging
import random
from collections.abc import Generator
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import tensorflow as tf

from tf_i2i.errors import UserError
from tf_i2i.methods import build_method
from tf_i2i.methods.base import Batch, Losses
from tf_i2i.models.stored import StoredModel
from tf_i2i.training.batches import Examples
from tf_i2i.training.checkpoints import Checkpoint, Position
from tf_i2i.training.devices import Devices
from tf_i2i.training.plan import Plan
from tf_i2i.training.settings import identity
from tf_i2i.training.step import TrainStep

logger = logging.getLogger("tf_i2i")


class Trainer:
    def __init__(self, plan: Plan, devices: Devices) -> None:
        self.config, self.pictures, self.devices = plan.config, plan.pictures.train, devices
        devices.check_agreement(identity(self.config))
        # Keras draws each initialiser's seed from Python's generator, which the host program may be using.
        host_state = random.getstate()
        random.seed(self.config.train.seed)
        with devices.scope():
            self.method = build_method(self.config)
            self._training_variables = self.method.prepare_training()
        random.setstate(host_state)
        self.stage_ends = list(accumulate(self.method.stage_steps()))
        self.method.set_stage(len(self.stage_ends) - 1)
        self.last_sampler = self.method.current_stage().sampler
        self._restore(plan.checkpoint, plan.first_model)
        plan.checkpoint = None  # It is as large as all the variables.

    @property
    def stage_is_over(self) -> bool:
        return self.position.step >= self.stage_ends[self.position.stage]

    @property
    def learning_rate(self) -> float:
        """For the next step. A stage that `--steps` or `init_from` has stretched stretches its schedule."""
        position = self.position
        planned = self.method.stage_steps()[position.stage]
        actual = self.stage_ends[position.stage] - position.stage_start
        return self.step.stage.learning_rate((position.step - position.stage_start) * planned // actual)

    def advance(self) -> None:
        """Enters the next stage."""
        with self.devices.scope():
            self.method.advance()
        self.position.stage, self.position.stage_start = self.method.stage, self.position.step
        self._begin_stage()

    def next_batch(self) -> Batch:
        return next(self._batches)

    def train_on(self, batch: Batch) -> Losses:
        age = self.position.step - self.position.stage_start
        decay = min(self.config.train.average_decay, age / (age + 9))  # It soon forgets the stage's start.
        scalars = tf.constant(self.learning_rate, tf.float32), tf.constant(decay, tf.float32)
        losses = self.step.function(self.devices.distribute(batch), *scalars)
        self.position.step += 1
        return losses

    def variables(self) -> dict[str, Any]:
        training = {f"training/{name}": variable for name, variable in self._training_variables.items()}
        return self.step.variables() | training

    def checkpoint(self) -> Checkpoint:
        tensors = {name: np.asarray(variable.numpy()) for name, variable in self.variables().items()}
        return Checkpoint(replace(self.position), tensors)

    def model_tensors(self) -> dict[str, np.ndarray]:
        return {name: value.numpy() for name, value in (self.step.averages or self.step.weights).items()}

    def close(self) -> None:
        """Ends the threads that prepare batches."""
        self._batches.close()

    def _begin_stage(self) -> None:
        stage, cluster = self.method.current_stage(), self.devices.cluster
        with self.devices.scope():
            self.step = TrainStep(self.method, stage)
        examples = Examples({d: self.pictures[d] for d in self.method.domains}, stage, self.config.train)
        steps = range(self.position.step, self.stage_ends[self.position.stage])
        self._batches: Generator[Batch] = examples.batches(steps, cluster.rank, cluster.workers)

    def _restore(self, checkpoint: Checkpoint | None, model: StoredModel | None) -> None:
        """Only the chief has a checkpoint or a model; the other workers get their state from it."""
        position = checkpoint.position if checkpoint else Position(stage=self._start_from(model))
        step, stage, start = self.devices.from_chief([position.step, position.stage, position.stage_start])
        self.position = replace(position, step=int(step), stage=int(stage), stage_start=int(start))
        self.method.set_stage(self.position.stage)
        self._begin_stage()
        variables = self.variables()
        if checkpoint:
            shapes = {name: tuple(variable.shape) for name, variable in variables.items()}
            stored = {name: tensor.shape for name, tensor in checkpoint.tensors.items()}
            if unlike := sorted(shapes.items() ^ stored.items()):
                raise UserError(f"the checkpoint does not fit config.yaml, starting with '{unlike[0][0]}'")
        if checkpoint or self.devices.cluster.workers > 1:
            for name, variable in variables.items():
                own = checkpoint.tensors[name] if checkpoint else variable.numpy()
                variable.assign(self.devices.from_chief(own))

    def _start_from(self, model: StoredModel | None) -> int:
        """Takes the model's weights, and returns its stage: earlier stages would overwrite them."""
        if model is None:
            return 0
        tensors, stage = model.read_weights()
        if missing := set(self.config.directions) - set(model.config.directions):
            logger.warning("%s has no %s generator, so that one starts untrained", model.folder, *missing)
            tensors = {name: weight.numpy() for name, weight in self.method.weights().items()} | tensors
        model.assign(self.method, tensors)
        return min(stage, len(self.stage_ends) - 1)
