"""Settings of the progressive dense generator. The defaults are the paper's."""

from itertools import accumulate, pairwise
from typing import Annotated, ClassVar, Literal

from pydantic import Field, model_validator

from tf_i2i.config.common import (
    Channels,
    Count,
    Data,
    Fraction,
    Optimizer,
    Section,
    Side,
    TrainingConfig,
    Weight,
)


class PairData(Data):
    size: Side = 250
    """The long side of each picture at the last stage."""
    first_scale: Annotated[float, Field(ge=0.05, le=1)] = 0.4
    """The first stage's size, as a share of `size`."""
    whole_up_to: Side = 256
    """A stage with a longer side than this trains on crops, which bounds its time and memory."""
    crop_size: Side = 128
    """The side of a crop."""
    crops: Annotated[int, Field(ge=1, le=64)] = 4
    """Crops of each picture in a step. They share their norm statistics."""


class PairModel(Section):
    channels: Channels = 16
    """Features that each layer of a module adds."""
    module: Literal["dense", "residual"] = "dense"
    """`residual` is the paper's ablation with ResNet modules."""
    grow: bool = True
    """False is the paper's ablation: one module, trained afresh at each stage."""
    reflect: bool = False
    """Pad by reflection. The paper's zeros leave a line along the borders."""
    critic_channels: Channels = 32
    """Width of the critics."""
    critic_norm: bool = True
    """False drops the critics' norms and padding: they then see absolute colours, and cost less."""


class PairLoss(Section):
    cycle: Weight = 1.0
    """Weight of the cycle loss."""
    spatial_correlation: Weight = 0.5
    """Weight of the cosine between a picture and its translation into its own domain."""
    total_variation: Weight = 0.1
    """Weight of the translations' roughness."""
    gradient_penalty: Weight = 0.1
    """Weight of the critics' gradient penalty."""
    structure: Weight = 0.0
    """Weight of keeping the source's edges, from the second stage on. Not in the paper."""
    layout: Weight = 0.0
    """First weight of matching like regions of the two pictures. Not in the paper."""
    layout_steps: Count = 80
    """The steps over which that weight fades to 0."""


class PairOptimizer(Optimizer):
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 5e-4
    """Adam's rate before any decay."""
    decay_from: Fraction = 0.8
    """The share of a stage after which the rate falls."""
    decay_to: Fraction = 0.1
    """The factor on the rate from then on."""
    updates: Annotated[int, Field(ge=1, le=10)] = 3
    """Critic updates, and then generator updates, in a step."""
    stage_shares: Annotated[tuple[Count, ...], Field(min_length=1, max_length=12)] = (1, 1, 1, 1, 1)
    """One number per stage: how `train.steps` is divided."""


class SinglePairConfig(TrainingConfig):
    inputs: ClassVar[dict[str, Literal["file", "folder"]]] = {"a": "file", "b": "file"}
    smallest_picture: ClassVar[int] = 32

    method: Literal["single_pair"] = "single_pair"
    data: PairData = PairData()
    model: PairModel = PairModel()
    loss: PairLoss = PairLoss()
    optimizer: PairOptimizer = PairOptimizer()

    @model_validator(mode="after")
    def _every_stage_has_a_step(self) -> SinglePairConfig:
        stages = len(self.optimizer.stage_shares)
        if self.train.steps < stages:
            raise ValueError(f"train.steps must be at least {stages}, one for each stage")
        return self

    def stage_steps(self) -> list[int]:
        shares = self.optimizer.stage_shares
        spare = self.train.steps - len(shares)
        ends = (spare * share // sum(shares) for share in accumulate(shares, initial=0))
        return [end - start + 1 for start, end in pairwise(ends)]
