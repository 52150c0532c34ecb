"""Threads for rounds of work that take about a millisecond, of which a future would cost a tenth."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import RLock, Thread
from typing import Self

_SHIFTS: SimpleQueue[tuple[Crew, RLock]] = SimpleQueue()
_HELPERS: list[Thread] = []
"""All crews share them. They are daemons and need no dismissal, which Ctrl-C could cut short."""


class Crew:
    """The caller is one of its `size` threads. The others help while it is `assembled`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.shifts: list[RLock] = []
        self.errors: list[Exception] = []

    @contextmanager
    def assembled(self) -> Iterator[Self]:
        """It ends by waiting, even after Ctrl-C: compiled loops must not outlive what they read."""
        for _ in range(self.size - 1 - sum(helper.is_alive() for helper in _HELPERS)):
            _HELPERS.append(helper := Thread(target=_help, daemon=True))
            helper.start()
        try:
            yield self
        finally:
            self._end_round()

    def together(self, work: Callable[[], object], most: int) -> None:
        """For work that shares itself out among at most so many threads."""
        self.work, self.shifts = work, [RLock() for _ in range(min(self.size, most) - 1)]
        for shift in self.shifts:
            _SHIFTS.put((self, shift))
        work()
        self._end_round()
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

    def _end_round(self) -> None:
        for shift in self.shifts:
            shift.acquire()  # A helper that comes later finds it taken.
        self.work = lambda: None  # The last one holds a band.


def _help() -> None:
    while True:
        crew, shift = _SHIFTS.get()
        if shift.acquire(blocking=False):
            try:
                crew.work()
            except Exception as error:
                crew.errors.append(error)
            shift.release()
