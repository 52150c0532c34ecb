"""The losses and the pace since the last line of the log. Only `close` waits for the device."""

import logging
import time

import numpy as np

from tf_i2i.errors import UserError
from tf_i2i.methods.base import Losses
from tf_i2i.training.optimizer import SMALLEST_SCALE, Adam
from tf_i2i.training.trainer import Trainer

# Skipped updates in a row that end a run. The loss scale can need 24 to reach its floor.
PATIENCE = 50

logger = logging.getLogger("tf_i2i")


class Tally:
    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.steps: list[Losses] = []
        self.latest: dict[str, float | None] = {}
        self._since, self._waited, self._rate = time.monotonic(), 0.0, 0.0
        self._warned = False

    def take_step(self) -> None:
        start = time.monotonic()
        batch = self.trainer.next_batch()
        self._waited += time.monotonic() - start
        self._rate = self.trainer.learning_rate
        self.steps.append(self.trainer.train_on(batch))

    def close(self) -> tuple[dict[str, float | None], dict[str, float]]:
        """The mean of each loss's finite values (None if it had none), and the other figures to log."""
        series = {
            name: np.array([step[name].numpy() for step in self.steps], float) for name in self.steps[0]
        }
        finite = {name: values[np.isfinite(values)] for name, values in series.items()}
        self._check([name for name in series if len(finite[name]) < len(self.steps)])
        self.latest = {name: _short(kept.mean()) if len(kept) else None for name, kept in finite.items()}
        now, examples = time.monotonic(), len(self.steps) * self.trainer.config.train.batch_size
        figures = {
            "learning_rate": _short(self._rate),
            "examples_per_s": _short(examples / max(now - self._since, 1e-9)),
            "input_wait_s": round(self._waited, 4),
        }
        for group, optimizer in self.trainer.step.optimizers.items():
            if optimizer.scaled:
                figures[f"loss_scale_{group}"] = float(optimizer.scale.numpy())
        self.steps, self._since, self._waited = [], now, 0.0
        return self.latest, figures

    def _check(self, not_finite: list[str]) -> None:
        step = self.trainer.position.step
        culprit = f"the loss {', '.join(map(repr, not_finite))}" if not_finite else "a gradient"
        for group, optimizer in self.trainer.step.optimizers.items():
            if self._is_stuck(optimizer):
                mixed = self.trainer.devices.precision != "float32"
                raise UserError(
                    f"stopped at step {step}: {culprit} is not finite, and the {group} have skipped "
                    f"{optimizer.skipped.numpy():.0f} updates in a row. No such value was saved; "
                    + "resume with --set=train.precision=float32, or " * mixed
                    + "start a run with a lower learning rate or loss weight"
                )
        if not_finite and not self._warned:
            self._warned = True
            logger.warning("By step %d %s was not finite; such updates are skipped", step, culprit)

    def _is_stuck(self, optimizer: Adam) -> bool:
        """A stage that is shorter than the patience must not pass for trained if it made no update."""
        if self.trainer.stage_is_over and optimizer.count.numpy() == 0:
            return not optimizer.scaled or optimizer.scale.numpy() == SMALLEST_SCALE
        return optimizer.skipped.numpy() >= PATIENCE


def _short(value: float) -> float:
    return float(f"{value:.6g}")
