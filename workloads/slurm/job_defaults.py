"""What a slurm.conf's partitions do to their jobs, as transforms, so that a config can carry it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from workloads.slurm.conf import Partition, SlurmConf
from workloads.slurm.entries import Entries
from workloads.slurm.machine import Machine, is_exclusive
from workloads.table import Workload, factorize


def job_transforms(conf: SlurmConf, machine: Machine, workload: Workload) -> list[dict[str, Any]]:
    """Return the transforms that apply the partitions' defaults, where they change some job of this workload."""
    by_name = {partition.name: partition for partition in conf.partitions}
    queues, codes = factorize(workload["queue"])
    transforms: list[dict[str, Any]] = []
    for code, queue in enumerate(queues):
        partition = by_name.get(queue.partition(",")[0], conf.default_partition)
        if partition is None:
            continue
        jobs, where = codes == code, {"queue": queue}
        if np.isnan(workload["limit"][jobs]).any():
            transforms += _limits(partition, queue)
        if machine.counts_memory and np.isnan(workload["memory"][jobs]).any():
            memory = _default_memory(partition.settings) or _default_memory(conf.settings)
            transforms += [{"defaults": memory | {"where": where}}] if memory else []
        if machine.shared and is_exclusive(partition):
            transforms.append({"assign": {"column": "exclusive", "value": True, "where": where}})
    return transforms


def _limits(partition: Partition, queue: str) -> Iterator[dict[str, Any]]:
    """A job that ran for longer than DefaultTime cannot have had it, and gets MaxTime."""
    for name in ("defaulttime", "maxtime"):
        entry = partition.settings.find(name)
        if entry and 0 < (limit := entry.duration()) < math.inf:
            where = {"queue": queue} | ({"max_run": limit} if name == "defaulttime" else {})
            yield {"defaults": {"limit": limit, "where": where}}


def _default_memory(settings: Entries) -> dict[str, Any]:
    for name, option in (("defmempercpu", "memory_per_core"), ("defmempernode", "memory_per_node")):
        if settings.text(name).lower() != "unlimited" and (megabytes := settings.count(name)):
            return {option: megabytes}
    return {}
