"""Times work in fresh processes that take turns, so that all meet the same moods of a shared machine.

Run as a module, this is such a process.
"""

import importlib
import json
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parents[2]
CALL_TURN_SECONDS, COMMAND_TURN_SECONDS = 0.5, 5.0

Call = tuple[str, Mapping[str, Any]]
"""The dotted name of a function that returns the work to repeat, and its arguments."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The median of the repeats, or the only run of a command."""
    startup: float | None
    """How much longer the first result took, from the launch: imports, loading and compilation."""
    peak_bytes: int

    def overtakes(self, other: Timing) -> float:
        """The number of repeats from which this stays ahead of `other`; infinite if there is none."""
        handicap, gain = (self.startup or 0) - (other.startup or 0), other.seconds - self.seconds
        return max(1, math.ceil(handicap / gain)) if gain > 0 else math.inf


class Failed(Exception):
    pass


def time_calls(calls: Sequence[Call], repeats: int, environment: dict[str, str]) -> list[Timing]:
    """A turn is one call, or as many as fill `CALL_TURN_SECONDS`."""
    with ExitStack() as stack:
        processes, firsts = [], []
        for function, arguments in calls:
            launched = time.perf_counter()
            command = ["-m", __name__, function, json.dumps(arguments, default=str)]
            processes.append(stack.enter_context(closing(_Process(command, environment))))
            processes[-1].answer()
            firsts.append(time.perf_counter() - launched)
        turns = [[process.answer(ask=True) for process in processes] for _ in range(repeats)]
        return [
            _timing(first, [seconds for turn in turns for seconds in turn[index]], process.finish())
            for index, (process, first) in enumerate(zip(processes, firsts, strict=True))
        ]


def time_commands(
    commands: Sequence[Callable[[], Sequence[str]]], repeats: int, environment: dict[str, str]
) -> list[Timing]:
    """Runs each `python *command()`, and again for each repeat, which finds what the first run cached."""
    runs = [_in_turns([command() for command in commands], environment) for _ in range(1 + repeats)]
    return [
        _timing(first.seconds, [run.seconds for run in later], max(run.peak_bytes for run in (first, *later)))
        for first, *later in zip(*runs, strict=True)
    ]


def _in_turns(commands: Sequence[Sequence[str]], environment: dict[str, str]) -> list[Timing]:
    """One command runs at a time, and the others are suspended."""
    processes: dict[int, _Process] = {}
    seconds, peaks = [0.0] * len(commands), {}
    with ExitStack() as stack:
        while waiting := [index for index in range(len(commands)) if index not in peaks]:
            for index in waiting:
                start = time.perf_counter()
                if index not in processes:
                    process = _Process(commands[index], environment, answers=False)
                    processes[index] = stack.enter_context(closing(process))
                if processes[index].run_for(COMMAND_TURN_SECONDS):
                    peaks[index] = processes[index].finish()
                seconds[index] += time.perf_counter() - start
    return [Timing(spent, None, peaks[index]) for index, spent in enumerate(seconds)]


class _Process:
    def __init__(self, arguments: Sequence[str], environment: dict[str, str], answers: bool = True) -> None:
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.child = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if answers else subprocess.DEVNULL,
            stderr=self.errors,
            cwd=ROOT,
            env=environment,
            text=True,
        )

    def answer(self, ask: bool = False) -> list[float]:
        if ask:
            print(file=self.child.stdin, flush=True)
        if not (line := self.child.stdout.readline()):
            self.finish()
        return json.loads(line)

    def run_for(self, seconds: float) -> bool:
        """Whether it has ended. If not, it is suspended until the next call."""
        deadline, watched = time.monotonic() + seconds, psutil.Process(self.child.pid)
        os.kill(self.child.pid, signal.SIGCONT)
        # Waiting in the usual way would discard its peak memory.
        while watched.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                os.kill(self.child.pid, signal.SIGSTOP)
                return False
            time.sleep(0.01)
        return True

    def finish(self) -> int:
        """Its peak resident bytes."""
        self.child.stdin.close()
        _, status, usage = os.wait4(self.child.pid, 0)
        code = self.child.returncode = os.waitstatus_to_exitcode(status)
        if code:
            self.errors.seek(0)
            raise Failed(f"{' '.join(self.child.args[1:])} ended with {code}:\n{self.errors.read()[-2000:]}")
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def close(self) -> None:
        with self.child, self.errors:
            self.child.kill()


def _timing(first: float, later: list[float], peak: int) -> Timing:
    if not later:
        return Timing(first, None, peak)
    steady = statistics.median(later)
    return Timing(steady, max(first - steady, 0), peak)


def _turn(work: Callable[[], Any]) -> list[float]:
    durations: list[float] = []
    while sum(durations) < CALL_TURN_SECONDS:
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return durations


def _serve(function: str, arguments: str) -> None:
    module, _, name = function.rpartition(".")
    answers = sys.stdout
    with redirect_stdout(sys.stderr):
        work = getattr(importlib.import_module(module), name)(**json.loads(arguments))
        work()
        print([], file=answers, flush=True)
        for _ in sys.stdin:
            print(_turn(work), file=answers, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
