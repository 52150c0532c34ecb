"""Threads for rounds of work that take about a millisecond, of which a future would cost a tenth."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Lock
from typing import Self

_HELPERS = ThreadPoolExecutor()


class Crew:
    """The caller is one of its `size` threads. The others help while it is `assembled`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.shifts: SimpleQueue[Lock | None] = SimpleQueue()
        self.errors: list[Exception] = []

    @contextmanager
    def assembled(self) -> Iterator[Self]:
        """It ends by waiting, even after Ctrl-C: compiled loops must not outlive what they read."""
        helpers: list[Future[None]] = []
        try:
            helpers += (_HELPERS.submit(self._help) for _ in range(self.size - 1))
            yield self
        finally:
            for _ in range(self.size):
                self.shifts.put(None)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()

    def together(self, work: Callable[[], object], most: int) -> None:
        """For work that shares itself out among at most so many threads."""
        self.work, shifts = work, [Lock() for _ in range(min(self.size, most) - 1)]
        for shift in shifts:
            self.shifts.put(shift)
        work()
        for shift in shifts:
            shift.acquire()  # A helper that comes later finds it taken.
        del self.work  # It holds a band.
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
        for shift in iter(self.shifts.get, None):
            if shift.acquire(blocking=False):
                try:
                    self.work()
                except Exception as error:
                    self.errors.append(error)
                shift.release()
