"""Settings for a process that is ours alone. Importing the library changes none of them."""

import ctypes
import os
import platform
from typing import TYPE_CHECKING

from tf_i2i import cores

if TYPE_CHECKING:
    from tf_i2i.config import TrainingConfig

M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = 1, -1, -4, -8


def prepare_process() -> None:
    """Call before TensorFlow is imported."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    cores.process_is_ours = True
    if platform.libc_ver()[0] == "glibc":
        # glibc returns each large buffer to the kernel, and every step then faults it back in.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, -1)
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MXFAST, 0)  # Small freed blocks would otherwise keep the large ones around them apart.


def prepare_training(config: TrainingConfig) -> None:
    """Call before TensorFlow starts."""
    # In one heap with the compiler's small, lasting blocks, a step's tensors leave gaps of a gigabyte.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(2**30))  # Their own pool would stop at 64 GB.
    # A core for each direction is up to a quarter faster than sharing out every operation.
    if cores.usable_cores() == len(config.directions) == 2:
        cores.one_core_for_each_operation()
