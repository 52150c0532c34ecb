"""Giving memory back around the start of a stage."""

import ctypes
import gc
import platform


def release_free_memory() -> None:
    """Compiling, and a finished stage's graph, leave holes in the heap that tensors do not use."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
