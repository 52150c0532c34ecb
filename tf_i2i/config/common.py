"""The settings that every trainable method shares."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT_VERSION = 1
VGG_WEIGHTS = "timm/vgg16.tv_in1k"
WEIGHTS_KEYS = ("train.validation_weights", "tutor.weights", "vgg.weights")
"""The settings that hold a path or a name on the model hub."""

Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Channels = Annotated[int, Field(ge=1, le=512)]
Side = Annotated[int, Field(ge=16, le=8192)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Data(Section):
    a: str | None = None
    """Domain A: `--a`."""
    b: str | None = None
    """Domain B: `--b`."""
    test_a: str | None = None
    """Pictures of domain A to validate on: `testA` under `--data`."""
    test_b: str | None = None
    """Pictures of domain B to validate on: `testB` under `--data`."""


class FolderData(Data):
    load_size: Side = 286
    """Pictures are resized to this, and then cropped."""
    crop_size: Annotated[Side, Field(multiple_of=4)] = 256
    """The side of the random square that a step sees."""
    keep_shape: bool = False
    """Resize the short side to `load_size`, instead of both sides as the papers do."""
    flip: bool = True
    """Mirror half of the crops."""

    @model_validator(mode="after")
    def _crop_fits(self) -> FolderData:
        if self.crop_size > self.load_size:
            raise ValueError(f"crop_size ({self.crop_size}) exceeds load_size ({self.load_size})")
        return self


class Optimizer(Section):
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-4
    """Adam's rate before any decay."""
    beta_1: Decay = 0.5
    """Adam's first-moment decay."""
    beta_2: Decay = 0.999
    """Adam's second-moment decay."""
    decay_from: Fraction = 0.5
    """The share of a stage after which the rate falls."""


class Tutor(Section):
    a: Weight = 0.0
    """Weight of a discriminator on VGG's features of domain A; 0 leaves it out."""
    b: Weight = 0.0
    """The same for domain B, which is the one that improves a2b."""
    weights: str = VGG_WEIGHTS
    """VGG16 or VGG19 in torchvision's layout: a name on the model hub, or a .safetensors file."""


class Train(Section):
    steps: Count = 1000
    """The run's total, over all stages: `--steps`."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Fixes the first weights, the data order and every random draw: `--seed`."""
    batch_size: Annotated[int, Field(ge=1, le=4096)] = 1
    """Examples per step, over all devices."""
    average_decay: Decay = 0.0
    """Translate with a moving average of the weights; 0 takes the last weights."""
    precision: Literal["auto", "float32", "mixed_float16", "mixed_bfloat16"] = "auto"
    """`auto` is float32 on a CPU, and the 16-bit type that a GPU gains from."""
    devices: Annotated[int, Field(ge=0, le=64)] = 0
    """Devices to use on each machine; 0 is the most GPUs that divide the batch."""
    init_from: str | None = None
    """A model whose weights the run starts from."""
    accept_changed_data: bool = False
    """Resume although pictures were added or replaced. It holds for one command and is not stored."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120
    """The time between checkpoints."""
    keep_checkpoints: Annotated[int, Field(ge=2)] = 2
    """Older checkpoints are deleted. The second one stands in if the newest is damaged."""
    log_every: Count = 10
    """Steps per line of `log.jsonl`."""
    sample_every: Annotated[int, Field(ge=0)] = 500
    """Steps between sample sheets, besides one at the end of each stage; 0 draws none."""
    validate_every: Annotated[int, Field(ge=0)] = 2500
    """Steps between validations, besides one at the end; 0 turns validation off."""
    validation_pictures: Annotated[int, Field(ge=2)] = 150
    """The most test pictures of each domain that validation uses."""
    validation_weights: str | None = None
    """Inception v3 as a .safetensors file or a hub name, in place of the one that `evaluate` uses."""
    cache_megabytes: Annotated[int, Field(ge=0)] = 1000
    """Memory for decoded pictures. Those that do not fit are read again each time."""


class Translate(Section):
    max_side: Annotated[int, Field(ge=0)] = 0
    """The model's default for `--max_side`; 0 is full size."""


class Config(Section):
    """What a preset, a run folder and a stored model say about themselves."""

    format_version: int = FORMAT_VERSION
    """The version of the stored formats."""
    method: str
    """Which method the other keys belong to."""
    translate: Translate = Translate()


class TrainingConfig(Config):
    inputs: ClassVar[dict[str, Literal["file", "folder"]]] = {"a": "folder", "b": "folder"}
    smallest_picture: ClassVar[int] = 1

    directions: Annotated[tuple[Literal["a2b", "b2a"], ...], Field(min_length=1)] = ("a2b", "b2a")
    """The generators that a stored model holds. Imported and built-in models may have only one."""
    data: Data = Data()
    optimizer: Optimizer = Optimizer()
    train: Train = Train()

    def stage_steps(self) -> list[int]:
        """The length of each stage."""
        return [self.train.steps]
