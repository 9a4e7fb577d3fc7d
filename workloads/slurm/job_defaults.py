"""What a slurm.conf's partitions give to their jobs, as transforms, so that a config can carry it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from workloads.slurm.conf import Partition, SlurmConf
from workloads.slurm.entries import Entries
from workloads.slurm.machine import Machine, is_exclusive
from workloads.table import Workload, factorize
from workloads.transforms.defaults import leaves_cores_open

DEFAULTS = {"defaulttime": "limit", "defcpupergpu": "cores_per_gpu", "defmempergpu": "memory_per_gpu"}
DEFAULTS |= {"defmempercpu": "memory_per_core", "defmempernode": "memory_per_node"}
"""The settings that act only on jobs whose limit, cores or memory the log lacks, with their options of `defaults`."""


def job_transforms(conf: SlurmConf, machine: Machine, workload: Workload) -> list[dict[str, Any]]:
    """Return the transforms that apply the partitions' defaults, where they change some job of this workload."""
    by_name = {partition.name: partition for partition in conf.partitions}
    queues, codes = factorize(workload["queue"])
    no_limit, no_memory = np.isnan(workload["limit"]), np.isnan(workload["memory"])
    no_cores = leaves_cores_open(workload)
    no_gpu_memory = (workload["gpus"] > 0) & (no_memory | np.isnan(workload["recorded_start"]))
    transforms: list[dict[str, Any]] = []
    for code, queue in enumerate(queues):
        partition = by_name.get(queue.partition(",")[0], conf.default_partition)
        levels = [partition.settings, conf.settings] if partition else [conf.settings]
        jobs, where = codes == code, {"queue": queue}
        defaults: dict[str, int] = {}
        if partition and no_limit[jobs].any():
            transforms += _limits(partition, queue)
        if no_cores[jobs].any():
            defaults |= _first_set(levels, "defcpupergpu")
        if machine.counts_memory and no_gpu_memory[jobs].any():
            defaults |= _first_set(levels, "defmempergpu")
        if machine.counts_memory and (defaults or no_memory[jobs].any()):
            defaults |= _first_set(levels, "defmempercpu", "defmempernode")
        if defaults:
            transforms.append({"defaults": defaults | {"where": where}})
        if partition and machine.shared and is_exclusive(partition):
            transforms.append({"assign": {"column": "exclusive", "value": True, "where": where}})
    return transforms


def applied_defaults(transforms: list[dict[str, Any]]) -> set[str]:
    """Return the settings behind these transforms."""
    return {name for name, option in DEFAULTS.items() if any(option in one.get("defaults", ()) for one in transforms)}


def _limits(partition: Partition, queue: str) -> Iterator[dict[str, Any]]:
    """A job that ran for longer than DefaultTime cannot have had it, and gets MaxTime."""
    for name in ("defaulttime", "maxtime"):
        entry = partition.settings.find(name)
        if entry and 0 < (limit := entry.duration()) < math.inf:
            where = {"queue": queue} | ({"max_run": limit} if name == "defaulttime" else {})
            yield {"defaults": {"limit": limit, "where": where}}


def _first_set(levels: list[Entries], *names: str) -> dict[str, int]:
    for settings in levels:
        for name in names:
            if (entry := settings.limit(name)) and entry.count():
                return {DEFAULTS[name]: entry.count()}
    return {}
