"""Takes the arithmetic on sizes out of a flatbuffer, since XNNPACK takes only constant ones."""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from tf_i2i.exporting.conversion import add_metadata
from tf_i2i.inference.instant import SIZES_NAME

SIZED_BY_LAST_INPUT = {
    getattr(schema.BuiltinOperator, name) for name in ("RESIZE_BILINEAR", "RESHAPE", "SLICE")
}


def with_constant_sizes(content: bytes) -> bytes:
    """Each computed size becomes a constant that `Instant` fills in, from a small graph in the metadata.

    Both graphs number their tensors alike.
    """
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
    (graph,) = model.subgraphs
    codes = list(map(flatbuffer_utils.get_builtin_code_from_operator_code, model.operatorCodes))
    computed = {int(index) for op in graph.operators for index in op.outputs}
    sized = [op for op in graph.operators if codes[op.opcodeIndex] in SIZED_BY_LAST_INPUT]
    if not (sizes := sorted({int(op.inputs[-1]) for op in sized} & computed)):
        return content

    measuring = copy.deepcopy(model)
    measuring.subgraphs[0].outputs, measuring.signatureDefs = sizes, []
    _prune(measuring, constants=set())
    add_metadata(model, SIZES_NAME, flatbuffer_utils.convert_object_to_bytearray(measuring))
    for index in sizes:
        graph.tensors[index].buffer = len(model.buffers)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.ones(graph.tensors[index].shape, "<i4").view(np.uint8)
    _prune(model, constants=set(sizes))
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _prune(model: schema.ModelT, constants: set[int]) -> None:
    """Drops the operators and weights on which no output depends, if the `constants` depend on nothing."""
    (graph,) = model.subgraphs
    needed, operators = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs) - constants:
            needed.update(operator.inputs)
            operators.append(operator)
    graph.operators = operators[::-1]
    held = [tensor.buffer for tensor in graph.tensors]
    for index in set(held) - {held[tensor] for tensor in needed}:
        model.buffers[index].data = None
