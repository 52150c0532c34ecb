"""Distances between two sets of feature vectors, in float64."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from tf_i2i.errors import UserError

KID_SUBSETS = 100
KID_SUBSET_SIZE = 1000
CHUNK_ROWS = 1000


class Features(Protocol):
    """[N, D] vectors that an array of row numbers can index: an array, or rows kept on disk."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: Any, /) -> Any: ...


class Gaussian(NamedTuple):
    """A mean [D] and a covariance, held as the [D, rank] matrix with `root @ root.T` equal to it."""

    mean: np.ndarray
    root: np.ndarray


def fit_gaussian(chunks: Iterable[np.ndarray]) -> Gaussian:
    """The mean and the covariance (over n - 1) of the rows of all [N, D] chunks, in one pass."""
    from scipy.linalg.lapack import dpstrf  # Slow to import, so not before the flags are checked.

    count, mean, scatter = 0, np.zeros(1), np.zeros(1)
    for chunk in chunks:
        # Merging centred sums (Chan et al.) avoids the cancellation of E[x²] - E[x]².
        chunk_mean = chunk.mean(axis=0, dtype=np.float64)
        centred, shift, share = chunk - chunk_mean, chunk_mean - mean, len(chunk) / (count + len(chunk))
        scatter = scatter + centred.T @ centred + np.outer(shift, shift * count * share)
        count, mean = count + len(chunk), mean + shift * share
    # Pivoted Cholesky stops at the rank, so fewer samples than dimensions need no added diagonal.
    factor, pivots, rank, _ = dpstrf(scatter / (count - 1), lower=True)
    return Gaussian(mean, np.tril(factor[:, :rank])[np.argsort(pivots)])


def frechet_distance(first: Gaussian, second: Gaussian) -> float:
    """‖μ₁ - μ₂‖² + tr(Σ₁ + Σ₂ - 2 (Σ₁Σ₂)^½)."""
    # The eigenvalues of (Σ₁Σ₂)^½ are the singular values of R₁ᵀR₂: always real, and no matrix root is taken.
    shared = np.linalg.svd(first.root.T @ second.root, compute_uv=False).sum()
    spread = np.square(first.root).sum() + np.square(second.root).sum()
    return max(float(np.square(first.mean - second.mean).sum() + spread - 2 * shared), 0.0)


def fid(first: Features, second: Features) -> float:
    """The Fréchet distance between Gaussians fitted to two sets of features."""
    _check_counts("FID", first, second)

    def fit(features: Features) -> Gaussian:
        rows = np.arange(len(features))
        return fit_gaussian(features[rows[start : start + CHUNK_ROWS]] for start in rows[::CHUNK_ROWS])

    return frechet_distance(fit(first), fit(second))


def kid(first: Features, second: Features) -> float:
    """The unbiased squared MMD with a cubic kernel, averaged over seeded subsets. It can be negative."""
    _check_counts("KID", first, second)
    size = min(len(first), len(second), KID_SUBSET_SIZE)
    subsets = 1 if len(first) == len(second) == size else KID_SUBSETS  # Whole sets are the same every time.
    random = np.random.default_rng(0)

    def draw(features: Features) -> np.ndarray:
        return features[random.choice(len(features), size, replace=False)].astype(np.float64)

    return float(np.mean([_squared_mmd(draw(first), draw(second)) for _ in range(subsets)]))


def _squared_mmd(first: np.ndarray, second: np.ndarray) -> float:
    count, dimensions = first.shape

    def kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return (left @ right.T / dimensions + 1) ** 3

    within = kernel(first, first) + kernel(second, second)
    return (within.sum() - within.trace()) / (count * (count - 1)) - 2 * kernel(first, second).mean()


def _check_counts(metric: str, first: Features, second: Features) -> None:
    if min(len(first), len(second)) < 2:
        raise UserError(f"{metric} needs at least 2 pictures a side, not {len(first)} and {len(second)}")
