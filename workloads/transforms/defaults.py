"""Fills in what jobs did not ask for, as a scheduler's defaults do."""

import numpy as np

from workloads._common.settings import Duration, Memory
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
) -> Workload:
    """Give a limit to the jobs that have none, and likewise memory."""
    if not (limit or memory_per_core or memory_per_node):
        raise InputError("give limit, memory_per_core or memory_per_node, above 0.")
    chosen = selected(workload, where)
    if limit:
        workload = _filled(workload, "limit", chosen, limit, f"no time limit: given {format_duration(limit)}")
    for unit, each, size in (("core", memory_per_core, "cores"), ("node", memory_per_node, "nodes")):
        if each:
            note = f"no memory request: given {each:,.0f} MB per {unit}"
            workload = _filled(workload, "memory", chosen & (workload[size] > 0), each * workload[size], note)
    return workload


def _filled(workload: Workload, column: str, chosen: Column, values: Column | float, note: str) -> Workload:
    missing = chosen & np.isnan(workload[column])
    if not missing.any():
        return workload
    filled = np.where(missing, values, workload[column])
    return workload.with_columns(**{column: filled}).with_note(note, missing.sum())
