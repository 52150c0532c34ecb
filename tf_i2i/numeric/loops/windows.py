"""A band of a convolution's outputs, window by window, so that nothing waits for Python.

Each window is read with its padding, convolved, stored and measured while it is in the cache.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from tf_i2i.numeric.loops.channels import FLOATS, INDICES, PIXELS, deposit
from tf_i2i.numeric.loops.machine import call, on_first_call
from tf_i2i.numeric.loops.reading import TERMS, gather


@on_first_call(
    types.intp, types.intp[:, ::1], types.UniTuple(types.intp, 2), FLOATS, *TERMS, INDICES, INDICES,
    types.float64, PIXELS, types.float64[:, :, :, ::1], types.intp[::1],
)  # fmt: skip
def convolve_windows(
    code: int,
    records: np.ndarray,
    places: tuple[int, int],
    bias: np.ndarray,
    table: np.ndarray,
    factors: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    step: float,
    band: np.ndarray,
    sums: np.ndarray,
    taken: np.ndarray,
) -> None:
    """Runs `code` on `records`, whose two `places` hold only shapes: of a window and of its outputs.

    Each window has its own zeroed `sums`: [down, across, 2, C]. Threads that share `taken` share the work.
    """
    records = records.copy()
    read, written = records[places[0]], records[places[1]]
    window = np.empty((read[-3], read[-2], read[-1]), np.float32)
    height, width, channels = written[-3], written[-2], written[-1]
    outputs, room = np.empty((height, width, channels), np.float32), np.empty((3, channels), np.float32)
    read[0], written[0] = window.ctypes.data, outputs.ctypes.data
    while True:
        down, across = divmod(_next(taken), sums.shape[1])
        if down >= len(sums):
            return
        top, left = down * height, across * width
        if not gather(table, factors, rows[int(top * step) :], columns[int(left * step) :], window):
            raise IndexError("a row is not in memory")
        if call(code, records.ctypes.data):
            raise MemoryError
        deposit(outputs, bias, band[top : top + height, left : left + width], room, sums[down, across])


@intrinsic
def _next(_: Any, counter: Any) -> Any:
    """Adds one to an array's first integer, as no other thread does, and returns what it was."""

    def generate(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(types.intp, 1), "monotonic")

    return types.intp(counter), generate
