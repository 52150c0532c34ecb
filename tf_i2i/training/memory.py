"""Giving memory back around the start of a stage."""

import ctypes
import gc
import platform

import tensorflow as tf
from tensorflow.python.framework.ops import _gradient_registry


def unpin_current_graph() -> None:
    """Lets the graph being traced be freed after use. It can then no longer be differentiated.

    `tf.custom_gradient` files each call, and with it the whole graph, in a global registry that has no
    public way out. That would be 70 MB for each stage.
    """
    for operation in tf.compat.v1.get_default_graph().get_operations():
        if operation.type == "IdentityN":
            _gradient_registry._registry.pop(operation.node_def.attr["_gradient_op_type"].s.decode(), None)


def release_free_memory() -> None:
    """Compiling, and a finished stage's graph, leave holes in the heap that tensors do not use."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
