"""Colour matching: what a translation scores when it moves the colours and changes nothing else.

    python benchmarks/baselines.py --a=horse.jpg --b=zebra.jpg

prints the SIFID to the other picture of each picture untouched, and with its colours matched.
"""

import argparse

import numpy as np

from tf_i2i.media import read_rgb
from tf_i2i.metrics import sifid


def match_colours(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Gives uint8 [H, W, 3] `source` the mean and covariance of the RGB values of `target`, [..., 3].

    Of the linear maps that do so, this moves the colours least: Pitié and Kokaram's Monge-Kantorovich map.
    """
    colours, wanted = (picture.reshape(-1, 3).astype(np.float64) for picture in (source, target))
    covariance = np.cov(colours.T, bias=True)
    root, inverse_root = _power(covariance, 0.5), _power(covariance, -0.5)
    mapping = inverse_root @ _power(root @ np.cov(wanted.T, bias=True) @ root, 0.5) @ inverse_root
    matched = (colours - colours.mean(axis=0)) @ mapping + wanted.mean(axis=0)
    return matched.round().clip(0, 255).astype(np.uint8).reshape(source.shape)


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    """The power of a symmetric matrix. Directions without variance, as a grey picture has, stay at zero."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-12 * max(values.max(), 1)
    return (vectors[:, kept] * values[kept] ** exponent) @ vectors[:, kept].T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--a", required=True, help="a picture of one domain")
    parser.add_argument("--b", required=True, help="a picture of the other")
    arguments = parser.parse_args()
    a, b = read_rgb(arguments.a), read_rgb(arguments.b)
    print(f"untouched            {sifid(a, b):.3f}")
    print(f"colour matching a2b  {sifid(match_colours(a, b), b):.3f}")
    print(f"colour matching b2a  {sifid(match_colours(b, a), a):.3f}")


if __name__ == "__main__":
    main()
