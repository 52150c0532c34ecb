"""Times work in fresh processes. Run as a module, this is such a process."""

import importlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
# Quick work is repeated for at least this long, since one call says little about it.
SHORTEST_SECONDS = 2.0


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The median of the repeats, or the only run of a command."""
    startup: float | None
    """How much longer the first result took, from the launch: imports, loading and compilation."""
    peak_bytes: int

    def overtakes(self, other: "Timing") -> float:
        """The number of repeats from which this stays ahead of `other`; infinite if there is none."""
        handicap, gain = (self.startup or 0) - (other.startup or 0), other.seconds - self.seconds
        return max(1, math.ceil(handicap / gain)) if gain > 0 else math.inf


class Failed(Exception):
    pass


def time_call(
    function: str, arguments: Mapping[str, Any], repeats: int, environment: dict[str, str]
) -> Timing:
    """`function`, a dotted name, takes the arguments and returns the work to repeat."""
    launched = time.time()
    output, peak = launch(
        ["-m", __name__, function, json.dumps(arguments, default=str), str(repeats)], environment
    )
    first_done, later = json.loads(output.splitlines()[-1])
    return _timing(first_done - launched, later, peak)


def time_command(arguments: Callable[[], Sequence[str]], repeats: int, environment: dict[str, str]) -> Timing:
    """Runs `python *arguments()`, and again for each repeat, which finds what the first run cached."""
    durations, peaks = [], []
    for _ in range(1 + repeats):
        launched = time.time()
        peaks.append(launch(arguments(), environment)[1])
        durations.append(time.time() - launched)
    return _timing(durations[0], durations[1:], max(peaks))


def launch(arguments: Sequence[str], environment: dict[str, str]) -> tuple[str, int]:
    """The stdout and the peak resident bytes of `python *arguments`."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=output, stderr=errors, cwd=ROOT, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise Failed(f"{' '.join(arguments)} ended with {process.returncode}:\n{errors.read()[-2000:]}")
        return output.read(), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _timing(first: float, later: list[float], peak: int) -> Timing:
    if not later:
        return Timing(first, None, peak)
    steady = statistics.median(later)
    return Timing(steady, max(first - steady, 0), peak)


def _repeat(function: str, arguments: str, repeats: int) -> None:
    module, _, name = function.rpartition(".")
    work = getattr(importlib.import_module(module), name)(**json.loads(arguments))
    work()
    first_done, later = time.time(), []
    while len(later) < repeats or (repeats > 1 and sum(later) < SHORTEST_SECONDS):
        start = time.perf_counter()
        work()
        later.append(time.perf_counter() - start)
    print(json.dumps([first_done, later]))


if __name__ == "__main__":
    _repeat(sys.argv[1], sys.argv[2], int(sys.argv[3]))
