"""A SIMD register as a Numba type. Numba vectorises whole loops, but keeps no block of sums in registers."""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

type Vector = Any
type Registers = Any

_FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8
"""From what Numba compiles for, which is also the key of its cache."""
FEW = 4
_INDEX = ir.IntType(32)
_FLOATS, _INDICES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INDEX, LANES)

# Without Numba's runtime, an array is handed on without being counted.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled = numba.njit(**_OPTIONS)
inlined = numba.njit(forceinline=True, **_OPTIONS)
"""The caller's constants then reach the function's loops and branches."""
pasted = numba.njit(inline="always")
"""For callers of heavy functions, which Numba would optimise again with each compiled one above them."""


class VectorType(types.Type):
    pass


vector = VectorType("vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any) -> Any:
    """Room for a constant `count` of vectors. They are real registers once every index is a constant."""

    def generate(context: Any, builder: ir.IRBuilder, *_: Any) -> ir.Value:
        return cgutils.alloca_once(builder, _FLOATS, count.literal_value)

    return types.CPointer(vector)(count), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return vector(types.float32), lambda _, builder, __, values: _repeat(builder, values[0], _FLOATS)


@intrinsic
def where_positive(_: Any, signs: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", values[0], _FLOATS(None)), *values[1:])

    return vector(vector, vector, vector), generate


@inlined
def load(floats: Any, start: int, count: int = LANES) -> Vector:
    """Up to `count` floats of a flattened array. The other lanes are zeros, and their memory is not read."""
    return _load(floats, start, LANES) if count >= LANES else _load(floats, start, count)


@inlined
def store(floats: Any, start: int, value: Vector, count: int = LANES) -> None:
    # A constant count needs no mask, which is many times slower on AMD's and Arm's processors.
    if count >= LANES:
        _store(floats, start, LANES, value)
    else:
        _store(floats, start, count, value)


@inlined
def store_often(floats: Any, start: int, value: Vector, count: int) -> None:
    """`store` in more code, but without a mask for as few floats as a picture's pixel has."""
    if count > FEW:
        store(floats, start, value, count)
    else:
        for lane in range(FEW):
            if lane < count:
                _store_lane(floats, start + lane, lane, value)


@intrinsic
def element(_: Any, floats: Any, start: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        return builder.load(_address(context, builder, floats, *values))

    return types.float32(floats, types.intp), generate


@intrinsic
def _load(_: Any, floats: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        address, mask = _address(context, builder, floats, *values[:2]), _first(builder, values[2])
        return _masked(builder, "load", _FLOATS, address, mask, _FLOATS(None))

    return vector(floats, types.intp, types.intp), generate


@intrinsic
def _store(_: Any, floats: Any, start: Any, count: Any, value: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> None:
        address, mask = _address(context, builder, floats, *values[:2]), _first(builder, values[2])
        _masked(builder, "store", ir.VoidType(), values[3], address, mask)

    return types.void(floats, types.intp, types.intp, vector), generate


@intrinsic
def _store_lane(_: Any, floats: Any, start: Any, lane: Any, value: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> None:
        address = _address(context, builder, floats, *values[:2])
        builder.store(builder.extract_element(values[3], values[2]), address)

    return types.void(floats, types.intp, types.intp, vector), generate


@intrinsic
def prefetch(_: Any, floats: Any, start: Any) -> Any:
    """Starts to bring that float into the cache. It may lie outside the array."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> None:
        arguments = [_address(context, builder, floats, *values), *map(_INDEX, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)

    return types.void(floats, types.intp), generate


def _repeat(builder: ir.IRBuilder, value: ir.Value, kind: ir.VectorType) -> ir.Value:
    first = builder.insert_element(kind(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _address(context: Any, builder: ir.IRBuilder, kind: Any, floats: ir.Value, start: ir.Value) -> ir.Value:
    return builder.gep(context.make_array(kind)(context, builder, floats).data, [start])


def _first(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
    limit = _repeat(builder, builder.trunc(count, _INDEX), _INDICES)
    return builder.icmp_signed("<", _INDICES(list(range(LANES))), limit)


def _masked(builder: ir.IRBuilder, verb: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.{verb}.v{LANES}f32.p0")
    return builder.call(function, arguments)


def _lane_by_lane(symbol: Callable[..., Any], instruction: Callable[..., ir.Value]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
            return instruction(builder, *values, flags=["contract"])  # A product may fuse with a sum.

        return vector(vector, vector), generate

    @overload(symbol)
    def on_vectors(left, right):  # type: ignore[no-untyped-def]  # Numba wants the lambda's very signature.
        return (lambda left, right: apply(left, right)) if left == right == vector else None


_lane_by_lane(operator.add, ir.IRBuilder.fadd)
_lane_by_lane(operator.iadd, ir.IRBuilder.fadd)
_lane_by_lane(operator.sub, ir.IRBuilder.fsub)
_lane_by_lane(operator.mul, ir.IRBuilder.fmul)
