"""Moments of the parts of a map, or of a video, and of their union."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_i2i.numeric.loops.channels import moments


class Sample(NamedTuple):
    weight: float
    mean: np.ndarray
    variance: np.ndarray


def measured(tile: np.ndarray) -> Sample:
    """The pixel count of float32 [H, W, C], and each channel's moments in float64."""
    return Sample(tile.shape[0] * tile.shape[1], *moments(tile))


def pooled(samples: Sequence[Sample]) -> Sample:
    weights, means, variances = (np.array(values, np.float64) for values in zip(*samples, strict=True))
    shares = weights[:, None] / weights.sum()
    mean = (shares * means).sum(0)
    return Sample(weights.sum(), mean, (shares * (variances + (means - mean) ** 2)).sum(0))
