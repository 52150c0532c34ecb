"""Where the norm layers get their statistics."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tf_i2i import kernels

Moments = tuple[tf.Tensor, tf.Tensor]
StatisticsSource = Callable[[Any, tf.Tensor], Moments]


@dataclass(frozen=True)
class Measured:
    """The statistics of the features themselves, shared by each run of `pictures` in the batch."""

    pictures: int = 1

    def __call__(self, _: Any, features: tf.Tensor) -> Moments:
        if self.pictures == 1:
            return kernels.moments(features)
        _, height, width, channels = features.shape
        mean, variance = kernels.moments(tf.reshape(features, [-1, self.pictures * height, width, channels]))
        if mean.shape[0] == 1:
            return mean, variance
        return tf.repeat(mean, self.pictures, axis=0), tf.repeat(variance, self.pictures, axis=0)


source: ContextVar[StatisticsSource] = ContextVar("statistics", default=Measured())  # noqa: B039 (frozen)


@contextmanager
def statistics_from(provider: StatisticsSource) -> Iterator[None]:
    """Norm layers called in here ask `provider(layer, features)` for their statistics.

    It returns each channel's mean and variance, float32 [N, 1, 1, C]. That is how crops, tiles and
    video frames are normalised as parts of a larger whole.
    """
    token = source.set(provider)
    try:
        yield
    finally:
        source.reset(token)
