"""Each norm's scale and offset for `features - mean`, from its weights and style, as tensors or arrays.

The moments are each channel's, [N, 1, 1, C], and so is a style's gamma and beta.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

type Values = Any
type Coefficients = tuple[Values, Values | None]
type Formula = Callable[..., Coefficients]


class Arithmetic:
    """The two steps that are not written alike for tensors. These are for arrays."""

    def channel_mean(self, values: Values) -> Values:
        return np.mean(values, 3, keepdims=True)

    def inverse_deviation(self, variance: Values, epsilon: float) -> Values:
        return (variance + epsilon) ** -0.5


def instance(by: Arithmetic, mean: Values, variance: Values, epsilon: float, *affine: Values) -> Coefficients:
    scale = by.inverse_deviation(variance, epsilon)
    if not affine:
        return scale, None
    gamma, beta = affine
    return scale * gamma, beta


def layer(by: Arithmetic, mean: Values, variance: Values, epsilon: float, *affine: Values) -> Coefficients:
    gamma, beta = affine
    scale, offset = _over_channels(by, mean, variance, epsilon)
    return scale * gamma, offset * gamma + beta


def adalin(by: Arithmetic, mean: Values, variance: Values, epsilon: float, *mix: Values) -> Coefficients:
    rho, gamma, beta = mix
    layer_scale, layer_offset = _over_channels(by, mean, variance, epsilon)
    scale = by.inverse_deviation(variance, epsilon) * rho + layer_scale * (1 - rho)
    return gamma * scale, gamma * layer_offset * (1 - rho) + beta


FORMULAS: dict[str, Formula] = {"instance": instance, "layer": layer, "adalin": adalin}


def _over_channels(by: Arithmetic, mean: Values, variance: Values, epsilon: float) -> tuple[Values, Values]:
    gap = mean - by.channel_mean(mean)
    scale = by.inverse_deviation(by.channel_mean(variance + gap * gap), epsilon)
    return scale, gap * scale
