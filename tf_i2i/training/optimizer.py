"""Adam as the papers' PyTorch code has it, with loss scaling and a guard against non-finite steps.

Keras's Adam puts epsilon elsewhere. Its LossScaleOptimizer tests the gradients before replicas sum
them, so one replica's overflow reaches the weights, and its scale has no floor.
"""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_i2i.config.common import Optimizer
from tf_i2i.methods.state import local_variable

EPSILON = 1e-8
FIRST_SCALE, SMALLEST_SCALE, LARGEST_SCALE = 2.0**15, 1.0, 2.0**24
GROWTH_INTERVAL = 2000


def mean_over_replicas(tensors: Any) -> Any:
    replica = tf.distribute.get_replica_context()
    return replica.all_reduce("MEAN", tensors) if replica.num_replicas_in_sync > 1 else tensors


class Adam:
    def __init__(self, weights: Sequence[keras.Variable], settings: Optimizer, scaled: bool = False) -> None:
        """`scaled` multiplies the loss so that float16 gradients do not vanish."""
        self.weights, self.settings, self.scaled = weights, settings, scaled
        self.first = [local_variable(tf.zeros(weight.shape)) for weight in weights]
        self.second = [local_variable(tf.zeros(weight.shape)) for weight in weights]
        self.count = local_variable(0.0)
        """Updates applied. It stops at 2**24, long after the bias corrections have reached 1."""
        self.skipped = local_variable(0.0)
        """Updates skipped since the last one that was applied."""
        self.scale = local_variable(FIRST_SCALE)
        self.scale_age = local_variable(0.0)

    def variables(self) -> dict[str, tf.Variable]:
        named = {name: getattr(self, name) for name in ("count", "skipped", "scale", "scale_age")}
        for weight, first, second in zip(self.weights, self.first, self.second, strict=True):
            named |= {f"first/{weight.path}": first, f"second/{weight.path}": second}
        return named

    def minimize(self, tape: tf.GradientTape, loss: tf.Tensor, rate: tf.Tensor) -> None:
        """One update, or none if the loss or a gradient is not finite on any replica."""
        scale = self.scale.read_value() if self.scaled else tf.constant(1.0)
        gradients = tape.gradient(loss, [w.value for w in self.weights], scale, unconnected_gradients="zero")
        loss, *gradients = mean_over_replicas([loss, *gradients])
        # Squares, because a gradient whose square overflows would spoil the second moment.
        finite = tf.math.is_finite(tf.add_n([loss, *map(tf.nn.l2_loss, gradients)]))
        self._apply(gradients, finite, rate, scale)
        self.skipped.assign(tf.where(finite, 0.0, self.skipped + 1))
        if self.scaled:
            age = tf.where(finite, self.scale_age + 1, 0.0)
            factor = tf.where(finite, tf.where(age < GROWTH_INTERVAL, 1.0, 2.0), 0.5)
            self.scale.assign(tf.clip_by_value(scale * factor, SMALLEST_SCALE, LARGEST_SCALE))
            self.scale_age.assign(age % GROWTH_INTERVAL)

    def _apply(
        self, gradients: list[tf.Tensor], finite: tf.Tensor, rate: tf.Tensor, scale: tf.Tensor
    ) -> None:
        # A skipped update is one with no gradient, no rate and decays of 1. That needs no branch,
        # for which a GPU would wait for the host.
        applied = tf.cast(finite, tf.float32)
        count = self.count + 1
        self.count.assign_add(applied)
        beta_1, beta_2 = self.settings.beta_1, self.settings.beta_2
        power_1, power_2 = beta_1**count, beta_2**count
        scalars = {
            "lr": rate * applied,
            "beta1": tf.where(finite, beta_1, 1.0),
            "beta2": tf.where(finite, beta_2, 1.0),
            "beta1_power": power_1,
            "beta2_power": power_2,
            # The fused operator adds epsilon before the bias correction, and PyTorch after it.
            "epsilon": EPSILON * tf.sqrt(1 - power_2),
        }
        factor = applied / scale
        for weight, gradient, first, second in zip(
            self.weights, gradients, self.first, self.second, strict=True
        ):
            # In a replica, a handle is that of its own copy.
            handle, gradient = weight.value.handle, tf.math.multiply_no_nan(gradient, factor)
            tf.raw_ops.ResourceApplyAdam(
                var=handle, m=first.handle, v=second.handle, grad=gradient, **scalars
            )
            if weight.constraint:
                tf.raw_ops.AssignVariableOp(resource=handle, value=weight.constraint(weight.value))
