"""Threads for tasks of a few milliseconds."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


class Crew:
    """The caller is one of its `size` threads. Waking it after each round of tasks would cost a tenth."""

    def __init__(self, size: int) -> None:
        self.size, self.helpers = size, ThreadPoolExecutor(size)

    def together(self, work: Callable[[], object], most: int) -> None:
        """For work that shares itself out, among at most so many. A thread that comes too late is spared."""
        shifts = [self.helpers.submit(work) for _ in range(min(self.size, most) - 1)]
        try:
            work()
        finally:
            for shift in shifts:
                if not shift.cancel():
                    shift.result()

    def map[Task](self, function: Callable[[Task], object], tasks: Iterable[Task]) -> None:
        waiting = deque(tasks)

        def work() -> None:
            try:
                while True:
                    try:
                        task = waiting.popleft()
                    except IndexError:
                        return
                    function(task)
            finally:
                waiting.clear()

        self.together(work, len(waiting))
