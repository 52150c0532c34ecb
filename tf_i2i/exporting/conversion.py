"""From a function of tensors to a TFLite flatbuffer."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from tf_i2i.inference.exported import METADATA_NAME, Traits


def convert(
    function: Callable[..., tf.Tensor],
    inputs: Sequence[tf.TensorSpec],
    traits: Traits,
    quantize: str = "none",
) -> bytes:
    """Builtin operators only, with the inputs in their order and under their names."""
    graph = tf.function(function, autograph=False).get_concrete_function(*inputs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([graph], tf.Module())
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    if quantize != "none":  # an int8 graph carries its own ranges, and needs no more than this
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if quantize == "float16":
        converter.target_spec.supported_types = [tf.float16]
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(converter.convert()))
    _name(model, [spec.name for spec in inputs])
    add_metadata(model, METADATA_NAME, traits.model_dump_json().encode())
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def add_metadata(model: schema.ModelT, name: bytes, content: bytes) -> None:
    model.buffers.append(schema.BufferT())
    model.buffers[-1].data = np.frombuffer(content, np.uint8)
    model.metadata.append(schema.MetadataT())
    model.metadata[-1].name, model.metadata[-1].buffer = name, len(model.buffers) - 1


def _name(model: schema.ModelT, inputs: list[str]) -> None:
    """The converter orders inputs as it likes, and gives tensors names that can outweigh a small model."""
    (graph,), (signature,) = model.subgraphs, model.signatureDefs
    places = {entry.name.decode(): entry.tensorIndex for entry in signature.inputs}
    graph.inputs = [places[name] for name in inputs]
    signature.outputs[0].name = "outputs"
    names = {index: name for name, index in places.items()} | {graph.outputs[0]: "outputs"}
    for index, tensor in enumerate(graph.tensors):
        tensor.name = names.get(index, str(index))
