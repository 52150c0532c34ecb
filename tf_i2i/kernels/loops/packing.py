"""`tiles` for pixels of any width. Groups of a few channels each are first copied side by side, to fill a vector."""

import numpy as np
from numba.extending import register_jitable

from tf_i2i.kernels.loops import tiles
from tf_i2i.kernels.loops.tiles import Panel, Picture, vectors_of
from tf_i2i.kernels.loops.vectors import LANES, pasted

FEW = 4


@register_jitable
def pitch(groups: int, channels: int) -> int:
    """How many lanes apart the groups lie."""
    return channels if channels <= FEW and groups > 1 else channels + -channels % LANES


@register_jitable
def vectors(picture: Picture) -> int:
    groups = picture.table.shape[1]
    return vectors_of(groups * pitch(groups, picture.pixels.shape[1]))


@register_jitable
def is_packed(picture: Picture) -> bool:
    """Such a picture takes no slope, and no bias."""
    return pitch(picture.table.shape[1], picture.pixels.shape[1]) <= FEW


@pasted
def analyse(picture: Picture, panel: Panel) -> None:
    tiles.analyse(_copy(picture, _blank(picture), np.bool(False)) if is_packed(picture) else picture, panel)


@pasted
def synthesise(panel: Panel, picture: Picture, bias: np.ndarray) -> None:
    written = _blank(picture) if is_packed(picture) else picture
    tiles.synthesise(panel, written, bias)
    if is_packed(picture):
        _copy(picture, written, np.bool(True))


@register_jitable
def _blank(picture: Picture) -> Picture:
    count, _, side, _ = picture.table.shape
    pixels = np.zeros((count * side * side, vectors(picture) * LANES), np.float32)
    table = np.arange(len(pixels)).astype(np.int32).reshape(count, 1, side, side)
    return Picture(pixels, table, picture.signs[:0], picture.slope)


@register_jitable
def _copy(picture: Picture, packed: Picture, back: bool) -> Picture:
    """The way back adds up the copies of a pixel."""
    pixels, table, channels = picture.pixels, picture.table, picture.pixels.shape[1]
    count, groups, side, _ = table.shape
    for tile in range(count):
        for group in range(groups):
            for y in range(side):
                for x in range(side):
                    pixel, row = table[tile, group, y, x], np.uintp((tile * side + y) * side + x)
                    if pixel >= 0:
                        for channel in range(FEW):
                            if channel < channels:
                                lane = np.uintp(group * channels + channel)
                                if back:
                                    pixels[pixel, channel] += packed.pixels[row, lane]
                                else:
                                    packed.pixels[row, lane] = pixels[pixel, channel]
    return packed
