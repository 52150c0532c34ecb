"""Threads for tasks of a few milliseconds."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


class Crew:
    """The caller is one of its `size` threads. Waking it after each round of tasks would cost a tenth."""

    def __init__(self, size: int) -> None:
        self.size, self.helpers = size, ThreadPoolExecutor(size)

    def map[Task, Result](self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        waiting = deque(enumerate(tasks))
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            while True:
                try:
                    index, task = waiting.popleft()
                except IndexError:
                    return
                results[index] = function(task)

        shifts = [self.helpers.submit(work) for _ in range(min(self.size, len(waiting)) - 1)]
        try:
            work()
        finally:
            waiting.clear()
            for shift in shifts:
                if not shift.cancel():
                    shift.result()
        return results
