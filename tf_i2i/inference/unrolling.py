"""A generator's own `call`, replayed on symbolic tensors, so that no network is written twice."""

from dataclasses import asdict
from functools import partial
from types import MethodType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_i2i.inference.outline import Outline, Step
from tf_i2i.layers import Block, Convolution, Normalization, Resize
from tf_i2i.networks.generator import Generator, Network


def unroll(generator: Generator) -> Outline:
    """The layers and operations that it calls, in order, with its blocks taken apart."""
    return Outline(_Unrolling(generator).steps, generator.size_multiple, generator.smallest_side)


def norm_numbers(generator: Generator) -> dict[Normalization, int]:
    norms = [layer for layer in generator._flatten_layers() if isinstance(layer, Normalization)]
    return {layer: number for number, layer in enumerate(norms)}


class _Unrolling:
    def __init__(self, generator: Generator) -> None:
        images, code = keras.KerasTensor((1, None, None, 3)), keras.KerasTensor((1, generator.style_size))
        self.steps: list[Step] = []
        self.places = {id(images): 0, id(code): 1}
        self.weights = {id(weight): index for index, weight in enumerate(generator.weights)}
        self.norms = norm_numbers(generator)
        self._place(_Opened(generator)(images, *[code] * bool(generator.style_size)))

    def _place(self, tensor: keras.KerasTensor | float) -> int:
        """Adds the steps that lead to it, and returns its place among the values."""
        if not isinstance(tensor, keras.KerasTensor):
            return self._add(Step("constant", [], 1, settings={"value": tensor}))
        if id(tensor) not in self.places:
            operation, index, _ = tensor._keras_history
            self.places[id(tensor)] = self._visit(operation._inbound_nodes[index])
        return self.places[id(tensor)]

    def _add(self, step: Step) -> int:
        self.steps.append(step)
        return len(self.steps) + 1

    def _visit(self, node: Any) -> int:
        operation, channels = node.operation, node.outputs[0].shape[-1]
        inputs = [self._place(tensor) for tensor in node.input_tensors]
        weights = [self.weights[id(weight)] for weight in getattr(operation, "weights", ())]

        def add(name: Any, *more: int, **settings: Any) -> int:
            return self._add(Step(name, [*inputs, *more], channels, weights, settings))

        match operation, type(operation).__name__:
            case Convolution(), _:
                return add("convolution", **asdict(operation.geometry))
            case Resize(), _:
                return add("resize", scale=operation.scale)
            case Normalization(formula=formula, epsilon=epsilon), _:
                return add("norm", formula=formula, epsilon=epsilon, layer=self.norms[operation])
            case keras.layers.Dense(use_bias=True, activation=keras.activations.linear), _ if _is_code(node):
                return add("dense")
            case keras.layers.Dense(use_bias=True, activation=keras.activations.relu), _ if _is_code(node):
                return self._add(Step("rectify", [add("dense")], channels, settings={"slope": 0}))
            case _, "Relu" | "LeakyRelu":
                return add("rectify", slope=getattr(operation, "negative_slope", 0))
            case _, "Concatenate" if not _is_code(node):
                return add("concatenate")
            case _, "Tanh":
                return add("tanh")
            case _, "Add" if len(inputs) + len(numbers := _numbers(node)) == 2:
                return add("add", *map(self._place, numbers))
        return self._add(Step(partial(_run, node), inputs, channels))


def _is_code(node: Any) -> bool:
    return len(node.outputs[0].shape) == 2


def _numbers(node: Any) -> list[float]:
    return [value for value in node.arguments.args if isinstance(value, int | float)]


def _run(node: Any, *inputs: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Calls the operation itself. The pieces of a map have no axis for the batch."""
    tensors = {
        id(symbol): tf.constant(values[None] if values.ndim < symbol.ndim else values)
        for symbol, values in zip(node.input_tensors, inputs, strict=True)
    }
    arguments, keywords = node.arguments.fill_in(tensors)
    result = np.asarray(node.operation.call(*arguments, **keywords))
    if out is not None:
        out[...] = result.reshape(out.shape)
    return result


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
