"""What the scores ask of a picture, and the tiles in which they read one of any size."""

from collections.abc import Iterator

import numpy as np

from tf_i2i.errors import UserError

TILE_SIDE = 256


def tiles(height: int, width: int) -> Iterator[tuple[int, int, int, int]]:
    """The (top, bottom, left, right) of tiles that cover a grid without overlap."""
    for top in range(0, height, TILE_SIDE):
        for left in range(0, width, TILE_SIDE):
            yield top, min(top + TILE_SIDE, height), left, min(left + TILE_SIDE, width)


def as_picture(pixels: np.ndarray) -> np.ndarray:
    """Refuses all but uint8 [H, W, 3]: floats in [0, 1] would be scored as a black picture."""
    pixels = np.asarray(pixels)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.size == 0:
        raise UserError(f"scores need uint8 [H, W, 3] pictures, not {pixels.dtype} {list(pixels.shape)}")
    return pixels


def check_sides(size: tuple[int, ...], minimum: int, metric: str, name: object = "the picture") -> None:
    """Refuses a (height, width) that is too small for the metric."""
    if min(size[:2]) < minimum:
        raise UserError(f"{metric} needs at least {minimum}x{minimum} px, but {name} is {size[1]}x{size[0]}")
