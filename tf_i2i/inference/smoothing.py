"""Norm statistics that hold still while a scene does.

A norm ties every pixel to all the others: a bright object in one corner changes the colours of the
opposite one. Here the statistics follow each frame only as fast as most of the picture changes.
"""

from collections.abc import Hashable

import numpy as np

from tf_i2i.inference.backend import Moments
from tf_i2i.media import resize

THUMBNAIL = 32, 32
# Change is measured at this quantile, so whatever covers less than a third of the frame does not count.
QUANTILE = 2 / 3
# In units of the scene's contrast. Two unrelated pictures differ by about 1.4.
CUT = 0.8
LEAST_CONTRAST = 0.01
# Statistics from a blank frame, such as the one before a title, would magnify the first detail without bound.
MOST_CONTRAST_GAIN = 8
SLOWEST_RATE, FASTEST_RATE = 0.002, 0.25


class Smoother:
    """Call `start_frame` with each frame in turn, and then `adjust` with each norm's own moments."""

    def __init__(self) -> None:
        self.rate = 1.0
        """The weight of the current frame; 1 at a cut."""
        self.moments: dict[Hashable, Moments] = {}
        self.scene: np.ndarray | None = None
        """The frames so far, averaged as their statistics are."""

    def start_frame(self, pixels: np.ndarray) -> None:
        frame = resize(pixels, THUMBNAIL) / np.iinfo(pixels.dtype).max
        if self.scene is None or self._is_cut(frame):
            self.rate, self.scene = 1.0, frame
        else:
            self.rate = float(np.clip(_change(self.scene, frame) ** 2, SLOWEST_RATE, FASTEST_RATE))
            self.scene = self.scene + self.rate * (frame - self.scene)
        self.previous = frame

    def adjust(self, layer: Hashable, mean: np.ndarray, variance: np.ndarray) -> Moments:
        if self.rate < 1:
            (old_mean, old_variance), rate = self.moments[layer], self.rate
            gap = mean - old_mean
            mean, variance = (
                old_mean + rate * gap,
                (1 - rate) * (old_variance + rate * gap**2) + rate * variance,
            )
        self.moments[layer] = mean, variance
        return mean, variance

    def _is_cut(self, frame: np.ndarray) -> bool:
        assert self.scene is not None
        return _change(self.previous, frame) > CUT or _contrast(frame) > MOST_CONTRAST_GAIN * _contrast(
            self.scene
        )


def _contrast(frame: np.ndarray) -> float:
    return float(np.sqrt(frame.var((0, 1)).mean()))


def _change(before: np.ndarray, after: np.ndarray) -> float:
    difference = np.quantile(np.abs(after - before).mean(2), QUANTILE)
    return float(difference / (min(_contrast(before), _contrast(after)) + LEAST_CONTRAST))
