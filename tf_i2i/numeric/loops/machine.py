"""Compiles loops once for this processor, keeps the machine code on disk, and calls it on NumPy arrays.

Such a function gets its arrays, outputs last, as `Arguments`. It checks no index: its callers must.
"""

import ctypes
import functools
import hashlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import wrapt
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from tf_i2i.numeric import toom_cook

type Arguments = Any
"""Points to a record of RECORD integers for each array: its address and its sides, after ones."""
type Loops = Callable[[Arguments], None]

logger = logging.getLogger("tf_i2i")

PATIENCE = 5
"""Seconds."""
NOTHING = np.zeros((0, 1), np.float32)
RANK = 5
RECORD = 1 + RANK
_FILES = *sorted(Path(__file__).parent.glob("*.py")), Path(toom_cook.__file__)
SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, _FILES))).digest()


@register_jitable
def floats(arguments: Arguments, index: int) -> np.ndarray:
    """A float32 array, as a matrix with the same last axis."""
    record, rows = index * RECORD, 1
    for axis in range(1, RANK):
        rows *= arguments[record + axis]
    return numba.carray(pointer(arguments[record]), (rows, arguments[record + RANK]), np.float32)


@register_jitable
def integers(arguments: Arguments, index: int) -> np.ndarray:
    """An int32 array, with four axes."""
    last = index * RECORD + RANK
    shape = arguments[last - 3], arguments[last - 2], arguments[last - 1], arguments[last]
    return numba.carray(pointer(arguments[index * RECORD]), shape, np.int32)


@intrinsic
def pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), generate


def once[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """`functools.cache`, where threads that come at the same time wait for the first."""
    return functools.cache(wrapt.synchronized(functools.cache(function)))  # The outer one spares the lock.


def on_first_call(*signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For loops that only Python calls. Other threads run meanwhile."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        code = once(
            lambda: stored(function, function.__name__, functools.partial(numba.njit, signature, nogil=True))
        )
        return lambda *arguments: code()(*arguments)

    return decorate


def records(*arrays: np.ndarray) -> np.ndarray:
    """The `Arguments` for contiguous arrays, which the caller must keep alive."""
    return np.array([(one.ctypes.data, *[1] * (RANK - one.ndim), *one.shape) for one in arrays], np.intp)


def run(loops: Loops, *arrays: np.ndarray) -> None:
    """Other threads run meanwhile."""
    if machine_code(loops).ctypes(records(*arrays).ctypes.data_as(ctypes.POINTER(ctypes.c_ssize_t))):
        raise MemoryError


@intrinsic
def call(_: Any, code: Any, arguments: Any) -> Any:
    """Runs `machine_code` by its address, since other loops would compile it again."""

    def generate(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        kind = ir.FunctionType(values[0].type, [values[1].type])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.intp(types.intp, types.uintp), generate


@once
def machine_code(loops: Loops) -> Any:
    """`loops` is a module's own function, under `register_jitable`."""

    def entry(arguments: Arguments) -> int:
        """Whether memory ran out."""
        try:
            loops(arguments)
        except Exception:
            return 1
        return 0

    return stored(
        entry, loops.__name__, functools.partial(numba.cfunc, types.intp(types.CPointer(types.intp)))
    )


def stored(function: Any, name: str, compiler: Callable[..., Any]) -> Any:
    """`function` under one of Numba's decorators, from its cache if it is there."""
    # The cache knows a function by its name, and watches only the file that it stands in.
    function.__qualname__ = f"{name}_{SOURCES.hex()[:12]}"
    notice = threading.Timer(PATIENCE, logger.warning, ["compiling for this processor, once"])
    notice.start()
    try:
        return compiler(cache=True)(function)
    except RuntimeError, OSError:  # No folder can be written.
        return compiler()(function)
    finally:
        notice.cancel()
