"""The back end for models with weights: run folders, model folders and built-in models."""

from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from tf_i2i.config import flatten
from tf_i2i.cores import has_gpu, picture_threads
from tf_i2i.inference import hollow
from tf_i2i.inference.backend import Adjust, Backend, PixelFunction, Request, is_blank, unchanged
from tf_i2i.inference.instant import Instant
from tf_i2i.inference.outline import Outline
from tf_i2i.media import resize
from tf_i2i.media.colour import to_signed
from tf_i2i.models.stored import StoredModel

if TYPE_CHECKING:
    from tf_i2i.inference.engine import Engine
    from tf_i2i.inference.smoothing import Smoother
    from tf_i2i.methods import Method

LONGEST_STYLE_SHAPE = 4
SHORT_JOB = 16
"""The most pictures that LiteRT gets, and that are not worth starting a GPU for."""
SHORT_JOB_PIXELS = 1 << 20


class StoredBackend(Backend):
    tiles = True

    def __init__(self, model: StoredModel, name: str) -> None:
        self.model, self.name = model, name
        self.settings = flatten(model.config.model_dump())
        self.directions = model.config.directions
        self.max_side = model.config.translate.max_side
        self.style_size = self.settings.get("model.style_size", 0)
        self.encodes_styles = bool(self.style_size)
        self.engines: dict[tuple[str, bool], Engine] = {}
        self.instant = cache(partial(Instant.open, model))

    @cached_property
    def method(self) -> Method:
        return self.model.build()

    def engine(self, direction: str, on_gpu: bool = False) -> Engine:
        if (key := (direction, on_gpu)) not in self.engines:
            from tf_i2i.inference.engine import Engine

            outline, weights = hollow.outline(self.model, direction) or self._unrolled(direction)
            if on_gpu:
                from tf_i2i.inference.whole import GpuConvolution

                self.engines[key] = Engine(outline, weights, GpuConvolution)
            else:
                self.engines[key] = Engine(outline, weights)
        return self.engines[key]

    def _unrolled(self, direction: str) -> tuple[Outline, list[np.ndarray]]:
        generator = self.method.generators[direction]
        from tf_i2i.inference.unrolling import unroll

        return unroll(generator), generator.get_weights()

    def most_at_once(self, request: Request) -> int:
        return 1 if self._instant_for(request) else picture_threads()

    def prepare(self, request: Request) -> None:
        if not self._instant_for(request):
            self.engine(request.direction)
            if request.tile == 0 or _suits_gpu(request, 0):
                _ = self.method  # Before several threads ask for it.

    def translate(self, pixels: np.ndarray, request: Request) -> np.ndarray:
        instant, count = self._instant_for(request), pixels.size // 3 * request.pictures
        if instant and count <= instant.traits.most_pixels and not is_blank(pixels):
            return instant.translate(pixels, request.code)
        if instant:  # LiteRT would otherwise keep its memory beside the engine's.
            instant.latest = {}
        return self._by_layers(pixels, request, unchanged)

    def _by_layers(self, pixels: np.ndarray, request: Request, adjust: Adjust) -> np.ndarray:
        on_gpu = _suits_gpu(request, pixels.size // 3)
        if (request.tile == 0 or (request.tile is None and on_gpu)) and not is_blank(pixels):
            generator = self.method.generators[request.direction]
            from tf_i2i.inference import whole

            if (result := whole.translate(generator, pixels, request, adjust)) is not None:
                return result
        return self.engine(request.direction, on_gpu).translate(pixels, request, adjust)

    def _instant_for(self, request: Request) -> Instant | None:
        """The engine is faster, but its first use on a machine waits for the compiler."""
        suits = (
            request.pictures <= SHORT_JOB and request.tile is None and not hollow.is_wide(self.model.config)
        )
        return self.instant(request.direction) if suits else None

    def clip(self, request: Request) -> PixelFunction:
        @cache
        def smoother() -> Smoother:
            from tf_i2i.inference.smoothing import Smoother  # With Numba, which LiteRT is spared.

            return Smoother()

        def translate_frame(pixels: np.ndarray) -> np.ndarray:
            smoother().start_frame(pixels)
            return self._by_layers(pixels, request, smoother().adjust)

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


def _suits_gpu(request: Request, pixels: int) -> bool:
    return (request.pictures > SHORT_JOB or pixels * request.pictures > SHORT_JOB_PIXELS) and has_gpu()
