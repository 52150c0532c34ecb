"""Giving memory back between stages."""

import ctypes
import gc
import platform


def release_free_memory() -> None:
    """A finished stage leaves holes in the heap that the next one's larger buffers cannot use."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
