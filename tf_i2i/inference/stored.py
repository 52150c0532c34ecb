"""The back end for models with weights: run folders, model folders and built-in models."""

from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from tf_i2i.config import flatten
from tf_i2i.cores import picture_threads
from tf_i2i.inference.backend import Backend, PixelFunction, Request, is_blank
from tf_i2i.inference.instant import Instant
from tf_i2i.media import resize
from tf_i2i.media.colour import to_signed
from tf_i2i.models.stored import StoredModel

if TYPE_CHECKING:
    from tf_i2i.inference.engine import Engine
    from tf_i2i.inference.smoothing import Smoother
    from tf_i2i.methods import Method

LONGEST_STYLE_SHAPE = 4
WIDE = 32
"""From so many channels, the engine is twice as fast as LiteRT on any picture."""
SHORT_JOB, SHORT_WIDE_JOB = 100, 16
"""The most pictures that LiteRT gets. With more, the engine wins back the import of TensorFlow."""


class StoredBackend(Backend):
    tiles = True

    def __init__(self, model: StoredModel, name: str) -> None:
        self.model, self.name = model, name
        self.settings = flatten(model.config.model_dump())
        self.directions = model.config.directions
        self.max_side = model.config.translate.max_side
        self.style_size = self.settings.get("model.style_size", 0)
        self.encodes_styles = bool(self.style_size)
        self.wide = self.settings["model.channels"] >= WIDE
        self.engines: dict[str, Engine] = {}
        self.instant = cache(partial(Instant.open, model))

    @cached_property
    def method(self) -> Method:
        return self.model.build()

    def engine(self, direction: str) -> Engine:
        if direction not in self.engines:
            generator = self.method.generators[direction]
            from tf_i2i.inference.engine import Engine

            self.engines[direction] = Engine(generator)
        return self.engines[direction]

    def most_at_once(self, request: Request) -> int:
        return 1 if self._instant_for(request) else picture_threads()

    def prepare(self, request: Request) -> None:
        if not self._instant_for(request):
            self.engine(request.direction)

    def translate(self, pixels: np.ndarray, request: Request) -> np.ndarray:
        instant = self._instant_for(request)
        count = pixels.size // 3 * (request.pictures if self.wide else 1)
        if instant and count <= instant.graph.traits.most_pixels and not is_blank(pixels):
            return instant.translate(pixels, request.code)
        if instant:  # LiteRT would otherwise keep its memory beside the engine's.
            self.instant.cache_clear()
            del instant
        return self.engine(request.direction).translate(pixels, request)

    def _instant_for(self, request: Request) -> Instant | None:
        too_long = request.pictures > (SHORT_WIDE_JOB if self.wide else SHORT_JOB)
        return None if too_long or request.tile is not None else self.instant(request.direction)

    def clip(self, request: Request) -> PixelFunction:
        @cache
        def smoother() -> Smoother:
            from tf_i2i.inference.smoothing import (
                Smoother,  # With TensorFlow, which a still picture is spared.
            )

            return Smoother()

        def translate_frame(pixels: np.ndarray) -> np.ndarray:
            smoother().start_frame(pixels)
            return self.engine(request.direction).translate(pixels, request, smoother().adjust)

        return translate_frame

    def encode_style(self, pixels: np.ndarray, direction: str) -> np.ndarray:
        """The encoder has no norms and knows textures at one scale, so it gets the size it was trained on."""
        shape = np.array(pixels.shape[:2])
        sides = np.minimum(
            shape / shape.min(), LONGEST_STYLE_SHAPE if self.settings["data.keep_shape"] else 1
        )
        height, width = np.rint(sides * self.settings["data.load_size"])
        images = to_signed(resize(pixels, (height, width)))[None]
        return np.asarray(self.method.style_encoders[direction](images), np.float32)[0]
