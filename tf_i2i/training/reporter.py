"""Everything that a run writes and shows. Only the chief has a reporter."""

import gc
import logging
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from statistics import fmean

from tf_i2i import media
from tf_i2i.errors import UserError
from tf_i2i.models.stored import open_model, save_model
from tf_i2i.training.journal import Journal, Record
from tf_i2i.training.plan import Plan
from tf_i2i.training.previews import Previews
from tf_i2i.training.trainer import Trainer

# Untrained generators invert brightness as often as not.
WATCH_BRIGHTNESS_FROM = 200

logger = logging.getLogger("tf_i2i")


class Reporter:
    def __init__(self, plan: Plan, trainer: Trainer, started: float) -> None:
        self.plan, self.trainer, self.folder, self.settings = plan, trainer, plan.folder, plan.config.train
        self._origin = started - trainer.position.elapsed_s
        self._saved_at, self._saved_step = time.monotonic(), trainer.position.step
        with self.folder.writing():
            self.journal = Journal(self.folder, trainer.position.step)
        self._validates = bool(plan.pictures.test) and self.previews.validates
        self._knows_best = not trainer.position.step

    @cached_property
    def previews(self) -> Previews:
        return Previews(self.plan, self.trainer.last_sampler)

    @property
    def is_due(self) -> bool:
        """Whether this step needs a report, apart from those that the log asks for."""
        return self._samples_now or self._validates_now or self._saves_now

    def report(
        self, losses: Mapping[str, float | None], figures: Record, hurried: Callable[[], bool]
    ) -> None:
        """Logs this step, and does what else is due. Once `hurried`, it drops validation and pictures."""
        position = self.trainer.position
        with self.folder.writing():
            scores = self._validate(hurried) if self._validates_now else {}
            position.elapsed_s = round(time.monotonic() - self._origin, 3)
            where = {"step": position.step, "stage": position.stage + 1, "elapsed_s": position.elapsed_s}
            self.journal.write(where | dict(losses) | scores | figures)
            # Before a new stage too, since no signal is heard while its first step compiles.
            if self._saves_now or scores or self.trainer.stage_is_over:
                self.save()
            if self._samples_now and not hurried():
                self._draw_sheet()
            if (self._samples_now or position.step == self.settings.steps) and not hurried():
                self.journal.plot()
                gc.collect()  # A figure is megabytes in cycles, and beside TensorFlow Python seldom collects.

    def close(self) -> None:
        self.journal.close()

    def save(self) -> None:
        if self.trainer.position.step > self._saved_step:
            with self.folder.writing():
                self.journal.flush()
                self.folder.save(self.plan.config, self.trainer.checkpoint())
            self._saved_at, self._saved_step = time.monotonic(), self.trainer.position.step

    @property
    def _saves_now(self) -> bool:
        return time.monotonic() - self._saved_at >= self.settings.checkpoint_seconds

    @property
    def _samples_now(self) -> bool:
        every = self.settings.sample_every
        return every > 0 and (self.trainer.position.step % every == 0 or self.trainer.stage_is_over)

    @property
    def _validates_now(self) -> bool:
        step = self.trainer.position.step
        return self._validates and (step % self.settings.validate_every == 0 or step == self.settings.steps)

    def _draw_sheet(self) -> None:
        position = self.trainer.position
        self.previews.take(self.trainer.model_tensors(), position.stage)
        sheet = self.previews.sheet(watch_brightness=position.step >= WATCH_BRIGHTNESS_FROM)
        media.write_rgb(self.folder.samples / f"step_{position.step:09d}.jpg", sheet)
        self.journal.show(sheet, position.step)

    def _validate(self, hurried: Callable[[], bool]) -> dict[str, float]:
        position, tensors = self.trainer.position, self.trainer.model_tensors()
        try:
            self._rescore_best(hurried)
            self.previews.take(tensors, position.stage)
            scores = self.previews.validate(hurried)
        except UserError as problem:
            logger.warning("No validation at step %d: %s", position.step, problem)
            return {}
        score = fmean(scores.values())
        best = position.best_kid is None or score < position.best_kid
        if best:
            save_model(self.folder.best, self.plan.config, tensors, position.stage)
            position.best_kid = score
        listing = ", ".join(f"{name} {value:.4f}" for name, value in scores.items())
        logger.info("Step %d: %s%s", position.step, listing, "; the best so far" * best)
        return scores

    def _rescore_best(self, hurried: Callable[[], bool]) -> None:
        """Once after resuming, since the test pictures may have changed, or best/ may be gone."""
        if self._knows_best:
            return
        try:
            self.previews.take(*open_model(self.folder.best).read_weights())
        except UserError:
            self.trainer.position.best_kid = None
        else:
            self.trainer.position.best_kid = fmean(self.previews.validate(hurried).values())
        self._knows_best = True
