"""What the translator asks of a way to run a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tf_i2i.errors import UserError

PixelFunction = Callable[[np.ndarray], np.ndarray]
"""From uint8 or uint16 [H, W, 3] to the same shape and type."""
Moments = tuple[np.ndarray, np.ndarray]
Adjust = Callable[[int, np.ndarray, np.ndarray], Moments]
"""From a norm's number and the mean and variance of its input, [C] each, to those that it should use."""


def unchanged(_: int, mean: np.ndarray, variance: np.ndarray) -> Moments:
    return mean, variance


@dataclass(frozen=True)
class Progress:
    """How far a slow picture has come."""

    done: int
    total: int
    note: str = ""
    preview: Callable[[], np.ndarray] | None = None
    """Makes the picture so far: uint8 [h, w, 3], possibly smaller than the result."""


@dataclass(frozen=True, eq=False)
class Request:
    """A translation's options, checked against the back end's traits."""

    direction: str = "a2b"
    max_side: int | None = None
    """The front's business: a back end gets pixels that are already shrunk."""
    tile: int | None = None
    code: np.ndarray | None = None
    """float32 [style_size], if the back end has a `style_size`."""
    styles: tuple[tuple[np.ndarray, float], ...] = ()
    """uint8 [H, W, 3] pictures with weights that sum to 1, if the back end `needs_style_pictures`."""
    progress: Callable[[Progress], None] = lambda _: None
    pictures: int = 100
    """How many to expect, which says what is worth starting. A caller may be in a loop."""
    at_once: int = 1
    """How many of them are translated side by side, each in a thread."""


def is_blank(pixels: np.ndarray) -> bool:
    """Only the engine's tiles keep such a picture blank: elsewhere, norms blow rounding up to a pattern."""
    return bool((pixels[0] == pixels[0, 0]).all() and (pixels == pixels[0]).all())


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a translation whose unfinished `picture` is worth keeping."""

    def __init__(self, picture: Any) -> None:
        super().__init__()
        self.picture = picture


class Backend(ABC):
    """Turns pixels into pixels. Constructing one is instant and imports no TensorFlow.

    The attributes are its traits, by which the front refuses options before any work starts.
    """

    name: str
    """The model as the user named it."""
    directions: tuple[str, ...] = ("a2b",)
    max_side: int = 0
    """The model's default for `max_side`."""
    style_size: int = 0
    """The length of its style code, if it takes one."""
    encodes_styles: bool = False
    """Whether `encode_style` finds the code of a picture."""
    needs_style_pictures: bool = False
    """Whether it works from the style pictures themselves, and cannot do without one."""
    tiles: bool = False
    """Whether it can be told to work in tiles."""

    def checked_direction(self, direction: str | None) -> str:
        """By default "a2b", or the model's only one."""
        if direction and direction not in self.directions:
            raise UserError(f"{self.name} translates {' and '.join(self.directions)}, not '{direction}'")
        return direction or min(self.directions)

    def most_at_once(self, request: Request) -> int:
        """How many small pictures it pays to translate side by side."""
        return 1

    def prepare(self, request: Request) -> None:  # noqa: B027
        """Loads what a job needs, so that a broken model stops it at once and not file by file."""

    @abstractmethod
    def translate(self, pixels: np.ndarray, request: Request) -> np.ndarray:
        """uint8 or uint16 [H, W, 3], from 1×1 up, to the same shape and type. May raise `Interrupted`."""

    def clip(self, request: Request) -> PixelFunction:
        """The function for the frames of one video or animation, in order."""
        return partial(self.translate, request=request)

    def encode_style(self, pixels: np.ndarray, direction: str) -> np.ndarray:
        """uint8 [H, W, 3] of the target domain to float32 [style_size]."""
        raise UserError(f"{self.name} cannot take a style from a picture")
