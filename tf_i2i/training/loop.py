"""The training loop."""

import logging
import signal
import time
from contextlib import ExitStack, closing

from tf_i2i.errors import UserError
from tf_i2i.training.devices import Devices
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
    devices = Devices(settings, plan.cluster)
    logger.info("Training %s on %s", plan.config.method, devices.description)
    trainer = Trainer(plan, devices)
    if trainer.position.step:
        logger.info("Resuming after step %d of %d", trainer.position.step, settings.steps)
    reporter = Reporter(plan, trainer, started) if plan.cluster.is_chief else None
    with ExitStack() as stack:
        if reporter:
            stack.enter_context(closing(reporter.journal))
        signals = stack.enter_context(held_signals())
        _take_steps(trainer, reporter, stack.enter_context(Progress(trainer.stage_ends)), signals)
    if trainer.position.step >= settings.steps:
        logger.info("Finished: the model is in %s", plan.folder.model)
        return
    logger.warning("Stopped after step %d, which is saved; the same command resumes", trainer.position.step)
    raise KeyboardInterrupt if signal.SIGINT in signals else SystemExit(1)


def _take_steps(trainer: Trainer, reporter: Reporter | None, progress: Progress, signals: list[int]) -> None:
    position, settings = trainer.position, trainer.config.train
    tally, stopping = Tally(trainer), False
    while position.step < settings.steps and not stopping:
        try:
            with tally.waiting():
                batch = trainer.next_batch()
        except UserError:
            if reporter:
                reporter.save()
            raise
        tally.add(trainer.train_on(batch))
        stopping = bool(trainer.devices.total(len(signals)))
        logs = position.step % settings.log_every == 0 or trainer.stage_is_over
        if logs or stopping or (reporter and reporter.is_due):
            losses, figures = tally.close()
            if reporter:
                reporter.report(losses, figures, stopping)
        progress.update(position.step, position.stage, tally.latest)
