"""The one translator: pictures, files and options, in front of any back end."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tf_i2i import media
from tf_i2i.errors import UserError
from tf_i2i.files import PathLike
from tf_i2i.inference.backend import Backend, Interrupted, PixelFunction, Progress, Request
from tf_i2i.inference.pacing import fitted_to_job
from tf_i2i.inference.styles import (
    ImageLike,
    Seeds,
    Styles,
    as_picture,
    code_of,
    read_styles,
    refuse_overwriting,
    shares,
    whole_number,
)
from tf_i2i.media.colour import to_depth

logger = logging.getLogger("tf_i2i")

SMALLEST_TILE = 16
MOST_ON_A_SHEET = 100
SHEET_CELL = 1024
USUAL_FRAMES = 300


class Translator:
    """Applies a model to pictures, folders and video.

    This front reads and writes pictures, keeps their alpha and depth, applies `max_side` and checks
    every option. A `Backend` only turns pixels into pixels: to add one, subclass it, set its traits
    and return it from `loading.open_backend`.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._told_max_side = False

    @property
    def directions(self) -> tuple[str, ...]:
        return self.backend.directions

    @property
    def style_size(self) -> int:
        """The length of a style code; 0 if the model takes none."""
        return self.backend.style_size

    def translate(
        self,
        image: ImageLike,
        direction: str | None = None,
        style: Styles = None,
        style_seed: Seeds = None,
        max_side: int | None = None,
        tile: int | None = None,
        style_weights: Sequence[float] | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Any:
        """Translates one picture, and returns it at its own size.

        Args:
            image: a path or PIL image, which gives a PIL image; or an array [H, W] or [H, W, 1 to 4] of
                uint8, uint16 or floats in [0, 1], which gives [H, W, 3 or 4] of the same type.
            direction: "a2b" or "b2a". The default is "a2b", or the model's only direction.
            style: a picture or a style code, or a list of them to mix.
            style_seed: draws a style, repeatably; a list draws several to mix.
            max_side: work at no more than this on the long side. 0 is full size, None the model's default.
            tile: the longest side of a tile in pixels. 0 forbids tiles, and None leaves it to the picture.
            style_weights: one for each style and then each seed; equal by default.
            progress: called as a slow picture advances.
        """
        picture = media.Picture(as_picture(image).frames[:1])
        request = self._request(direction, style, style_seed, max_side, tile, style_weights, progress)
        try:
            return _like(image, picture.map(self._still(request)))
        except Interrupted as stop:
            stop.picture = _like(image, picture.map(partial(_constant, stop.picture)))
            raise

    def translate_files(
        self,
        input: PathLike,
        output: PathLike,
        overwrite: bool = False,
        sheet: int | None = None,
        **options: Any,
    ) -> media.JobResult:
        """Translates a picture, an animation, a video or a folder of them, with the options of `translate`.

        With `sheet`, each output is `style_sheet` of that many styles.
        """
        job = media.plan_job(input, output, overwrite)
        refuse_overwriting(options.get("style"), [target for _, target in job.pending])
        if sheet is not None:
            draw = self._sheet(sheet, **options)
            return media.run_job(
                job, lambda source, target: media.write_rgb(target, draw(media.read_rgb(source)))
            )
        request = fitted_to_job(self._request(**options), job, self.backend)
        if job.pending:
            self.backend.prepare(request)
        return media.run_job(job, partial(self._translate_file, request, not job.is_folder), request.at_once)

    def style_code(
        self,
        style: Styles = None,
        style_seed: Seeds = None,
        direction: str | None = None,
        style_weights: Sequence[float] | None = None,
    ) -> np.ndarray:
        """The float32 [style_size] code that these options stand for. `translate` takes it as `style`."""
        if not self.style_size:
            raise UserError(f"{self.backend.name} has no style code; 'adalin' models have one")
        return np.asarray(self._request(direction, style, style_seed, style_weights=style_weights).code)

    def style_sheet(self, image: ImageLike, count: int = 8, **options: Any) -> Any:
        """The picture and `count` translations of it in a labelled grid, with the options of `translate`.

        The styles are those of `count` seeds from `style_seed` on or, given two styles, even steps from
        the first to the second.
        """
        pixels = to_depth(as_picture(image).frames[0].rgb, np.uint8)
        return _like(image, media.Picture.from_array(self._sheet(count, **options)(pixels)))

    def _request(
        self,
        direction: str | None = None,
        style: Styles = None,
        style_seed: Seeds = None,
        max_side: int | None = None,
        tile: int | None = None,
        style_weights: Sequence[float] | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Request:
        backend = self.backend
        direction = backend.checked_direction(direction)
        if max_side is not None:
            max_side = whole_number(max_side, "--max_side")
        if tile is not None and (tile := whole_number(tile, "--tile")):
            whole_number(tile, "--tile, unless it is 0,", SMALLEST_TILE)
            if not backend.tiles:
                raise UserError(f"{backend.name} cannot work in tiles; --max_side bounds its memory")
        styles = read_styles(backend, style, style_seed)
        weighted = tuple(zip(styles, shares(style_weights, len(styles)), strict=True))
        request = Request(direction, max_side, tile, progress=progress or (lambda _: None))
        if backend.needs_style_pictures:
            return replace(request, styles=weighted)
        if not backend.style_size:
            return request
        # Codes are trained towards a standard normal distribution, whose centre is the typical style.
        typical = np.zeros(backend.style_size, np.float32)
        return replace(
            request, code=sum((share * code_of(backend, one, direction) for one, share in weighted), typical)
        )

    def _still(self, request: Request) -> PixelFunction:
        return partial(self._within_max_side, partial(self.backend.translate, request=request), request)

    def _within_max_side(self, function: PixelFunction, request: Request, pixels: np.ndarray) -> np.ndarray:
        size = pixels.shape[0], pixels.shape[1]
        limit = self.backend.max_side if request.max_side is None else request.max_side
        working = media.fit_long_side(size, limit)
        if working != size and request.max_side is None and not self._told_max_side:
            self._told_max_side = True
            logger.info(
                "working at %d px, the default of %s; --max_side=0 is full size", limit, self.backend.name
            )
        try:
            return media.resize(function(media.resize(pixels, working)), size)
        except Interrupted as stop:
            stop.picture = media.resize(stop.picture, size)
            raise

    def _translate_file(self, request: Request, keep_unfinished: bool, source: Path, target: Path) -> None:
        clip = self.backend.clip(replace(request, pictures=USUAL_FRAMES))
        frames = partial(self._within_max_side, clip, request)
        if media.is_video(source):
            media.map_video(source, target, frames)
            return
        try:
            media.map_picture(source, target, self._still(request), frames)
        except Interrupted as stop:
            # A folder job that is run again would take an unfinished picture for a finished one.
            if keep_unfinished and len((picture := media.read_picture(source)).frames) == 1:
                if target.exists():  # --overwrite allows only a finished picture in its place.
                    target = target.with_stem(f"{target.stem}.unfinished")
                media.write_picture(target, picture.map(partial(_constant, stop.picture)))
                logger.warning("%s holds the picture so far", target)
            raise

    def _sheet(
        self, count: int, style: Styles = None, style_seed: Seeds = None, **options: Any
    ) -> PixelFunction:
        whole_number(count, "--sheet", 2, MOST_ON_A_SHEET)
        if not (self.style_size or self.backend.needs_style_pictures):
            raise UserError(f"{self.backend.name} has no style input, so --sheet does not apply")
        if options.pop("style_weights", None) is not None:
            raise UserError("--sheet chooses its own weights, so --style_weights does not apply")
        styles = read_styles(self.backend, style, style_seed)
        if len(styles) == 2:
            blends = [(1 - share, share) for share in np.linspace(0, 1, count)]
            requests = [
                (f"{a:.2f},{b:.2f}", self._request(style=styles, style_weights=(a, b), **options))
                for a, b in blends
            ]
        elif len(styles) == np.size([] if style_seed is None else style_seed) <= 1:
            first = 0 if not styles else int(np.ravel(np.array(style_seed, object))[0])
            requests = [
                (f"seed {n}", self._request(style_seed=n, **options)) for n in range(first, first + count)
            ]
        else:
            raise UserError("--sheet takes two styles to blend, or else at most a first --style_seed")

        def draw(pixels: np.ndarray) -> np.ndarray:
            cell = media.fit_long_side((pixels.shape[0], pixels.shape[1]), SHEET_CELL)
            cells = [media.contact_sheet([[media.resize(pixels, cell)]], ["input"])]
            for label, request in requests:
                cells.append(
                    media.contact_sheet([[media.resize(self._still(request)(pixels), cell)]], [label])
                )
            columns = int(np.ceil(np.sqrt(len(cells))))
            return media.contact_sheet(
                [cells[start : start + columns] for start in range(0, len(cells), columns)]
            )

        return draw


def _constant(result: np.ndarray, _: np.ndarray) -> np.ndarray:
    return result


def _like(image: ImageLike, picture: media.Picture) -> Any:
    """`picture` in the form in which `image` came."""
    if isinstance(image, str | os.PathLike | Image.Image):
        return picture.to_pil()
    return picture.to_array(np.asarray(image).dtype)
