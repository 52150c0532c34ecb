"""Settings of Gatys style transfer: by optimising a picture, and by training a generator on the same loss."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, model_validator

from tf_i2i.config.common import (
    VGG_WEIGHTS,
    Config,
    Count,
    FolderData,
    Section,
    Side,
    TrainingConfig,
    Translate,
    Weight,
)
from tf_i2i.config.cyclegan import ResNetModel

Rate = Annotated[int, Field(ge=1, le=16)]
Stride = Annotated[int, Field(ge=1, le=2)]
SMALLEST_SIDE = 32
"""What VGG needs to have more than one feature vector in its fifth block."""


class Features(Section):
    weights: str = VGG_WEIGHTS
    """VGG16 or VGG19 in torchvision's layout: a name on the model hub, or a .safetensors file."""
    rates: tuple[Rate, Rate, Rate, Rate, Rate] = (1, 1, 2, 2, 2)
    """The dilation of each block's convolutions. All ones is the plain network."""
    strides: tuple[Stride, Stride, Stride, Stride] = (2, 2, 2, 2)
    """Of the four pools. After a 1, double the later rates to get the same features, only denser."""


class PerceptualLoss(Section):
    content: Weight = 1.0
    """Weight of the distance to the photo's features."""
    style: Weight = 1.0
    """Weight of the distance to the style's Gram matrices."""
    smoothness: Weight = 0.0
    """Weight of the total variation."""
    content_blocks: tuple[Weight, Weight, Weight, Weight] = (0.0, 0.0, 0.0, 1.0)
    """Each block's share of the content loss. The early ones hold edges in place, the fourth only shapes."""
    style_blocks: tuple[Weight, Weight, Weight, Weight, Weight] = (1.0, 1.0, 1.0, 1.0, 1.0)
    """Each block's share of the style loss, from fine grain to large shapes."""

    @model_validator(mode="after")
    def _something_counts(self) -> PerceptualLoss:
        for term, blocks in ("content", self.content_blocks), ("style", self.style_blocks):
            if not any(blocks):
                raise ValueError(f"{term}_blocks are all 0; to leave the {term} out, set loss.{term} to 0")
        if not (self.content or self.style):
            raise ValueError("content and style are both 0, which leaves nothing to aim for")
        return self


class Style(Section):
    scale: Annotated[float, Field(ge=0.1, le=4)] = 1.0
    """The size of the strokes. At 1, the style is resized to the area of the picture that is painted."""


class PaintedStyle(Style):
    keep_colours: bool = False
    """Paint in brightness only, and keep the photo's colours."""


class Optimization(Section):
    algorithm: Literal["lbfgs", "adam"] = "lbfgs"
    """L-BFGS needs fewer iterations, and Adam less memory."""
    iterations: Count = 1000
    """At the working size. Each is one pass through VGG and back."""
    start: str = "noise"
    """The first picture: `photo`, `noise`, `style` or a file."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Fixes the noise."""
    coarsest_side: Side | None = None
    """Begin at about this long side, and double it up to the working size. Unset is one scale."""
    coarse_factor: Annotated[float, Field(ge=0.1, le=4)] = 1.5
    """Each halving of the size multiplies the iterations by this."""
    history: Annotated[int, Field(ge=1, le=200)] = 100
    """The steps that L-BFGS remembers."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.04
    """Adam's step, on pixels in [-1, 1]."""


class GatysConfig(Config):
    method: Literal["gatys"] = "gatys"
    translate: Translate = Translate(max_side=512)
    vgg: Features = Features()
    # With equal shares the deep blocks take most of the style loss, and from noise they bury the scene.
    loss: PerceptualLoss = PerceptualLoss(style=2, style_blocks=(4, 2, 1, 0.15, 0.03))
    style: PaintedStyle = PaintedStyle()
    optimizer: Optimization = Optimization()


class FeedForwardConfig(TrainingConfig):
    inputs: ClassVar[dict[str, Literal["file", "folder"]]] = {"a": "folder", "b": "file"}

    method: Literal["gatys_feedforward"] = "gatys_feedforward"
    directions: tuple[Literal["a2b"]] = ("a2b",)
    """A style has no way back to the photo."""
    data: FolderData = FolderData()
    model: ResNetModel = ResNetModel(channels=16, blocks=4, upsampling="nearest")
    vgg: Features = Features()
    loss: PerceptualLoss = PerceptualLoss()
    style: Style = Style()

    @model_validator(mode="after")
    def _crop_fills_vgg(self) -> FeedForwardConfig:
        if self.data.crop_size < SMALLEST_SIDE:
            raise ValueError(f"data.crop_size must be at least {SMALLEST_SIDE} for VGG")
        return self
