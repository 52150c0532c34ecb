"""Where a run computes and in which precision, and how its machines agree."""

import functools
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_i2i.config.common import Train
from tf_i2i.errors import UserError
from tf_i2i.methods.base import Batch
from tf_i2i.training.cluster import Cluster, WorkerLost

PRECISIONS = ("float32", "mixed_float16", "mixed_bfloat16")

logger = logging.getLogger("tf_i2i")


def device_count(gpus: int, settings: Train, cluster: Cluster) -> int:
    """How many of this machine's devices to use."""
    if gpus and settings.devices > gpus:
        raise UserError(f"train.devices is {settings.devices}, but this machine has {gpus} GPU(s)")
    if not gpus and cluster.workers > 1 and settings.devices > 1:
        raise UserError("a worker without a GPU has one device: leave train.devices at 0")
    share = settings.batch_size // cluster.workers
    return settings.devices or max(count for count in range(1, max(gpus, 1) + 1) if share % count == 0)


def automatic_precision(capabilities: list[tuple[int, int]]) -> str:
    """By the oldest GPU: tensor cores take float16 from compute capability 7, and bfloat16 from 8."""
    major, _ = min(capabilities, default=(0, 0))
    return "mixed_bfloat16" if major >= 8 else "mixed_float16" if major == 7 else "float32"


class Devices:
    """Make this before any other use of TensorFlow, which fixes its devices when it starts."""

    def __init__(self, settings: Train, cluster: Cluster) -> None:
        self.cluster = cluster
        gpus = tf.config.get_visible_devices("GPU")
        count = self.count = device_count(len(gpus), settings, cluster)
        with suppress(RuntimeError, ValueError):  # A host program has set the devices up already.
            _configure(gpus, count, cluster)
        alone = count * cluster.workers == 1
        self.strategy = (
            tf.distribute.get_strategy() if alone else _strategy("GPU" if gpus else "CPU", count, cluster)
        )
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus[:count]]
        self.precision: str = settings.precision
        if self.precision == "auto":
            chosen = automatic_precision([each.get("compute_capability", (0, 0)) for each in details])
            self.precision = PRECISIONS[int(self.from_chief(PRECISIONS.index(chosen)))]
        name = details[0].get("device_name", "GPU") if gpus else "CPU"
        self.description = f"{count} x {name}" if count > 1 else name
        if cluster.workers > 1:
            self.description += f" on each of {cluster.workers} workers"
        self.description += f" in {self.precision}"
        if count < len(gpus) and not settings.devices:
            whole = len(gpus) * cluster.workers
            self.description += f"; to use all {len(gpus)} GPUs, make train.batch_size a multiple of {whole}"

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is built inside lives on the devices and computes in their precision."""
        with dtype_policy(self.precision), self.strategy.scope():
            yield

    def distribute(self, batch: Batch) -> Any:
        """This machine's part of a batch, shared out among its devices."""
        count = self.count
        if count == 1:
            return batch
        parts = {name: tf.split(tensor, count) for name, tensor in batch.items()}
        return self.strategy.experimental_distribute_values_from_function(
            lambda context: {
                name: part[context.replica_id_in_sync_group % count] for name, part in parts.items()
            }
        )

    def total(self, value: Any) -> np.ndarray:
        """The sum over the machines. All must call this at the same point."""
        value = np.asarray(value)
        if self.cluster.workers == 1:
            return value
        parts = self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(value * (context.replica_id_in_sync_group % self.count == 0))
        )
        return self.strategy.reduce("SUM", parts, axis=None).numpy()

    def from_chief(self, value: Any) -> np.ndarray:
        """The chief's array. The others pass one of the same shape and type."""
        return self.total(value if self.cluster.is_chief else np.zeros_like(value))

    def check_agreement(self, settings: str) -> None:
        """Workers with different settings would drift apart in silence, or wait for each other for ever."""
        own = zlib.crc32(f"{settings} {self.precision}".encode())
        if self.total(int(self.from_chief(own) != own)):
            raise UserError("the workers were started with different settings; give each the same command")


@contextmanager
def watching_workers(cluster: Cluster) -> Iterator[None]:
    """Raises `WorkerLost` in place of the errors with which TensorFlow reports a missing machine."""
    try:
        yield
    except tf.errors.OpError as error:
        if cluster.workers == 1 or isinstance(error, tf.errors.InvalidArgumentError):
            raise
        if "Could not start gRPC server" in error.message:
            raise UserError(
                "cannot listen at this worker's address in TF_CONFIG: is the port in use?"
            ) from error
        # The type of the error depends on where the loss is met, so its origin has to tell.
        if re.search("Coordination|GRPC|Collective ops is aborted", error.message):
            raise WorkerLost("Another worker has stopped answering") from error
        raise


@contextmanager
def dtype_policy(name: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def _configure(gpus: list[Any], count: int, cluster: Cluster) -> None:
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    if gpus and cluster.workers > 1:  # A worker uses every GPU that it sees.
        tf.config.set_visible_devices(gpus[:count], "GPU")
    if not gpus and count > 1:
        parts = [tf.config.LogicalDeviceConfiguration()] * count
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)


@functools.cache  # A second strategy in a process would number its collective operations as the first did.
def _strategy(kind: str, count: int, cluster: Cluster) -> tf.distribute.Strategy:
    if cluster.workers > 1:
        logger.info("Worker %d of %d is waiting for the others", cluster.rank + 1, cluster.workers)
        return tf.distribute.MultiWorkerMirroredStrategy()
    names = [device.name for device in tf.config.list_logical_devices(kind)]
    if len(names) < count:
        raise UserError(f"train.devices is {count}, but TensorFlow has started with {len(names)} {kind}(s)")
    return tf.distribute.MirroredStrategy(names[:count])
