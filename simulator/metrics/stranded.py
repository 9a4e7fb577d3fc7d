"""GPUs that stand idle because their node has run out of cores or memory."""

import numpy as np

from simulator.metrics.groups import order_by_group
from simulator.metrics.holdings import Holdings, places_within
from workloads.table import Column

_ROUNDING = 1e-3  # of sums of megabytes


def stranded_gpu_time(held: Holdings, start: float, end: float) -> tuple[Column, Column]:
    """For each group, the idle GPU-seconds on nodes short of cores, and those on nodes short only of memory.

    A node is short when it has less free than any GPU job of the run holds on one node.
    """
    schedule, groups = held.schedule, held.schedule.cluster.groups
    capacity = {
        "gpus": np.array([group.gpus or 0 for group in groups]),
        "cores": np.array([group.slots for group in groups]),
        "memory": np.array([group.memory or np.inf for group in groups]),
    }
    chosen = np.flatnonzero((capacity["gpus"] > 0)[held.group])
    piece = np.repeat(chosen, held.nodes[chosen])
    node = held.first[piece] + places_within(held.nodes[chosen])
    amounts = {name: held.on_each_node(name)[piece] for name in capacity}
    allocations = schedule.allocations
    if allocations is not None and allocations.memory is not None:
        amounts["memory"] = allocations.memory[held.source[piece]]
    has_gpus = amounts["gpus"] > 0
    least = {name: amounts[name][has_gpus].min() if has_gpus.any() else 0 for name in ("cores", "memory")}
    if not schedule.cluster.shared:
        least["cores"] = 1

    # Each node's starts and ends, in order of time. Its running sums return to 0 before the next node's begin.
    times = np.clip(np.concatenate([schedule[edge][held.row[piece]] for edge in ("start", "end")]), start, end)
    order = np.argsort(times)
    order = order[order_by_group(np.tile(node, 2)[order], schedule.cluster.node_count)]
    group = np.tile(held.group[piece], 2)[order]
    used = {name: np.cumsum(np.concatenate([values, -values])[order]) for name, values in amounts.items()}
    free = {name: capacity[name][group] - used[name] for name in capacity}
    idle = np.maximum(free["gpus"], 0) * np.diff(times[order], append=end) * (used["cores"] > 0)
    by_cores = free["cores"] < max(1, least["cores"])
    by_memory = ~by_cores & (free["memory"] < max(least["memory"] - _ROUNDING, _ROUNDING))
    return np.bincount(group, idle * by_cores, len(groups)), np.bincount(group, idle * by_memory, len(groups))
