"""How much of the processor is ours, and whether there is a GPU."""

import ctypes
import os
import sys

process_is_ours = False
"""Set by the command line. A host program's threads are left alone."""


def usable_cores() -> int:
    """Those that this process may run on, which a container or a scheduler can narrow."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def picture_threads() -> int:
    """How many to share one picture among. More gain little, since Python's part runs on one core."""
    return min(usable_cores(), 8)


def one_core_for_each_operation() -> None:
    """For work that keeps every core busy by itself. Call before TensorFlow starts."""
    if process_is_ours:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def for_each_operation() -> int:
    """How many cores one of TensorFlow's operations may use."""
    return int(os.environ.get("TF_NUM_INTRAOP_THREADS") or 0) or usable_cores()


def has_gpu() -> bool:
    """Spares the import of TensorFlow where NVIDIA's driver, which it would load, is missing."""
    try:
        if not sys.modules.get("tensorflow"):
            ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import tensorflow as tf

    return bool(tf.config.get_visible_devices("GPU"))
