"""Each tab's jobs, and the one thread that runs them all in turn."""

import shutil
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tf_i2i.inference import Backend
from tf_i2i.studio.job import MOST_FILES, Job, Result

KEEP_SECONDS = 24 * 3600


class Desk:
    def __init__(self, shelf: dict[str, Backend], folder: Path) -> None:
        self.shelf, self.folder = shelf, folder
        self._jobs: dict[str, list[Job]] = defaultdict(list)
        self._worker = ThreadPoolExecutor(1)

    def start(self, tab: str, job: Job) -> None:
        """Stops the tab's earlier job, whose results stay."""
        self.stop(tab)
        self._jobs[tab].append(job)
        self._worker.submit(self._remove_expired)
        self._worker.submit(job.run)

    def stop(self, tab: str) -> None:
        for job in self._jobs[tab]:
            job.stop()

    def is_latest(self, tab: str, job: Job) -> bool:
        return self._jobs[tab][-1] is job

    def results(self, tab: str) -> list[Result]:
        """The tab's latest results that have not expired, oldest first."""
        results = [result for job in self._jobs[tab] for result in job.results]
        return [result for result in results[-MOST_FILES:] if result.file.exists()]

    def close(self) -> None:
        """Returns when nothing more will be written."""
        for tab in list(self._jobs):
            self.stop(tab)
        self._worker.shutdown()

    def _remove_expired(self) -> None:
        """Gradio expires the uploads, but only those results that it has shown."""
        for folder in self.folder.glob("*/"):
            if folder.stat().st_mtime < time.time() - KEEP_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
