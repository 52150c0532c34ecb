"""Inception features: one vector a picture for FID and KID, one a position for SIFID."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tf_i2i.files import PathLike, typed_path
from tf_i2i.media import resize
from tf_i2i.media.colour import to_signed
from tf_i2i.metrics.distances import Gaussian, fit_gaussian, frechet_distance
from tf_i2i.metrics.tiles import as_picture, check_sides, tiles
from tf_i2i.networks.inception import DEFAULT_WEIGHTS, FEATURE_COUNT, INPUT_SIDE, Inception

# The smallest square whose feature map has more positions (9x9) than channels (64).
SIFID_MINIMUM_SIDE = 23


def inception_features(pictures: Iterable[np.ndarray], weights: PathLike | None = None) -> np.ndarray:
    """The float32 [N, 2048] features of uint8 [H, W, 3] pictures of any sizes, for `fid` and `kid`.

    The weights are loaded before the first picture is taken, so an empty list checks that they can be had.
    """
    network = load_inception(weights, stem_only=False)
    vectors = [pooled_features(network, as_picture(pixels)) for pixels in pictures]
    return np.array(vectors, np.float32).reshape(-1, FEATURE_COUNT)


def sifid(first: np.ndarray, second: np.ndarray, weights: PathLike | None = None) -> float:
    """SinGAN's single-image FID between two uint8 [H, W, 3] pictures, which may differ in size."""
    stem = load_inception(weights, stem_only=True)
    return frechet_distance(patch_statistics(stem, first), patch_statistics(stem, second))


def load_inception(weights: PathLike | None, *, stem_only: bool) -> Inception:
    """The network for these weights, kept for the next call unless their file has changed by then."""
    weights = weights or DEFAULT_WEIGHTS
    path = typed_path(weights)
    if path.exists():
        return _kept_inception(path.resolve(), stem_only, path.stat().st_mtime_ns)
    return _kept_inception(weights if isinstance(weights, str) else path, stem_only, None)


@functools.lru_cache(maxsize=4)
def _kept_inception(weights: str | Path, stem_only: bool, modified: int | None) -> Inception:
    return Inception(weights, stem_only=stem_only)


def pooled_features(network: Inception, pixels: np.ndarray) -> np.ndarray:
    """The [2048] features of one picture, resized as clean-fid does it: in floats, clipped, not rounded."""
    planes = [
        resize(plane.astype(np.float32), (INPUT_SIDE, INPUT_SIDE)) for plane in np.split(pixels, 3, axis=-1)
    ]
    image = (np.concatenate(planes, axis=-1).clip(0, 255) - 128) / 128
    return network(image[None])[0].mean(axis=(0, 1))


def patch_statistics(stem: Inception, pixels: np.ndarray) -> Gaussian:
    """The Gaussian fitted to every position of the stem's 64-channel map of a picture at its own size."""
    pixels = as_picture(pixels)
    check_sides(pixels.shape, SIFID_MINIMUM_SIDE, "SIFID")
    return fit_gaussian(_stem_tiles(stem, pixels))


def _stem_tiles(stem: Inception, pixels: np.ndarray) -> Iterator[np.ndarray]:
    """The stem's map of the whole picture, as [positions, 64] pieces.

    Before its last convolution, position i of the map sees pixels 2i to 2i + 6. That convolution pads with
    zeros, which is right at the picture's border only: tiles take one more position elsewhere, and drop it.
    """
    height, width = ((side - 5) // 2 for side in pixels.shape[:2])
    for top, bottom, left, right in tiles(height, width):
        above, before = min(top, 1), min(left, 1)
        tile = pixels[2 * (top - above) : 2 * bottom + 7, 2 * (left - before) : 2 * right + 7]
        features = stem(to_signed(tile[None]))[0, above:, before:]
        yield features[: bottom - top, : right - left].reshape(-1, features.shape[-1])
