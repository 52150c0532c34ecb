import subprocess
import sys
import threading
import time

import pytest

from tf_i2i.inference.crew import Crew


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 200])
def test_each_task_is_done_once(size, count):
    done = []
    with Crew(size).assembled() as crew:
        crew.map(done.append, range(count))
    assert sorted(done) == list(range(count))


def test_the_caller_works_beside_its_helpers():
    meeting, workers = threading.Barrier(3, timeout=30), []
    with Crew(3).assembled() as crew:
        crew.map(lambda _: (meeting.wait(), workers.append(threading.get_ident())), range(3))
    assert len(set(workers)) == 3 and threading.get_ident() in workers


@pytest.mark.parametrize("in_caller", [False, True])
def test_an_error_in_any_thread_reaches_the_caller(in_caller):
    meeting, caller = threading.Barrier(2, timeout=30), threading.get_ident()

    def task(_):
        meeting.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise MemoryError

    with pytest.raises(MemoryError), Crew(2).assembled() as crew:
        crew.map(task, range(2))


def test_an_interrupt_waits_for_the_helpers():
    meeting, caller, finished = threading.Barrier(2, timeout=30), threading.get_ident(), []

    def task(_):
        meeting.wait()
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        time.sleep(0.05)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt), Crew(2).assembled() as crew:
        crew.map(task, range(2))
    assert finished


def test_a_crew_that_is_never_dismissed_lets_the_process_end():
    script = "from tf_i2i.inference.crew import Crew; (held := Crew(2).assembled()).__enter__()"
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0
