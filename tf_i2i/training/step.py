"""All the work that a training step does on a device."""

import contextvars
import functools
from typing import Any

import keras
import tensorflow as tf

from tf_i2i import kernels
from tf_i2i.methods.base import Batch, Losses, Method, Stage
from tf_i2i.methods.state import local_variable
from tf_i2i.training.memory import unpin_current_graph
from tf_i2i.training.optimizer import Adam, mean_over_replicas


class TrainStep:
    """One stage's optimisers and weight average, and the compiled step that moves them.

    `function(batch, learning_rate, average_decay)` returns the losses. It takes float32 tensors, has no
    randomness, and keeps all its state in variables: those of `variables()`, and the method's own.
    Build it in the scope and under the dtype policy in which the method was built.
    """

    def __init__(self, method: Method, stage: Stage, *, xla: bool | None = None) -> None:
        self.stage = stage
        self.weights = method.weights()
        self.strategy = tf.distribute.get_strategy()
        scaled = keras.config.dtype_policy().compute_dtype == "float16"
        self.optimizers = {
            name: Adam(weights, method.config.optimizer, scaled) for name, weights in stage.variables.items()
        }
        averaged = self.weights if method.config.train.average_decay else {}
        self.averages = {name: local_variable(weight.numpy()) for name, weight in averaged.items()}
        if tf.distribute.has_strategy():
            self.function = kernels.compiled(self._on_all_replicas, xla=False)
        else:
            self.function = kernels.compiled(self._on_replica, xla=xla)

    def variables(self) -> dict[str, Any]:
        """By the names that they have in a checkpoint."""
        named = {f"weights/{name}": weight for name, weight in self.weights.items()}
        named |= {f"average/{name}": average for name, average in self.averages.items()}
        for group, optimizer in self.optimizers.items():
            named |= {f"optimizer/{group}/{name}": value for name, value in optimizer.variables().items()}
        return named

    def _on_all_replicas(self, *arguments: Any) -> Losses:
        context = (
            contextvars.copy_context()
        )  # Each replica is traced in a thread, which would not inherit it.
        losses = self.strategy.run(lambda *own: context.copy().run(self._on_replica, *own), arguments)
        return self.strategy.experimental_local_results(losses)[0]

    def _on_replica(self, batch: Batch, learning_rate: tf.Tensor, average_decay: tf.Tensor) -> Losses:
        updates = {
            name: functools.partial(optimizer.minimize, rate=learning_rate)
            for name, optimizer in self.optimizers.items()
        }
        losses = self.stage.step(batch, updates)
        unpin_current_graph()
        share = 1 - average_decay
        for name, average in self.averages.items():
            gap = average - self.weights[name].value
            tf.raw_ops.ResourceApplyGradientDescent(var=average.handle, alpha=share, delta=gap)
        return mean_over_replicas(losses)
