"""The losses and the pace since the last line of the log. Only `close` waits for the device."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tf_i2i.errors import UserError
from tf_i2i.methods.base import Losses
from tf_i2i.training.trainer import Trainer

# Skipped updates in a row that end a run. The loss scale can need 24 to reach its floor.
PATIENCE = 50


class Tally:
    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.latest: dict[str, float | None] = {}
        self._steps: list[Losses] = []
        self._since, self._waited, self._rate = time.monotonic(), 0.0, 0.0

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Goes round the wait for a batch."""
        start = time.monotonic()
        yield
        self._waited += time.monotonic() - start
        self._rate = self.trainer.learning_rate

    def add(self, losses: Losses) -> None:
        self._steps.append(losses)

    def close(self) -> tuple[dict[str, float | None], dict[str, float]]:
        """The mean of each loss's finite values (None if it had none), and the other figures to log."""
        series = {name: np.array([step[name].numpy() for step in self._steps]) for name in self._steps[0]}
        finite = {name: values[np.isfinite(values)] for name, values in series.items()}
        self.latest = {
            name: _short(kept.mean(dtype=float)) if len(kept) else None for name, kept in finite.items()
        }
        now, examples = time.monotonic(), len(self._steps) * self.trainer.config.train.batch_size
        figures = {
            "learning_rate": _short(self._rate),
            "examples_per_s": _short(examples / max(now - self._since, 1e-9)),
            "input_wait_s": round(self._waited, 4),
        }
        for group, optimizer in self.trainer.step.optimizers.items():
            if optimizer.scaled:
                figures[f"loss_scale_{group}"] = float(optimizer.scale.numpy())
            if optimizer.skipped.numpy() >= PATIENCE:
                raise self._diverged(group, [name for name in series if not np.isfinite(series[name][-1])])
        self._steps, self._since, self._waited = [], now, 0.0
        return self.latest, figures

    def _diverged(self, group: str, losses: list[str]) -> UserError:
        culprit = f"loss {', '.join(map(repr, losses))}" if losses else "gradient"
        return UserError(
            f"stopped at step {self.trainer.position.step}: the {culprit} is not finite, and the {group} "
            f"have skipped {PATIENCE} updates in a row. What is saved is sound; resume with "
            "--set=train.precision=float32, or start a run with a lower optimizer.learning_rate"
        )


def _short(value: float) -> float:
    return float(f"{value:.6g}")
