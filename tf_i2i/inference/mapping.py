"""From a generator's outline and weights to the lazy maps of one picture."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tf_i2i.inference.backend import Adjust, Moments
from tf_i2i.inference.convolved import Convolved
from tf_i2i.inference.maps import (
    Cut,
    Held,
    Joined,
    Map,
    Normalized,
    Pointwise,
    Rectified,
    Resized,
    Sum,
    Tiled,
)
from tf_i2i.inference.outline import Step
from tf_i2i.numeric import norms
from tf_i2i.numeric.frozen import FrozenConvolution
from tf_i2i.numeric.geometry import Geometry, scaled_side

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
            number: convolution(kernel, bias, Geometry(**step.settings).for_padded_inputs())
            for number, step in enumerate(steps)
            if step.operation == "convolution"
            for kernel, bias in [self.weights[number]]
        }

    def maps(self, source: Map, code: np.ndarray | None, cut: Cut, adjust: Adjust) -> list[Map]:
        """Every map of one picture, each after its sources, and the output last. Nothing is computed yet."""
        maps: list[Map] = [source]
        values: list[Any] = [source, None if code is None else code[None]]
        for number, step in enumerate(self.steps):
            inputs = [values[index] for index in step.inputs]
            if any(isinstance(value, Map) for value in inputs):
                maps += self._maps_of(number, inputs, cut, adjust)
                values.append(maps[-1])
            else:
                values.append(_function(step)(*inputs, *self.weights[number], **step.settings))
        return maps

    def _maps_of(self, number: int, inputs: list[Any], cut: Cut, adjust: Adjust) -> list[Map]:
        step, sources = self.steps[number], [value for value in inputs if isinstance(value, Map)]
        source = sources[0]
        cut_to = partial(cut, values=step.channels, stride=source.stride)
        match step.operation:
            case "convolution":
                return [Convolved(source, Geometry(**step.settings), self.convolutions[number], cut)]
            case "resize":
                height, width = (scaled_side(side, **step.settings) for side in sources[1].size)
                return [Resized(source, (height, width), cut_to((height, width)))]
            case "norm":
                held = source if isinstance(source, Tiled) else Held(source, cut_to(source.size))
                parameters = [*self.weights[number], *inputs[1:]]
                normalized = Normalized(held, partial(_coefficients, adjust, parameters, **step.settings))
                return [normalized] if held is source else [held, normalized]
            case "rectify":
                return [Rectified(source, **step.settings)]
            case "concatenate":
                return [Joined(sources)]
            case "add" if [source.channels for source in sources] == [step.channels] * 2:
                return [total := Sum(sources), Held(total, cut_to(source.size))]
        pointwise = Pointwise(partial(_on_pieces, _function(step), inputs), sources, step.channels)
        merges = sum(source.channels for source in sources) > step.channels
        return [pointwise, Held(pointwise, cut_to(source.size))] if merges else [pointwise]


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
    scale = np.broadcast_to(np.ravel(scale), mean.shape).copy()
    return scale, (0 if offset is None else np.ravel(offset)) - mean * scale
