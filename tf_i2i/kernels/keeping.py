"""Values that one of a kernel's XLA programs hands to the next, which would otherwise compute them again."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

Keeper = Callable[[tf.Tensor], tf.Tensor]
_keeper: ContextVar[Keeper] = ContextVar("keeper", default=lambda tensor: tensor)


def kept(tensor: tf.Tensor) -> tf.Tensor:
    """Marks such a value, in a `fused` function."""
    return _keeper.get()(tensor)


@tf.custom_gradient
def recalled(recomputed: tf.Tensor, held: tf.Tensor) -> tf.Tensor:
    """The value of `held` with the gradient of `recomputed`, whose arithmetic XLA then drops."""
    return tf.identity(held), lambda upstream: (upstream, None)


def collecting() -> AbstractContextManager[list[tf.Tensor]]:
    """Lists what is kept."""
    held: list[tf.Tensor] = []

    def collect(tensor: tf.Tensor) -> tf.Tensor:
        held.append(tensor)
        return tensor

    return _keeping(collect, held)


def recalling(held: Iterator[tf.Tensor]) -> AbstractContextManager[list[tf.Tensor]]:
    """Puts such a list in place of what is kept, and lists nothing itself."""
    return _keeping(lambda tensor: recalled(tensor, next(held)), [])


@contextmanager
def _keeping(keeper: Keeper, result: Any) -> Iterator[Any]:
    token = _keeper.set(keeper)
    try:
        yield result
    finally:
        _keeper.reset(token)
