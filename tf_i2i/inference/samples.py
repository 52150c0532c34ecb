"""Moments of the parts of a map, or of a video, and of their union."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_i2i.inference.maps import along_a_row


class Sample(NamedTuple):
    weight: float
    mean: np.ndarray
    variance: np.ndarray


def measured(tile: np.ndarray) -> Sample:
    """The pixel count of float32 [H, W, C], and each channel's moments in float64."""
    height, width, _ = tile.shape
    # Counting from one of the tile's own pixels loses no digits, and is exact for a flat tile.
    shifted = tile - along_a_row(tile[0, 0], width)
    mean, square = (
        columns.sum(0, dtype=np.float64) / (height * width)
        for columns in (shifted.sum(0), np.einsum("hwc,hwc->wc", shifted, shifted))
    )
    return Sample(height * width, tile[0, 0] + mean, np.maximum(square - mean**2, 0))


def pooled(samples: Sequence[Sample]) -> Sample:
    weights, means, variances = (np.array(values, np.float64) for values in zip(*samples, strict=True))
    shares = weights[:, None] / weights.sum()
    mean = (shares * means).sum(0)
    return Sample(weights.sum(), mean, (shares * (variances + (means - mean) ** 2)).sum(0))
