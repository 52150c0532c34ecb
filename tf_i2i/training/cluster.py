"""This process's place among the machines of a run, from the standard TF_CONFIG."""

import json
import os
from dataclasses import dataclass

from tf_i2i.config.common import Train
from tf_i2i.errors import UserError


class WorkerLost(Exception):
    """Another machine of the run has stopped answering. TensorFlow can rejoin only from a new process."""


@dataclass(frozen=True)
class Cluster:
    workers: int = 1
    rank: int = 0

    @property
    def is_chief(self) -> bool:
        return self.rank == 0

    def check(self, settings: Train) -> None:
        """Refuses a batch that the devices asked for cannot share equally."""
        parts = self.workers * max(settings.devices, 1)
        if settings.batch_size % parts:
            askers = [f"the {self.workers} workers of TF_CONFIG"] * (self.workers > 1)
            askers += [f"train.devices={settings.devices}"] * (settings.devices > 1)
            raise UserError(
                f"train.batch_size={settings.batch_size} cannot be split over {' with '.join(askers)}: "
                f"make it a multiple of {parts}"
            )


def read_cluster() -> Cluster:
    try:
        settings = json.loads(os.environ.get("TF_CONFIG") or "{}")
        jobs = settings.get("cluster")
        if not jobs:
            return Cluster()
        if others := sorted(jobs.keys() - {"chief", "worker"}):
            raise UserError(f"TF_CONFIG has a '{others[0]}' job; training uses only 'chief' and 'worker'")
        tasks = [(job, index) for job in ("chief", "worker") for index in range(len([] + jobs.get(job, [])))]
        return Cluster(len(tasks), tasks.index((settings["task"]["type"], int(settings["task"]["index"]))))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            "TF_CONFIG must be JSON whose task is one of its cluster, such as "
            '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'
        ) from error
