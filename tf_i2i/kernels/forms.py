"""The choice between plain operators and the rewrites that XLA runs faster on a CPU.

Plain operators are the default, so exports, GPUs and users' own models see nothing else.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

_fast = ContextVar("fast", default=False)


@contextmanager
def fast_forms(enabled: bool = True) -> Iterator[None]:
    token = _fast.set(enabled)
    try:
        yield
    finally:
        _fast.reset(token)


def wants_fast_form(tensor: tf.Tensor) -> bool:
    # Winograd loses too much in 16 bits, and every rewrite plans its slices from the shape.
    return _fast.get() and tensor.dtype == tf.float32 and tensor.shape.is_fully_defined()


def compiled(function: Callable[..., Any], *, xla: bool | None = None) -> Any:
    """`function` as a graph, in the forms that suit the device. It is traced once per input shape.

    By default a GPU gets one XLA program. A CPU gets a plain graph whose heavy kernels are XLA
    programs of their own: layers of one shape then share a compilation, which takes seconds
    where a whole training step would take minutes.
    """
    on_gpu = bool(tf.config.get_visible_devices("GPU"))

    def in_forms(*arguments: Any) -> Any:
        with fast_forms(not on_gpu):
            return function(*arguments)

    return tf.function(in_forms, jit_compile=on_gpu if xla is None else xla, autograph=False)
