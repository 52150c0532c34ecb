"""How much of the processor is ours."""

import os


def usable_cores() -> int:
    """Those that this process may run on, which a container or a scheduler can narrow."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def picture_threads() -> int:
    """How many to share one picture among. More gain little, since Python's part runs on one core."""
    return min(usable_cores(), 8)
