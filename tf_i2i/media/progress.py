"""A progress bar on stderr for files and frames."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console() -> Console:
    """Bars on one console nest: a video's frames show under its folder's files."""
    from rich.console import Console

    return Console(stderr=True)


@contextmanager
def progress_bar(unit: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that counts one `unit` as done. Shows only on a terminal, for more than one."""
    if total < 2 or not console().is_terminal:
        yield lambda: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn()
    with Progress(*columns, console=console(), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(unit, total=total)
        yield lambda: bar.advance(task)
