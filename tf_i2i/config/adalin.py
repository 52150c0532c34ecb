"""Settings of the style-disentangled AdaLIN model. The defaults are the paper's."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from tf_i2i.config.common import (
    Channels,
    FolderData,
    Fraction,
    Optimizer,
    Section,
    TrainingConfig,
    Tutor,
    Weight,
)


class AdaLINModel(Section):
    channels: Channels = 64
    """Width of the encoders' first layer; the blocks are four times as wide."""
    blocks: Annotated[int, Field(ge=1, le=64)] = 4
    """Residual blocks in the content encoder, and in each decoder."""
    style_size: Channels = 8
    """Length of a style code."""
    style_slope: Fraction = 0.0
    """The negative slope of the style encoders' ReLUs. At a high learning rate plain ones die for good."""
    norm: Literal["adalin", "instance"] = "adalin"
    """`instance` is the paper's ablation: rho fixed at 1, the style's gamma and beta kept."""
    discriminator_channels: Channels = 64
    """Width of each discriminator's first layer."""
    discriminator_scales: Annotated[int, Field(ge=1, le=6)] = 3
    """Sizes at which a picture is judged, each half of the one before."""


class AdaLINLoss(Section):
    adversarial: Weight = 1.0
    """Weight of the least-squares losses on swapped and random styles."""
    reconstruction: Weight = 10.0
    """Weight of rebuilding a picture from its own codes."""
    cycle: Weight = 10.0
    """Weight of swapping the styles twice."""
    latent: Weight = 10.0
    """Weight of recovering a random style code from its picture."""
    regularizer: Weight = 0.01
    """Weight of the codes' mean squares."""
    palette: Weight = 0.0
    """Weight of taking on the colours in the middle of the style picture. Not in the paper."""


class AdaLINConfig(TrainingConfig):
    method: Literal["adalin"] = "adalin"
    data: FolderData = FolderData()
    model: AdaLINModel = AdaLINModel()
    loss: AdaLINLoss = AdaLINLoss()
    tutor: Tutor = Tutor()
    optimizer: Optimizer = Optimizer(learning_rate=1e-4)

    @model_validator(mode="after")
    def _crop_fills_the_discriminator(self) -> AdaLINConfig:
        scales = self.model.discriminator_scales
        if self.data.crop_size < 8 * 2**scales:
            raise ValueError(f"data.crop_size must be at least {8 * 2**scales} for {scales} scales")
        return self
