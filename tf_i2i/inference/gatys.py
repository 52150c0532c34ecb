"""The back end that optimises the picture itself (Gatys, Ecker and Bethge 2016), coarse to fine."""

import logging
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import psutil

from tf_i2i import media
from tf_i2i.config.gatys import SMALLEST_SIDE, GatysConfig, Optimization
from tf_i2i.errors import UserError
from tf_i2i.inference import descent
from tf_i2i.inference.backend import Backend, Interrupted, PixelFunction, Progress, Request
from tf_i2i.media.colour import quantize, to_depth, to_signed
from tf_i2i.networks.vgg_weights import load_vgg_weights

if TYPE_CHECKING:
    from tf_i2i.inference.objective import GatysObjectives

logger = logging.getLogger("tf_i2i")

Size = tuple[int, int]
NOISE_DEVIATION = 0.02
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
LOG_EVERY = 100
BYTES_PER_PIXEL, BYTES_PER_STYLE_PIXEL = 7000, 3000


class GatysBackend(Backend):
    needs_style_pictures = True

    def __init__(self, config: GatysConfig, name: str) -> None:
        self.config, self.name, self.max_side = config, name, config.translate.max_side
        start = config.optimizer.start
        try:
            self.start_file = None if start in ("photo", "noise", "style") else media.read_rgb(start)
        except UserError as error:
            raise UserError(f"optimizer.start is photo, noise, style or a picture: {error}") from error

    @cached_property
    def objectives(self) -> GatysObjectives:
        weights = load_vgg_weights(self.config.vgg.weights)
        from tf_i2i.inference.objective import GatysObjectives

        return GatysObjectives(self.config, weights)

    def prepare(self, request: Request) -> None:
        _ = self.objectives

    def translate(self, pixels: np.ndarray, request: Request) -> np.ndarray:
        scales = schedule((pixels.shape[0], pixels.shape[1]), self.config.optimizer)
        self._check_memory(scales[-1][0])
        # Progress counts pixels, not iterations, so that the time left is about right.
        total = sum(height * width * count for (height, width), count in scales)
        picture, done = None, 0
        try:
            for picture, note in self._iterate(pixels, request, scales):
                done += picture.size // 3
                preview = partial(self._finish, picture, pixels, np.uint8)
                request.progress(Progress(done, total, note, preview))
        except KeyboardInterrupt:
            if picture is None:
                raise
            raise Interrupted(self._finish(picture, pixels, pixels.dtype)) from None
        assert picture is not None
        return self._finish(picture, pixels, pixels.dtype)

    def clip(self, request: Request) -> PixelFunction:
        def refuse(_: np.ndarray) -> np.ndarray:
            raise UserError(
                f"{self.name} takes minutes for each frame; for video and animations, "
                "use a built-in style or train gatys_feedforward"
            )

        return refuse

    def _iterate(
        self, pixels: np.ndarray, request: Request, scales: list[tuple[Size, int]]
    ) -> Iterator[tuple[np.ndarray, str]]:
        """After each iteration, the float32 picture in about [-1, 1] and a line about its losses."""
        settings, photo = self.config.optimizer, to_signed(pixels)
        first = self._first_picture(photo, request, scales[0][0])
        change = np.zeros((1, 1, 3), np.float32)
        for size, count in scales:
            objective = self.objectives.towards(media.resize(photo, size), request.styles)
            # Only the change is enlarged, so each scale gets back the detail that the last could not hold.
            base = media.resize(first, size)
            start = base + media.resize(change, size)
            if settings.algorithm == "adam":
                steps = descent.adam(objective, start, settings.learning_rate, count)
            else:
                steps = descent.lbfgs(objective, start, settings.history, descent.natural_prior(size))
            for index, (picture, losses) in enumerate(islice(steps, count), 1):
                if not np.isfinite(sum(losses.values())):
                    raise UserError("the loss is not finite: lower the loss weights, or check vgg.weights")
                terms = ", ".join(f"{name} {value:.3f}" for name, value in losses.items())
                note = f"{max(size)} px, iteration {index} of {count}: {terms}"
                if index == count or index % LOG_EVERY == 0:
                    logger.info(note)
                yield picture, note
            change = picture - base

    def _first_picture(self, photo: np.ndarray, request: Request, size: Size) -> np.ndarray:
        settings = self.config.optimizer
        if self.start_file is not None:
            return to_signed(self.start_file)
        if settings.start == "style":
            return to_signed(max(request.styles, key=lambda style: style[1])[0])
        if settings.start == "noise":
            return NOISE_DEVIATION * np.random.default_rng(settings.seed).standard_normal(
                (*size, 3), np.float32
            )
        return photo

    def _finish(self, picture: np.ndarray, pixels: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
        values = (media.resize(picture, (pixels.shape[0], pixels.shape[1])).clip(-1, 1) + 1) / 2
        if self.config.style.keep_colours:
            photo = to_depth(pixels, np.float32)
            values = photo + ((values - photo) * LUMA).sum(axis=-1, keepdims=True)
        return quantize(values, dtype)

    def _check_memory(self, size: Size) -> None:
        config = self.config
        remembered = min(config.optimizer.history, config.optimizer.iterations)
        history = 24 * remembered if config.optimizer.algorithm == "lbfgs" else 0
        per_pixel = max(BYTES_PER_PIXEL + history, BYTES_PER_STYLE_PIXEL * config.style.scale**2)
        needed, present = size[0] * size[1] * per_pixel, psutil.virtual_memory().total
        if needed > present:
            raise UserError(
                f"{self.name} needs about {needed / 1e9:.0f} GB at {size[1]}×{size[0]} and this computer has "
                f"{present / 1e9:.0f}: try --max_side={int(0.8 * max(size) * (present / needed) ** 0.5)}"
            )


def schedule(size: Size, settings: Optimization) -> list[tuple[Size, int]]:
    """The size and the iterations of each scale, coarsest first. No side is too short for VGG."""
    halvings = max(0, round(np.log2(max(size) / (settings.coarsest_side or max(size)))))
    scales = []
    for halving in range(halvings, -1, -1):
        height, width = (max(round(side / 2**halving), SMALLEST_SIDE) for side in size)
        scales.append(((height, width), max(1, round(settings.iterations * settings.coarse_factor**halving))))
    return scales
