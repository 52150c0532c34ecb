"""Threads for rounds of work that take about a millisecond, of which a future would cost a tenth."""

from collections import deque
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Self


class Crew:
    """The caller is one of its `size` threads. The others run while it is entered."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.shifts: SimpleQueue[tuple[Callable[[], object], Lock] | None] = SimpleQueue()
        self.helpers = [Thread(target=self._help, daemon=True) for _ in range(size - 1)]
        self.errors: list[Exception] = []

    def __enter__(self) -> Self:
        for helper in self.helpers:
            helper.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Waits, even after Ctrl-C: compiled loops must not outlive the arrays that they read."""
        for _helper in self.helpers:
            self.shifts.put(None)
        for helper in self.helpers:
            helper.join()

    def together(self, work: Callable[[], object], most: int) -> None:
        """For work that shares itself out among at most so many threads."""
        locks = [Lock() for _ in self.helpers[: max(most - 1, 0)]]
        for lock in locks:
            self.shifts.put((work, lock))
        work()
        for lock in locks:
            lock.acquire()  # A helper that comes later finds its shift taken.
        if self.errors:
            raise self.errors[0]

    def map[Task](self, function: Callable[[Task], object], tasks: Iterable[Task]) -> None:
        waiting = deque(tasks)

        def work() -> None:
            while True:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                function(task)

        self.together(work, len(waiting))

    def _help(self) -> None:
        for work, lock in iter(self.shifts.get, None):
            if lock.acquire(blocking=False):
                try:
                    work()
                except Exception as error:
                    self.errors.append(error)
                lock.release()
            del work  # It holds a band.
