"""The choice between plain operators and the exact rewrites that run faster on a CPU.

Plain operators are the default, so exports, GPUs and users' own models see nothing else.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import tensorflow as tf

from tf_i2i.kernels.keeping import collecting, recalling

Mode = Literal["plain", "kernel_by_kernel", "under_xla"]
_mode: ContextVar[Mode] = ContextVar("mode", default="plain")

SMALLEST_FUSED = 64 * 64 * 3
"""Fewer elements than this do not repay a compilation."""


@contextmanager
def forms(mode: Mode) -> Iterator[None]:
    token = _mode.set(mode)
    try:
        yield
    finally:
        _mode.reset(token)


def rewrites(tensor: Any) -> bool:
    """Whether the fast forms apply. They are made for XLA, static shapes and float32."""
    return _mode.get() == "under_xla" and _suits(tensor)


def runs_loops(tensor: Any) -> bool:
    """Whether work on this tensor should go to the compiled loops."""
    return _mode.get() == "kernel_by_kernel" and _suits(tensor) and tf.inside_function()


def fuses(tensor: Any) -> bool:
    """Whether it should be handed to `fused`."""
    return runs_loops(tensor) and tensor.shape.num_elements() >= SMALLEST_FUSED


def _suits(tensor: Any) -> bool:
    return isinstance(tensor, tf.Tensor) and tensor.dtype == tf.float32 and tensor.shape.is_fully_defined()


def compiled(function: Callable[..., Any], *, xla: bool | None = None) -> Any:
    """`function` as a graph, in the forms that suit the device. It is traced once per input shape.

    By default a GPU gets one XLA program. A CPU gets a plain graph whose convolutions are compiled
    loops, and whose norms are XLA programs of their own: layers of one shape then share a compilation,
    which takes seconds where a whole training step would take minutes.
    """
    if tf.config.get_visible_devices("GPU"):
        return graph(function, "plain", xla is not False)
    _start_xla()
    return graph(function, "under_xla" if xla else "kernel_by_kernel", bool(xla))


@functools.cache
def _start_xla() -> None:
    """The first compilation sets up LLVM's global options, and can crash if a second runs beside it."""
    with tf.init_scope():
        tf.function(tf.tanh, jit_compile=True, autograph=False)(tf.zeros([2, 2]))


def graph(function: Callable[..., Any], mode: Mode, xla: bool) -> Any:
    def in_forms(*arguments: Any) -> Any:
        with forms(mode):
            return function(*arguments)

    in_forms.__name__ = getattr(function, "__name__", "kernel")
    return tf.function(in_forms, jit_compile=xla, autograph=False)


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a pure function of tensors one XLA program, and each of its gradients, of any order, another.

    Where that does not apply to the first argument, the function is simply called. Keep the result,
    since it holds the compilations. A gradient recomputes what it needs and was not `kept`.
    """
    kernel = _kernel(function)
    return lambda *inputs: kernel(*inputs) if fuses(inputs[0]) else function(*inputs)


def _kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function, ["__name__"], [])
    def with_kept(*inputs: tf.Tensor) -> tuple[Any, list[tf.Tensor]]:
        with collecting() as held:
            return function(*inputs), held

    program = graph(with_kept, "under_xla", True)

    @functools.cache
    def pullback(count: int) -> Callable[..., Any]:
        """Takes the inputs, what they kept, and the upstream gradients."""

        def gradient(*tensors: tf.Tensor) -> dict[int, tf.Tensor]:
            sources, rest = tensors[:count], iter(tensors[count:])
            with tf.GradientTape() as tape, recalling(rest):
                tape.watch(sources)
                outputs = tf.nest.flatten(function(*sources))
            parts = tape.gradient(outputs, sources, list(rest))
            # An input with no effect is left out, or zeros would go through all earlier layers.
            return {index: part for index, part in enumerate(parts) if part is not None}

        gradient.__name__ = f"{program.__name__}_gradient"
        return _kernel(gradient)

    @tf.custom_gradient
    def kernel(*inputs: tf.Tensor) -> Any:
        # Hidden from the tape, which would otherwise derive and compile a gradient of its own.
        outputs, held = program(*map(tf.stop_gradient, inputs))

        def gradient(*upstream: tf.Tensor) -> list[tf.Tensor | None]:
            parts = pullback(len(inputs))(*inputs, *held, *upstream)
            return [parts.get(index) for index in range(len(inputs))]

        return outputs, gradient

    return kernel
