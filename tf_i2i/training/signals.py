"""Holding Ctrl-C and SIGTERM back until the run is saved."""

import signal
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

# A launcher may pass on a Ctrl-C that the terminal has already sent.
ECHO_SECONDS = 1.0


@contextmanager
def held_signals() -> Iterator[Collection[int]]:
    """Yields the signals received so far. A second Ctrl-C interrupts at once.

    Only the main thread can take signals, so in another none arrive.
    """
    received: dict[int, float] = {}

    def note(number: int, _: Any) -> None:
        first = received.setdefault(number, time.monotonic())
        if number == signal.SIGINT and time.monotonic() - first > ECHO_SECONDS:
            raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
