"""Settings of CycleGAN. The defaults are the original recipe's."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from tf_i2i.config.common import Channels, FolderData, Section, TrainingConfig, Tutor, Weight


class ResNetModel(Section):
    channels: Channels = 64
    """Width of the generator's first layer; its blocks are four times as wide."""
    blocks: Annotated[int, Field(ge=1, le=64)] = 9
    """Residual blocks in a generator."""
    upsampling: Literal["transposed", "nearest"] = "transposed"
    """A transposed convolution, or nearest-neighbour enlargement and then a convolution."""
    shortcuts: bool = False
    """Add each size's features back on the way up. It is in no paper, and gives sharp pictures far sooner."""


class CycleGANModel(ResNetModel):
    discriminator_channels: Channels = 64
    """Width of the discriminator's first layer."""


class CycleGANLoss(Section):
    cycle_a: Weight = 10.0
    """Weight of the cycle A to B to A."""
    cycle_b: Weight = 10.0
    """Weight of the cycle B to A to B."""
    identity: Weight = 0.5
    """Weight of each identity loss, as a multiple of its domain's cycle weight."""
    history: Annotated[int, Field(ge=0, le=1000)] = 50
    """Earlier translations kept to show each discriminator."""


class CycleGANConfig(TrainingConfig):
    method: Literal["cyclegan"] = "cyclegan"
    data: FolderData = FolderData()
    model: CycleGANModel = CycleGANModel()
    loss: CycleGANLoss = CycleGANLoss()
    tutor: Tutor = Tutor()

    @model_validator(mode="after")
    def _crop_fills_the_discriminator(self) -> CycleGANConfig:
        if self.data.crop_size < 24:
            raise ValueError("data.crop_size must be at least 24 for the discriminator")
        return self
