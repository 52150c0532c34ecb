"""A run's numbers: log.jsonl, the loss plot, and TensorBoard's files if that is installed."""

import importlib.util
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import tensorflow as tf

from tf_i2i.files import atomic, write_durably
from tf_i2i.training.run_folder import RunFolder

PLOTTED_POINTS = 500
NOT_PLOTTED = ("step", "stage", "elapsed_s", "learning_rate", "examples_per_s", "input_wait_s", "loss_scale_")

Record = dict[str, Any]


class Journal:
    def __init__(self, folder: RunFolder, step: int) -> None:
        """Drops what the log says of the steps after `step`, since they will be taken again."""
        self.folder = folder
        if folder.log.exists():
            kept = (_line(record) for record in self._records() if record["step"] <= step)
            write_durably(folder.log, "".join(kept).encode())
        self._board = None
        if importlib.util.find_spec("tensorboard"):
            with _as_os_error():
                self._board = tf.summary.create_file_writer(str(folder.tensorboard))

    def write(self, record: Record) -> None:
        with self.folder.log.open("a", encoding="utf-8") as file:
            file.write(_line(record))
        if self._board:
            with _as_os_error(), self._board.as_default(record["step"]):
                for name, value in record.items():
                    if name != "step" and value is not None:
                        tf.summary.scalar(name, value)
                self._board.flush()

    def show(self, sheet: np.ndarray, step: int) -> None:
        if self._board:
            with _as_os_error(), self._board.as_default(step):
                tf.summary.image("samples", sheet[None])

    def flush(self) -> None:
        """Call before a checkpoint, so that the log never ends before it."""
        with self.folder.log.open("ab") as file:
            os.fsync(file.fileno())

    def close(self) -> None:
        if self._board:
            with suppress(tf.errors.OpError):  # It must not hide the error that ended the run.
                self._board.close()

    def plot(self) -> None:
        """One panel for each loss and each validation score."""
        from matplotlib.figure import Figure

        records = list(self._records())
        logged = dict.fromkeys(name for record in records for name in record)  # Stages may differ in losses.
        names = [name for name in logged if not name.startswith(NOT_PLOTTED)]
        stage_ends = {record["stage"]: record["step"] for record in records}
        rows = -(-len(names) // 3)
        figure = Figure(figsize=(12, 2.8 * rows))
        figure.subplots_adjust(0.06, 0.16 / rows, 0.98, 1 - 0.12 / rows, wspace=0.25, hspace=0.45)
        for index, name in enumerate(names):
            points = np.array([(r["step"], r[name]) for r in records if r.get(name) is not None])
            panel = figure.add_subplot(rows, 3, index + 1, title=name, xlabel="step")
            if len(points):
                means = [part.mean(0) for part in np.array_split(points, min(len(points), PLOTTED_POINTS))]
                panel.plot(*np.transpose(means), ".-" if len(means) < 30 else "-", linewidth=1)
            for end in list(stage_ends.values())[:-1]:
                panel.axvline(end, color="0.8", linewidth=0.8, zorder=0)
        with atomic(self.folder.plot) as partial:
            figure.savefig(partial, dpi=90)

    def _records(self) -> Iterator[Record]:
        """The log without the line that a kill or a full disk may have torn."""
        with self.folder.log.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    yield json.loads(line)


def _line(record: Record) -> str:
    return json.dumps(record, allow_nan=False) + "\n"


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        raise OSError(error.message) from error
