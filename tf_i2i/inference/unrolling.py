"""A generator's own `call`, replayed on lazy maps, so that no network is written twice."""

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_i2i.inference.convolved import Convolved
from tf_i2i.inference.maps import (
    Cut,
    Held,
    Joined,
    Map,
    Moments,
    Normalized,
    Pointwise,
    Rectified,
    Resized,
    Tiled,
)
from tf_i2i.layers import Block, Convolution, Normalization, Resize
from tf_i2i.networks.generator import Generator, Network

Adjust = Callable[[Normalization, np.ndarray, np.ndarray], Moments]
"""From a norm layer and the mean and variance of its input, [C] each, to those that it should use."""
Frozen = Callable[[Convolution | Normalization], Callable[..., Any]]
"""A layer as a function of NumPy arrays."""


class Unrolled:
    """The layers and operations that a generator calls, in order, with its blocks taken apart."""

    def __init__(self, generator: Generator) -> None:
        self.inputs = [keras.KerasTensor((1, None, None, 3))]
        self.inputs += [keras.KerasTensor((1, generator.style_size))] * bool(generator.style_size)
        self.output = _Opened(generator)(*self.inputs)
        self.steps: dict[int, Any] = {}
        self._visit(self.output)

    def maps(
        self, source: Map, code: np.ndarray | None, frozen: Frozen, cut: Cut, adjust: Adjust
    ) -> list[Map]:
        """Every map of one picture, each after its sources, and the output last. Nothing is computed yet."""
        maps: list[Map] = [source]
        values: dict[int, Any] = {id(self.inputs[0]): maps[0]}
        if code is not None:
            values[id(self.inputs[1])] = tf.constant(code[None])
        for key, node in self.steps.items():
            call = _Call(node.operation, *node.arguments.fill_in(values))
            if call.sources:
                maps += call.as_maps(node.outputs[0].shape[-1], frozen, cut, adjust)
            values[key] = maps[-1] if call.sources else call.run()
        return maps

    def _visit(self, tensor: keras.KerasTensor) -> None:
        if id(tensor) not in self.steps and not any(tensor is given for given in self.inputs):
            operation, index, _ = tensor._keras_history
            node = operation._inbound_nodes[index]
            for source in node.input_tensors:
                self._visit(source)
            self.steps[id(tensor)] = node


class _Opened:
    """Stands in for a group of layers, which Keras would record as one opaque step, and runs its `call`."""

    def __init__(self, group: Block | Network) -> None:
        self._group = group

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.call(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._group, name)
        return MethodType(value.__func__, self) if isinstance(value, MethodType) else self._open(value)

    def _open(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._open(item) for item in value]
        return _Opened(value) if isinstance(value, Block | Network) else value


class _Call:
    """An operation with its arguments, of which `sources` are maps."""

    def __init__(
        self, operation: keras.Operation, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        self.operation, self.arguments, self.keywords = operation, arguments, keywords
        self.sources = [
            value for value in keras.tree.flatten((arguments, keywords)) if isinstance(value, Map)
        ]

    def run(self, *pieces: np.ndarray, out: np.ndarray | None = None) -> Any:
        """Calls the operation itself, with a piece in place of each map."""
        batches = (tf.constant(piece[None]) for piece in pieces)
        arguments, keywords = keras.tree.map_structure(
            lambda value: next(batches) if isinstance(value, Map) else value, (self.arguments, self.keywords)
        )
        result = self.operation.call(*arguments, **keywords)
        if out is not None:
            out[...] = np.reshape(result, out.shape)
        return result

    def as_maps(self, channels: int, frozen: Frozen, cut: Cut, adjust: Adjust) -> list[Map]:
        operation, source = self.operation, self.sources[0]
        tile_size = cut(source.size, channels, source.stride)
        if isinstance(operation, Convolution):
            return [Convolved(source, operation, frozen(operation), cut)]
        if isinstance(operation, Resize):
            height, width = map(operation.side, self.sources[1].size)
            return [Resized(source, (height, width), cut((height, width), channels, source.stride))]
        if isinstance(operation, Normalization):
            held = source if isinstance(source, Tiled) else Held(source, tile_size)
            normalized = Normalized(
                held, partial(_coefficients, operation, frozen(operation), self.arguments[1:], adjust)
            )
            return [normalized] if held is source else [held, normalized]
        pointwise = self._pointwise(channels)
        merges = sum(source.channels for source in self.sources) > channels
        return [pointwise, Held(pointwise, tile_size)] if merges else [pointwise]

    def _pointwise(self, channels: int) -> Map:
        """The common operations go without the copies to and from TensorFlow."""
        match type(self.operation).__name__, len(self.sources):
            case "Relu" | "LeakyRelu", 1:
                return Rectified(self.sources[0], getattr(self.operation, "negative_slope", 0))
            case "Concatenate", _:
                return Joined(self.sources)
            case "Tanh", 1:
                return Pointwise(np.tanh, self.sources, channels)
            case "Add", 2:
                return Pointwise(np.add, self.sources, channels)
        return Pointwise(self.run, self.sources, channels)


def _coefficients(
    layer: Normalization,
    formula: Callable[..., Moments],
    style: tuple[tf.Tensor, ...],
    adjust: Adjust,
    mean: np.ndarray,
    variance: np.ndarray,
) -> Moments:
    """The layer as `features * scale + offset`."""
    mean, variance = (moment.astype(np.float32) for moment in adjust(layer, mean, variance))
    scale, offset = formula(mean[None, None, None], variance[None, None, None], *style)
    scale = np.broadcast_to(np.ravel(scale), mean.shape).copy()
    return scale, (0 if offset is None else np.ravel(offset)) - mean * scale
