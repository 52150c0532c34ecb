"""From a generator's outline and weights to the lazy maps of one picture."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tf_i2i.inference.backend import Adjust, Moments, Request
from tf_i2i.inference.convolved import Convolved
from tf_i2i.inference.maps import Joined, Map, Normalized, Rectified, Stored, Sum
from tf_i2i.inference.outline import Step
from tf_i2i.inference.strips import Held, Pointwise, Resized
from tf_i2i.numeric import norms
from tf_i2i.numeric.frozen import FrozenConvolution
from tf_i2i.numeric.geometry import Geometry, scaled_side

LARGE_SUM = 1 << 26
"""Values."""
FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "tanh": np.tanh,
    "dense": lambda inputs, kernel, bias: inputs @ kernel + bias,
    "rectify": lambda inputs, slope: np.where(inputs > 0, inputs, inputs * slope),
    "constant": lambda value: np.array(value, np.float32),
}


class Mapper:
    def __init__(
        self, steps: Sequence[Step], weights: Sequence[np.ndarray], convolution: type[FrozenConvolution]
    ) -> None:
        self.steps = steps
        self.weights = [[np.asarray(weights[index], np.float32) for index in step.weights] for step in steps]
        self.convolutions = {
            number: convolution(kernel, bias, Geometry(**step.settings))
            for number, step in enumerate(steps)
            if step.operation == "convolution"
            for kernel, bias in [self.weights[number]]
        }

    def maps(self, source: Map, request: Request, threads: int, adjust: Adjust) -> list[Map]:
        """Every map of one picture, each after its sources, and the output last. Nothing is computed yet."""
        maps: list[Map] = [source]
        values: list[Any] = [source, None if request.code is None else request.code[None]]
        for number, step in enumerate(self.steps):
            inputs = [values[index] for index in step.inputs]
            if not any(isinstance(value, Map) for value in inputs):
                values.append(_function(step)(*inputs, *self.weights[number], **step.settings))
                continue
            if step.operation == "convolution":
                maps.append(Convolved(inputs[0], self.convolutions[number], request.tile, threads))
            else:
                maps += _maps_of(step, inputs, self.weights[number], adjust)
            if isinstance(total := maps[-1], Sum) and not self._is_read_in_passing(len(values), total):
                maps.append(Held(total))
            values.append(maps[-1])
        return maps

    def _is_read_in_passing(self, place: int, total: Sum) -> bool:
        """Holding a sum takes a pass of its own, which only pays where its two terms take too much memory."""
        readers = [step.operation for step in self.steps if place in step.inputs]
        return readers in (["convolution"], ["resize"]) and math.prod(total.size) * total.channels < LARGE_SUM


def _maps_of(step: Step, inputs: list[Any], weights: list[np.ndarray], adjust: Adjust) -> list[Map]:
    sources = [value for value in inputs if isinstance(value, Map)]
    source = sources[0]
    match step.operation:
        case "resize":
            height, width = (scaled_side(side, **step.settings) for side in sources[1].size)
            return [Resized(source, (height, width))]
        case "norm":
            stored = source if isinstance(source, Stored) else Held(source)
            normalized = Normalized(
                stored, partial(_coefficients, adjust, [*weights, *inputs[1:]], **step.settings)
            )
            return [normalized] if stored is source else [stored, normalized]
        case "rectify":
            return [Rectified(source, **step.settings)]
        case "concatenate":
            return [Joined(sources)]
        case "add" if [source.channels for source in sources] == [step.channels] * 2:
            return [Sum(sources)]
    return [Pointwise(partial(_on_pieces, _function(step), inputs), sources, step.channels)]


def _function(step: Step) -> Callable[..., np.ndarray]:
    return FUNCTIONS[step.operation] if isinstance(step.operation, str) else step.operation


def _on_pieces(function: Callable[..., Any], inputs: list[Any], *pieces: np.ndarray, out: np.ndarray) -> None:
    following = iter(pieces)
    function(*(next(following) if isinstance(value, Map) else value for value in inputs), out=out)


def _coefficients(
    adjust: Adjust,
    parameters: list[np.ndarray],
    mean: np.ndarray,
    variance: np.ndarray,
    *,
    formula: str,
    epsilon: float,
    layer: int,
) -> Moments:
    """The norm as `features * scale + offset`."""
    mean, variance = (moment.astype(np.float32) for moment in adjust(layer, mean, variance))
    moments = mean[None, None, None], variance[None, None, None]
    scale, offset = norms.FORMULAS[formula](norms.Arithmetic(), *moments, epsilon, *parameters)
    scale = np.full_like(mean, scale.ravel())
    return scale, (0 if offset is None else offset.ravel()) - mean * scale
