"""The matrices of Winograd's minimal filtering along one side of a tile (Lavin and Gray 2016)."""

import numpy as np

TILE = 6
POINTS = 0, 1, -1, 2, -2
"""Opposite points share most of their sums."""


def to_frequencies(side: int) -> np.ndarray:
    """[TILE, side], at POINTS and infinity: for a tile of inputs, or a kernel or outputs of `side`."""
    evaluation = np.vstack([np.vander(POINTS, side, increasing=True), np.eye(side)[-1]])
    return np.linalg.inv(evaluation).T.round(12) if side == TILE else evaluation


def kernel_row(frequency: int, kernel: np.ndarray) -> np.ndarray:
    """The [1, 3, C, K] that meets one of the frequencies of six rows, for a 3×3 kernel."""
    weights = to_frequencies(3)[frequency].astype(np.float32)
    top, middle, bottom = kernel[:, None]
    return weights[0] * top + weights[1] * middle + weights[2] * bottom
