"""What each attempt held in each group of nodes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simulator.core.schedule import Schedule
from workloads.table import Column


@dataclass(frozen=True)
class Holdings:
    """Attempt `row` held `cores` slots on each of `nodes` consecutive nodes from `first`, all of them in `group`."""

    schedule: Schedule
    row: Column
    group: Column
    first: Column
    nodes: Column
    cores: Column
    source: Column
    """The range of the schedule's allocations that it is a part of."""

    @classmethod
    def of(cls, schedule: Schedule) -> Holdings:
        """Those of a simulated schedule."""
        held, groups = schedule.allocations, schedule.cluster.groups
        assert held is not None, "a recorded log does not say where its jobs ran"
        sizes = [group.nodes for group in groups]
        edges, group_of = np.cumsum([0, *sizes]), np.repeat(np.arange(len(groups)), sizes)
        group, source, first, stop = group_of[held.first], np.arange(len(held.row)), held.first, held.stop
        parts = group_of[stop - 1] - group + 1
        if parts.max() > 1:
            source = np.repeat(source, parts)
            group = group[source] + places_within(parts)
            first, stop = np.maximum(first[source], edges[group]), np.minimum(stop[source], edges[group + 1])
        row = held.row[source]
        cores = np.array([one.slots for one in groups])[group] if held.cores is None else held.cores[source]
        if "extra" in schedule.columns:
            cores = np.where(schedule["extra"][row], 0, cores)
        return cls(schedule, row, group, first, stop - first, cores, source)

    def on_each_node(self, resource: str) -> Column:
        """The "cores", "memory" or "gpus" that the job asked for, shared out as the planner does."""
        if resource == "cores":
            return self.cores
        schedule, held = self.schedule, self.schedule.allocations
        even: Column = (np.nan_to_num(schedule[resource]) / schedule["nodes"])[self.row]
        if resource == "gpus" or held is None or held.memory is None:
            return even
        # A job that takes a whole node holds all its memory, but uses only what it asked for, where that is known.
        placed = held.memory[self.source]
        asked, taken = schedule["memory"], np.bincount(self.row, placed * self.nodes, len(schedule))
        used = np.divide(asked, taken, out=np.ones(len(asked)), where=(asked > 0) & (taken > asked))
        return np.asarray(np.where(taken[self.row] > 0, placed * used[self.row], even))


def places_within(counts: Column) -> Column:
    """0, 1, … up to each count in turn: [0, 1, 0, 1, 2] for [2, 3]."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))
