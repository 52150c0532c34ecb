"""`tiles` for pixels of any width: groups of a few channels are copied side by side, to fill a vector."""

import numpy as np
from numba.extending import register_jitable

from tf_i2i.numeric.loops import tiles
from tf_i2i.numeric.loops.tiles import Panel, Picture, vectors_of
from tf_i2i.numeric.loops.vectors import FEW, LANES, compiled, element, load, pasted, store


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
    read = picture
    if is_packed(picture):
        read = _blank(picture)
        _pack(picture.pixels, picture.table, read.pixels)
    tiles.analyse(read, panel)


@pasted
def synthesise(panel: Panel, picture: Picture, bias: np.ndarray) -> None:
    written = _blank(picture) if is_packed(picture) else picture
    tiles.synthesise(panel, written, bias)
    if is_packed(picture):
        _add_unpacked(written.pixels, picture.table, picture.pixels)


@register_jitable
def _blank(picture: Picture) -> Picture:
    """With a pixel to spare, for the last of `_pack`'s vectors."""
    count, _, side, _ = picture.table.shape
    table = np.empty((count, 1, side, side), np.int32)
    for number in range(table.size):
        table.flat[number] = number
    pixels = np.zeros((table.size + 1, vectors(picture) * LANES), np.float32)
    return Picture(pixels, table, picture.signs[:0], picture.slope)


@compiled
def _pack(pixels: np.ndarray, table: np.ndarray, packed: np.ndarray) -> None:
    """Each vector's spare lanes are overwritten by the next."""
    (count, groups, side, _), channels = table.shape, pixels.shape[1]
    for tile in range(count):
        for y in range(side):
            for x in range(side):
                start = ((tile * side + y) * side + x) * packed.shape[1]
                for group in range(groups):
                    pixel = table[tile, group, y, x]
                    if pixel >= 0:
                        store(packed, start + group * channels, load(pixels, pixel * channels, channels))


@compiled
def _add_unpacked(packed: np.ndarray, table: np.ndarray, pixels: np.ndarray) -> None:
    (count, groups, side, _), channels = table.shape, pixels.shape[1]
    for tile in range(count):
        for group in range(groups):
            for y in range(side):
                for x in range(side):
                    start = ((tile * side + y) * side + x) * packed.shape[1] + group * channels
                    pixel = table[tile, group, y, x]
                    if pixel >= 0:
                        for channel in range(FEW):
                            if channel < channels:
                                pixels[pixel, channel] += element(packed, start + channel)
