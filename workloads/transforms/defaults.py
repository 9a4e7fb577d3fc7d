"""Fills in what jobs did not ask for, as a scheduler's defaults do."""

import numpy as np

from workloads._common.settings import Count, Duration, Memory
from workloads._common.units import format_duration
from workloads.errors import InputError
from workloads.table import Column, Workload
from workloads.transforms.selection import Selection, selected


def defaults(
    workload: Workload,
    limit: Duration | None = None,
    memory_per_core: Memory | None = None,
    memory_per_node: Memory | None = None,
    where: Selection | None = None,
    memory_per_gpu: Memory | None = None,
    cores_per_gpu: Count | None = None,
) -> Workload:
    """Give a limit to the jobs that have none, and likewise memory, and cores for their GPUs."""
    if not (limit or memory_per_core or memory_per_node or memory_per_gpu or cores_per_gpu):
        raise InputError("give limit, memory_per_core, memory_per_node, memory_per_gpu or cores_per_gpu, above 0.")
    chosen = selected(workload, where)
    if limit:
        workload = _filled(workload, "limit", chosen, limit, f"no time limit: given {format_duration(limit)}")
    if cores_per_gpu or memory_per_gpu:
        # Slurm records these defaults only in an allocation. The request shows the ordinary ones in their place.
        ordinary = (memory_per_core or 0) * workload["cores"] + (memory_per_node or 0) * workload["nodes"]
        by_default = chosen & (workload["gpus"] > 0) & np.isnan(workload["recorded_start"])
        workload = workload.with_columns(
            memory=np.where(by_default & (workload["memory"] == ordinary), np.nan, workload["memory"])
        )
    if cores_per_gpu:
        taken = chosen & leaves_cores_open(workload)
        cores = np.where(taken, cores_per_gpu * workload["gpus"], workload["cores"])
        workload = workload.with_columns(cores=cores).with_note(f"given {cores_per_gpu} cores per GPU", taken.sum())
    per_unit = (("GPU", memory_per_gpu, "gpus"), ("core", memory_per_core, "cores"), ("node", memory_per_node, "nodes"))
    for unit, each, size in per_unit:
        if each:
            note = f"no memory request: given {each:,.0f} MB per {unit}"
            workload = _filled(workload, "memory", chosen & (workload[size] > 0), each * workload[size], note)
    return workload


def leaves_cores_open(workload: Workload) -> Column:
    """Which jobs ask for GPUs and not for cores.

    Slurm records such a request as one core a node. A job that ran on no more than that, or on that core's two
    threads, may have asked for it.
    """
    cores, asked = workload["cores"], workload["requested_cores"]
    least = (asked > 0) & (asked <= workload["nodes"]) & (workload["cores_per_task"] == 0) & ~workload["exclusive"]
    got_default = least & (np.isnan(workload["recorded_start"]) | (cores > 2 * asked))
    open_jobs: Column = (workload["gpus"] > 0) & ((cores == 0) | got_default)
    return open_jobs


def _filled(workload: Workload, column: str, chosen: Column, values: Column | float, note: str) -> Workload:
    missing = chosen & np.isnan(workload[column])
    if not missing.any():
        return workload
    filled = np.where(missing, values, workload[column])
    return workload.with_columns(**{column: filled}).with_note(note, missing.sum())
