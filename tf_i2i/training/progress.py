"""Progress on stderr: a bar on a terminal, and elsewhere a line now and then."""

import time
from collections import deque
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Self

import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

LINE_SECONDS = 30


class Progress:
    def __init__(self, stage_ends: list[int], stage_costs: list[float]) -> None:
        self.stage_ends, self.stage_costs = stage_ends, np.array(stage_costs)
        self._console = Console(stderr=True)
        self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False)
        self._recent: deque[tuple[int, float]] = deque(maxlen=200)
        self._stage, self._shown = -1, -float("inf")

    def __enter__(self) -> Self:
        if self._console.is_interactive or self._console.is_jupyter:
            self._live.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._live.stop()

    def update(self, step: int, stage: int, losses: Mapping[str, float | None]) -> None:
        now, total = time.monotonic(), self.stage_ends[-1]
        if stage != self._stage:  # Each stage has its own pace, and its first step includes compiling.
            self._stage = stage
            self._recent.clear()
        self._recent.append((step, now))
        interval = 0.25 if self._live.is_started else LINE_SECONDS
        if (now - self._shown < interval and step < self.stage_ends[stage]) or not (
            losses or self._live.is_started
        ):
            return
        self._shown = now
        parts = [f"stage {stage + 1}/{len(self.stage_ends)}"] * (len(self.stage_ends) > 1)
        parts.append(f"step {step}/{total}")
        first_step, since = self._recent[0]
        if first_step < step < total:
            steps_left = np.diff([step, *self.stage_ends[stage:]])
            work_left = steps_left @ self.stage_costs[stage:] / self.stage_costs[stage]
            parts.append(f"{timedelta(seconds=round(work_left * (now - since) / (step - first_step)))} left")
        values = "  ".join(f"{name} {'nan' if x is None else f'{x:.3g}'}" for name, x in losses.items())
        if self._live.is_started:
            lines = Text("  ".join(parts)), ProgressBar(total, step, width=60), Text("\n" + values, "dim")
            self._live.update(Group(*lines), refresh=True)
        else:
            self._console.out(*parts, values, sep="  ", highlight=False)
