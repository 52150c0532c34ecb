"""What a method offers the training loop, the translator and the exporters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_i2i.config import TrainingConfig
from tf_i2i.methods.sampling import Sampler
from tf_i2i.networks.generator import Generator

Batch = Mapping[str, tf.Tensor]
Losses = dict[str, tf.Tensor]
Update = Callable[[tf.GradientTape, tf.Tensor], None]
"""Takes one optimiser step on a loss that the tape recorded."""


@dataclass(frozen=True)
class Stage:
    """A stretch of training with its own examples and fresh optimisers."""

    sampler: Sampler
    """Makes an example from a picture of each of `Method.domains`."""
    variables: dict[str, list[keras.Variable]]
    """One optimiser for each entry."""
    step: Callable[[Batch, Mapping[str, Update]], Losses]
    """Trains on this replica's examples, with an update for each entry of `variables`. Losses are means."""
    learning_rate: Callable[[int], float]
    """The rate at a step, counted from 0 within the stage."""
    draw: Callable[[np.random.Generator], dict[str, np.ndarray]] = field(default=lambda _: {})
    """One example's random numbers. They travel in the batch, so `step` has no randomness of its own."""


class Method[ConfigT: TrainingConfig](ABC):
    """A paper's networks and losses. Constructing one builds only what translation needs."""

    domains: tuple[str, ...] = ("a", "b")
    """The inputs from which each step needs an example."""
    generators: dict[str, Generator]
    """By direction: "a2b", and "b2a" if there is one."""

    def __init__(self, config: ConfigT) -> None:
        self.config = config
        self.style_encoders: dict[str, keras.Model] = {}
        """By direction, if the generators take a style: from a picture of the target domain to its code."""
        self.stage = 0

    def weights(self) -> dict[str, keras.Variable]:
        """What a stored model holds, by layer names."""
        return named_weights([*self.generators.values(), *self.style_encoders.values()])

    @abstractmethod
    def prepare_training(self) -> dict[str, Any]:
        """Builds what only training needs, and returns its variables by name for the checkpoint."""

    def stage_steps(self) -> list[int]:
        """The length of each stage."""
        return self.config.stage_steps()

    def stage_costs(self) -> list[float]:
        """About how long a step of each stage takes, in any unit, for telling the time left."""
        return [1.0] * len(self.stage_steps())

    @abstractmethod
    def current_stage(self) -> Stage:
        """Stage number `self.stage`, once training is prepared."""

    def set_stage(self, stage: int) -> None:
        """Gives the networks that stage's form and leaves their weights alone, as loading needs."""
        self.stage = stage

    def advance(self) -> None:
        """Moves on to the next stage, initialising whatever is new in it."""
        self.set_stage(self.stage + 1)


def named_weights(networks: Iterable[keras.Model]) -> dict[str, keras.Variable]:
    return {weight.path: weight for network in networks for weight in network.weights}


def trainable(networks: Iterable[keras.layers.Layer]) -> list[keras.Variable]:
    return [weight for weight in named_weights(networks).values() if weight.trainable]


def linear_decay(config: TrainingConfig) -> Callable[[int], float]:
    """Flat, and then falling to reach zero just after the last step."""
    steps, optimizer = config.train.steps, config.optimizer
    falling = steps * (1 - optimizer.decay_from) + 1
    return lambda step: optimizer.learning_rate * min(1.0, (steps - step) / falling)
