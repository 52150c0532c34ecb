"""The size of the windows in which a map is convolved."""

import math
from functools import lru_cache

import numpy as np

type Size = tuple[int, int]

FEWEST_TILES, MOST_TILES = 64, 256
"""Winograd's tiles in a full window. Each window reads the whole kernel, so a wider layer takes more."""
EDGES = 0.1
"""What a window costs beyond its pixels, as a share of a full one."""
WIDE_MAP = 512
"""Its windows are kept low, since each layer of a huge picture runs a row of them ahead of its reader."""


@lru_cache(256)
def cut(size: Size, sides: range, channels: int, longest: float, threads: int) -> Size:
    """The outputs of the windows that are done soonest. The last ones may pass the map's edges.

    Both their sides are among `sides`, or are the map's, and unless that is impossible at most `longest`.
    """
    tiles = min(max(channels, FEWEST_TILES), MOST_TILES)
    full, square = tiles * sides.step**2, math.isqrt(tiles)
    allowed = [side for side in sides[: 2 * square] if side <= longest] or [sides[0]]
    heights = np.minimum(allowed[: square // 2 if size[1] > WIDE_MAP else square], size[0])
    widths = np.minimum(allowed, size[1])
    areas, counts = np.outer(heights, widths), np.outer(-(-size[0] // heights), -(-size[1] // widths))
    times = np.where(areas <= full, -(-counts // threads) * (areas + EDGES * full), np.inf)
    row, column = np.unravel_index(times.argmin(), times.shape)
    return int(heights[row]), int(widths[column])
