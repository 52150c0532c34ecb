"""SSIM and PSNR between two uint8 [H, W, 3] pictures of one size."""

import math

import numpy as np

from tf_i2i.errors import UserError
from tf_i2i.metrics.tiles import as_picture, check_sides, tiles

SSIM_WINDOW = 11
SSIM_SIGMA = 1.5
# Equal pictures have an infinite PSNR, which JSON cannot hold and which would swallow a folder's mean.
PSNR_CEILING = 100.0


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """Wang et al.'s SSIM with its Gaussian window, averaged over valid positions and channels."""
    from skimage.metrics import structural_similarity  # Slow to import, so not before the flags are checked.

    first, second = _as_pair(first, second)
    check_sides(first.shape, SSIM_WINDOW, "SSIM")
    margin = SSIM_WINDOW - 1
    height, width = first.shape[0] - margin, first.shape[1] - margin
    total = 0.0
    for top, bottom, left, right in tiles(height, width):
        tile = np.s_[top : bottom + margin, left : right + margin]
        mean = structural_similarity(
            first[tile],
            second[tile],
            data_range=255,
            channel_axis=-1,
            gaussian_weights=True,
            sigma=SSIM_SIGMA,
            use_sample_covariance=False,
        )
        total += float(mean) * (bottom - top) * (right - left)
    return total / (height * width)


def psnr(first: np.ndarray, second: np.ndarray) -> float:
    """The peak signal-to-noise ratio in dB, at most `PSNR_CEILING`."""
    first, second = _as_pair(first, second)
    squared_error = 0
    for top, bottom, left, right in tiles(*first.shape[:2]):
        tile = np.s_[top:bottom, left:right]
        squared_error += int(np.square(first[tile].astype(np.int64) - second[tile]).sum())
    if squared_error == 0:
        return PSNR_CEILING
    return min(10 * math.log10(255**2 * first.size / squared_error), PSNR_CEILING)


def check_same_size(first: tuple[int, ...], second: tuple[int, ...], names: str = "the pictures") -> None:
    """Refuses two (height, width) that differ: resizing either picture would change the score."""
    if first[:2] != second[:2]:
        sizes = f"{first[1]}x{first[0]} and {second[1]}x{second[0]}"
        raise UserError(f"SSIM and PSNR need equal sizes, but {names} are {sizes}")


def _as_pair(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = as_picture(first), as_picture(second)
    check_same_size(first.shape, second.shape)
    return first, second
