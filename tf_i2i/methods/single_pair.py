"""Translation learned from one pair of pictures, by multi-scale dense feature fusion (Li et al. 2022)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tf_i2i.config.single_pair import SinglePairConfig
from tf_i2i.layers.statistics import Measured, statistics_from
from tf_i2i.losses.adversarial import gradient_penalty
from tf_i2i.losses.guidance import layout_distance, structure_distance
from tf_i2i.losses.reconstruction import cosine_distance, l1, total_variation
from tf_i2i.methods.base import Batch, Losses, Method, Stage, Update, named_weights, trainable
from tf_i2i.methods.sampling import Crops
from tf_i2i.methods.state import local_variable
from tf_i2i.networks.dense_pyramid import DensePyramid
from tf_i2i.networks.patchgan import PatchCritic

Pictures = Mapping[str, tf.Tensor]
CRITIC_FIELD = 11


class SinglePair(Method[SinglePairConfig]):
    generators: dict[str, DensePyramid]

    def __init__(self, config: SinglePairConfig) -> None:
        super().__init__(config)
        model, self.stages = config.model, len(config.optimizer.stage_shares)
        # The paper's exponent, over N and not N - 1, would not start at its stated 100 px.
        self.ratio = config.data.first_scale ** (1 / max(self.stages - 1, 1))
        levels = self.stages if model.grow else 1
        self.generators = {
            name: DensePyramid(model.channels, levels, self.ratio, model.module, model.reflect, name=name)
            for name in config.directions
        }
        for generator in self.generators.values():
            generator.create_weights((1, generator.smallest_side, generator.smallest_side, 3))
        self.set_stage(0)

    def prepare_training(self) -> dict[str, Any]:
        model = self.config.model
        self.critics = {
            d: PatchCritic(model.critic_channels, model.critic_norm, name=f"critic_{d}").create_weights()
            for d in "ab"
        }
        self.age = local_variable(0.0)
        return named_weights(self.critics.values()) | {"age": self.age}

    def stage_costs(self) -> list[float]:
        data = self.config.data
        sides = map(self._side, range(self.stages))
        return [side**2 if side <= data.whole_up_to else data.crops * data.crop_size**2 for side in sides]

    def set_stage(self, stage: int) -> None:
        super().set_stage(stage)
        for generator in self.generators.values():
            generator.depth = min(stage + 1, len(generator.modules))

    def advance(self) -> None:
        super().advance()
        if self.config.model.grow:
            for generator in self.generators.values():
                generator.start_last_level()
            return
        random = np.random.default_rng([self.config.train.seed, self.stage])
        for network in (*self.generators.values(), *self.critics.values()):
            network.reinitialize(random)

    def current_stage(self) -> Stage:
        data, optimizer = self.config.data, self.config.optimizer
        side = self._side(self.stage)
        crops = data.crops if side > data.whole_up_to else 0
        smallest = max(round(4 / self.ratio**self.stage), CRITIC_FIELD)
        in_use = [
            layer
            for generator in self.generators.values()
            for layer in (
                *generator.heads[: generator.depth],
                *generator.modules[: generator.depth],
                generator.tail,
            )
        ]
        decay_step = optimizer.decay_from * self.stage_steps()[self.stage]
        return Stage(
            sampler=Crops(side, crops, max(data.crop_size, smallest), smallest),
            variables={"generators": trainable(in_use), "critics": trainable(self.critics.values())},
            step=self.step,
            learning_rate=lambda step: (
                optimizer.learning_rate * (optimizer.decay_to if step >= decay_step else 1)
            ),
            draw=lambda random: {f"mix_{d}": random.random(optimizer.updates, np.float32) for d in "ab"},
        )

    def step(self, batch: Batch, update: Mapping[str, Update]) -> Losses:
        crops = batch["a"].shape[1]
        real = {d: tf.reshape(batch[d], [-1, *batch[d].shape[2:]]) for d in "ab"}

        with statistics_from(Measured(crops)):
            with tf.GradientTape() as tape:
                fakes = self._translate(real)
            for index in range(self.config.optimizer.updates):
                mix = {d: tf.repeat(batch[f"mix_{d}"][:, index], crops)[:, None, None, None] for d in "ab"}
                with tf.GradientTape() as judging:
                    critic_losses = self._critic_losses(real, fakes, mix)
                    total = sum(critic_losses.values())
                update["critics"](judging, total)
            for index in range(self.config.optimizer.updates):
                # The first update finds the generators as they were, so their first pass still holds.
                with tape:
                    losses = self._generator_losses(real, self._translate(real) if index else fakes)
                    total = sum(losses.values())
                update["generators"](tape, total)
                tape = tf.GradientTape()
        self.age.assign_add(1.0)
        return losses | critic_losses

    def _translate(self, pictures: Pictures) -> Pictures:
        """Each domain's picture into the other domain, keyed by where it arrives."""
        return {
            target: tf.cast(self.generators[f"{source}2{target}"].refine(pictures[source]), tf.float32)
            for source, target in ("ab", "ba")
        }

    def _critic_losses(self, real: Pictures, fakes: Pictures, mix: Pictures) -> Losses:
        distance = penalty = 0.0
        for d, critic in self.critics.items():
            distance += tf.reduce_mean(critic(fakes[d])) - tf.reduce_mean(critic(real[d]))
            # Pictures of different shapes are blended where they overlap.
            height, width = np.minimum(real[d].shape[1:3], fakes[d].shape[1:3])
            blend = mix[d] * real[d][:, :height, :width] + (1 - mix[d]) * fakes[d][:, :height, :width]
            penalty += gradient_penalty(critic, blend)
        return {"critic": distance, "gradient_penalty": self.config.loss.gradient_penalty * penalty}

    def _generator_losses(self, real: Pictures, fakes: Pictures) -> Losses:
        weights = self.config.loss
        losses = {"adversarial": -sum(tf.reduce_mean(self.critics[d](fakes[d])) for d in "ab")}
        if weights.cycle:
            # Not before the critics are done, or both passes' features would be in memory at once.
            with tf.control_dependencies([losses["adversarial"]]):
                later = tf.nest.map_structure(tf.identity, fakes)
            cycled = self._translate(later)
            losses["cycle"] = weights.cycle * sum(l1(cycled[d], real[d]) for d in "ab")
        if weights.spatial_correlation:
            kept = self._translate({"a": real["b"], "b": real["a"]})
            distance = sum(cosine_distance(kept[d], real[d]) for d in "ab")
            losses["spatial_correlation"] = weights.spatial_correlation * distance
        if weights.total_variation:
            losses["total_variation"] = weights.total_variation * sum(map(total_variation, fakes.values()))
        # At the first stage it would pair smooth with smooth, which is a horse with a meadow.
        if weights.structure and self.stage > 0:
            distance = structure_distance(fakes["a"], real["b"]) + structure_distance(fakes["b"], real["a"])
            losses["structure"] = weights.structure * distance
        # Crops have no layout. It fades, or the generators would learn to redraw the other picture.
        if weights.layout and self.stage == 0 and self._side(self.stage) <= self.config.data.whole_up_to:
            weight = weights.layout * tf.maximum(1 - self.age / weights.layout_steps, 0)
            losses["layout"] = weight * sum(layout_distance(fakes[d], real[d]) for d in "ab")
        return losses

    def _side(self, stage: int) -> int:
        return round(self.config.data.size * self.ratio ** (self.stages - 1 - stage))
