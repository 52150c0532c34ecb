"""The training loop."""

import logging
import signal
import time
from collections.abc import Collection
from contextlib import ExitStack, closing

import tensorflow as tf

from tf_i2i.errors import UserError
from tf_i2i.training.devices import Devices, watching_workers
from tf_i2i.training.memory import release_free_memory
from tf_i2i.training.plan import Plan
from tf_i2i.training.progress import Progress
from tf_i2i.training.reporter import Reporter
from tf_i2i.training.signals import held_signals
from tf_i2i.training.tally import Tally
from tf_i2i.training.trainer import Trainer

logger = logging.getLogger("tf_i2i")


def run(plan: Plan) -> None:
    """Trains to the end. After a signal it saves, and raises `KeyboardInterrupt` or `SystemExit`."""
    started, settings = time.monotonic(), plan.config.train
    with watching_workers(plan.cluster), ExitStack() as stack:
        devices = Devices(settings, plan.cluster)
        logger.info("Training %s on %s", plan.config.method, devices.description)
        trainer = stack.enter_context(closing(Trainer(plan, devices)))
        if trainer.position.step:
            logger.info("Resuming after step %d of %d", trainer.position.step, settings.steps)
        reporter = None
        if plan.cluster.is_chief:
            reporter = stack.enter_context(closing(Reporter(plan, trainer, started)))
        signals = stack.enter_context(held_signals())
        progress = stack.enter_context(Progress(trainer.stage_ends, trainer.method.stage_costs()))
        try:
            _take_steps(trainer, reporter, progress, signals)
        except tf.errors.ResourceExhaustedError as error:
            raise UserError("out of memory: lower train.batch_size or the pictures' size") from error
        except tf.errors.OpError:
            if signals:  # A worker that was told to stop must not wait for a lost one.
                raise SystemExit(1) from None
            raise
        devices.total(0)  # The others wait here until the chief has saved.
    if trainer.position.step >= settings.steps:
        logger.info("Finished: the model is in %s", plan.folder.model)
        return
    logger.warning("Stopped after step %d, which is saved; the same command resumes", trainer.position.step)
    raise KeyboardInterrupt if signal.SIGINT in signals else SystemExit(1)


def _take_steps(
    trainer: Trainer, reporter: Reporter | None, progress: Progress, signals: Collection[int]
) -> None:
    position, settings, tally = trainer.position, trainer.config.train, Tally(trainer)

    def report() -> None:
        losses, figures = tally.close()
        if reporter:
            reporter.report(losses, figures, hurried=lambda: bool(signals))

    def save() -> None:
        if tally.steps:
            report()
        if reporter:
            reporter.save()

    while position.step < settings.steps and not trainer.devices.total(len(signals)):
        if trainer.stage_is_over:
            trainer.advance()
            release_free_memory()
        try:
            tally.take_step()
        except UserError:  # The pictures are gone, and the state is sound.
            save()
            raise
        if position.step == position.stage_start + 1:
            release_free_memory()
        if position.step % settings.log_every == 0 or trainer.stage_is_over or (reporter and reporter.is_due):
            report()
        progress.update(position.step, position.stage, tally.latest)
    save()
