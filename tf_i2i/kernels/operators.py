"""Compiled loops as TensorFlow operators, through its C interface for kernels (tensorflow/c/kernels.h).

`tf.numpy_function` would copy every input, and `tf.py_function` would run one call after another.
"""

import ctypes
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
import tensorflow as tf
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from tensorflow.python.framework import op_def_library

from tf_i2i.numeric.loops.machine import RANK, RECORD, Loops, machine_code, once, pointer, stored

_LIBRARIES = "libtensorflow_framework*", "python/_pywrap_tensorflow_common.dll"
LIBRARY = ctypes.CDLL(next(path for name in _LIBRARIES for path in Path(tf.sysconfig.get_lib()).glob(name)))
FLOAT, OUT_OF_MEMORY = tf.float32.as_datatype_enum, tf.errors.RESOURCE_EXHAUSTED
MESSAGE = np.frombuffer(b"out of memory\0", np.uint8)
_HANDLE, _INT, _LONG = types.intp, types.intc, types.int64


def _external(name: str, signature: Any) -> Any:
    binding.add_symbol(name, ctypes.cast(LIBRARY[name], ctypes.c_void_p).value)
    return types.ExternalFunction(name, signature)


_new_status = _external("TF_NewStatus", _HANDLE())
_set_status = _external("TF_SetStatus", types.void(_HANDLE, _INT, _HANDLE))
_delete_status = _external("TF_DeleteStatus", types.void(_HANDLE))
_fail = _external("TF_OpKernelContext_Failure", types.void(_HANDLE, _HANDLE))
_input_count = _external("TF_NumInputs", _INT(_HANDLE))
_output_count = _external("TF_NumOutputs", _INT(_HANDLE))
_get_input = _external("TF_GetInput", types.void(_HANDLE, _INT, _HANDLE, _HANDLE))
_allocate_output = _external("TF_AllocateOutput", _HANDLE(_HANDLE, _INT, _INT, _HANDLE, _INT, _LONG, _HANDLE))
_rank = _external("TF_NumDims", _INT(_HANDLE))
_side = _external("TF_Dim", _LONG(_HANDLE, _INT))
_data = _external("TF_TensorData", _HANDLE(_HANDLE))
_delete_tensor = _external("TF_DeleteTensor", types.void(_HANDLE))


def run(loops: Loops, inputs: Sequence[Any], *shapes: Sequence[int]) -> list[tf.Tensor]:
    """Adds `loops` to the graph being traced, with float32 outputs of these shapes and no gradient."""
    name = "TfI2i" + loops.__name__.title().replace("_", "")
    _register(name, loops)
    sides = [np.array(shape, np.int64) for shape in shapes]
    outputs = op_def_library.apply_op(name, inputs=list(inputs), shapes=sides)
    for output, shape in zip(outputs, shapes, strict=True):
        output.set_shape(shape)
    return outputs


@once
def _register(name: str, loops: Loops) -> object:
    """Returns the operator's machine code, so that the cache keeps it alive."""

    def compute(_: int, context: int) -> None:
        status, records = _new_status(), np.ones((_input_count(context), RECORD), np.intp)
        if not _describe(context, status, records) or _call_symbol(name, records.ctypes.data):
            _set_status(status, OUT_OF_MEMORY, MESSAGE.ctypes.data)
            _fail(context, status)
        _delete_status(status)

    binding.add_symbol(name, machine_code(loops).address)
    code = stored(compute, name, functools.partial(numba.cfunc, types.void(_HANDLE, _HANDLE)))
    status, definition = _call("TF_NewStatus"), _call("TF_NewOpDefinitionBuilder", name.encode())
    for attribute in b"T: list(type)", b"N: int":
        _call("TF_OpDefinitionBuilderAddAttr", definition, attribute)
    for argument in b"inputs: T", b"shapes: N * int64":
        _call("TF_OpDefinitionBuilderAddInput", definition, argument)
    _call("TF_OpDefinitionBuilderAddOutput", definition, b"outputs: N * float")
    unknown = LIBRARY.TF_ShapeInferenceContextSetUnknownShape
    _call("TF_OpDefinitionBuilderSetShapeInferenceFunction", definition, unknown)
    _call("TF_RegisterOpDefinition", definition, status)
    kernel = _call("TF_NewKernelBuilder", name.encode(), b"CPU", None, code.ctypes, None)
    _call("TF_RegisterKernelBuilder", name.encode(), kernel, status)
    _call("TF_DeleteStatus", status)
    return code


def _call(name: str, *arguments: Any) -> ctypes.c_void_p:
    function = LIBRARY[name]
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


@numba.njit
def _describe(context: int, status: int, records: np.ndarray) -> bool:
    """Records each input, and in place of each shape a new output. False if there is no room for one."""
    first_output, handle = len(records) - _output_count(context), np.empty(1, np.intp)
    for index in range(len(records)):
        _get_input(context, index, handle.ctypes.data, status)
        tensor = handle[0]
        if index >= first_output:
            shape = numba.carray(pointer(_data(tensor)), _side(tensor, 0), np.int64)
            _delete_tensor(tensor)  # Only the handle goes: the context keeps the memory.
            size = 4 * shape.prod()
            tensor = _allocate_output(
                context, index - first_output, FLOAT, shape.ctypes.data, len(shape), size, status
            )
            if not tensor:
                return False
        records[index, 0] = _data(tensor)
        for axis in range(_rank(tensor)):
            records[index, 1 + RANK - _rank(tensor) + axis] = _side(tensor, axis)
        _delete_tensor(tensor)
    return True


@intrinsic(prefer_literal=True)
def _call_symbol(_: Any, name: Any, records: Any) -> Any:
    """By name, since code that holds an address cannot be kept for another process."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        kind = ir.FunctionType(cgutils.intp_t, [cgutils.intp_t])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, name.literal_value), values[1:]
        )

    return _HANDLE(name, _HANDLE), generate
