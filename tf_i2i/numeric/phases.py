"""Kernels that give a whole block of output pixels at once, each pixel as channels of its own.

Taps are [phase, tap, row]: the rows of the original kernel that one tap of one output phase adds up.
"""

import numpy as np

NEAREST_TAPS = np.array([[[1, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 1]]], np.float32)
TRANSPOSED_TAPS = np.array([[[0, 1, 0], [0, 0, 0]], [[0, 0, 1], [1, 0, 0]]], np.float32)


def nearest(kernel: np.ndarray) -> np.ndarray:
    """For a 3×3 kernel on doubled pixels."""
    return _merged(kernel, NEAREST_TAPS)


def transposed(kernel: np.ndarray) -> np.ndarray:
    """For a transposed 3×3 kernel at stride 2."""
    return _merged(kernel.swapaxes(2, 3), TRANSPOSED_TAPS)


def blocks(kernel: np.ndarray, side: int) -> np.ndarray:
    """For an unstrided kernel, which is then applied at a stride of `side`."""
    size = len(kernel)
    return _merged(kernel, np.stack([np.eye(size + side - 1, size, -phase, "f") for phase in range(side)]))


def _merged(kernel: np.ndarray, taps: np.ndarray) -> np.ndarray:
    merged = np.einsum("pay,qbx,yxck->abcpqk", taps, taps, kernel, optimize=True)
    return merged.reshape(*merged.shape[:3], -1)
