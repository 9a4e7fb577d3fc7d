"""When the recorded machine had room for a job."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from simulator.analyses.twin.hosts import Placements
from simulator.analyses.twin.record import Record
from workloads._common.units import DAY
from workloads._common.usage import Usage
from workloads.table import Column, factorize

_MAX_CELLS = 2_000_000
_SIZE_STEPS_PER_DOUBLING = 4


class Room:
    """`free[pool[job], cell]` is the fewest slots that were free, during a cell of time, where the job may run.

    With `whole_hosts`, only hosts that ran nothing count: on shared nodes, free cores may lack memory or lie apart.
    """

    def __init__(self, record: Record, placements: Placements | None = None, whole_hosts: bool = False) -> None:
        self._record = record
        cluster = record.cluster
        self.origin = record.first - record.patience
        length = record.last + DAY * record.pace - self.origin
        self.cell = max(record.patience / 2, length / _MAX_CELLS)
        self.edges = self.origin + self.cell * np.arange(length // self.cell + 2)
        queues, codes = factorize(record.jobs["queue"])
        self._pools, pool_of_queue = np.unique(list(map(cluster.groups_of_queue, queues)), axis=0, return_inverse=True)
        self.pool = pool_of_queue.ravel()[codes]
        self._node_slots = np.array([group.slots for group in cluster.groups])
        slots = self._pools @ (self._node_slots * [group.nodes for group in cluster.groups])
        group_of = placements.groups_in(cluster) if placements else None
        if placements is None or group_of is None:
            overlap = (self._pools @ self._pools.T)[:, self.pool]
            used = [Usage.of(record.start, record.end, record.cores * in_pool) for in_pool in overlap]
        elif whole_hosts:
            host, start, end = placements.busy
            used = [Usage.of(start, end, (self._node_slots * pool)[group_of[host]]) for pool in self._pools]
        else:
            share, group = record.cores[placements.job] / placements.width, group_of[placements.host]
            used = [Usage.of(placements.start, placements.end, share * pool[group]) for pool in self._pools]
        self.free = slots[:, None] - np.array([self.peaks(usage) for usage in used]).round(6)

    def cells(self, times: Column | float) -> Column:
        """The cell of each time, or the nearest."""
        return np.asarray(np.clip((times - self.origin) // self.cell, 0, len(self.edges) - 2), dtype=np.int64)

    def peaks(self, usage: Usage) -> Column:
        """The highest level in each cell."""
        peaks = usage.at(self.edges[:-1]).astype(float)
        inside = (usage.times >= self.origin) & (usage.times < self.edges[-1])
        np.maximum.at(peaks, self.cells(usage.times[inside]), usage.levels[inside])
        return peaks

    def take_away(self, start: float, end: float, slots: float = np.inf, groups: Iterable[int] | None = None) -> None:
        """These slots, of these groups or any, were not to be had then."""
        if end > self.origin:
            pools = slice(None) if groups is None else self._pools[:, list(groups)].any(axis=1)
            self.free[pools, int(self.cells(start)) : int(self.cells(end - 1e-3)) + 1] -= slots

    def just_before(self, times: Column) -> Column:
        """Whether each job had room throughout the two cells before that of its time."""
        cell = self.cells(times)
        free = np.minimum(*(self.free[self.pool, np.maximum(cell - back, 0)] for back in (1, 2)))
        return np.asarray(free >= self._record.cores)

    def waited_between(self, jobs: Column, above: Column | float = 0.0) -> Column:
        """For each cell, whether one of these jobs waited throughout, with room, and needed more than `above` slots."""
        record, found = self._record, np.zeros(self.free.shape[1], dtype=bool)
        first, stop = self.cells(record.ready) + 1, self.cells(record.start)
        rows = np.flatnonzero(jobs & (first < stop))
        steps = (
            np.ceil(np.log2(record.cores[rows]) * _SIZE_STEPS_PER_DOUBLING - 1e-9) * len(self.free) + self.pool[rows]
        )
        for step in np.unique(steps):
            alike = rows[steps == step]
            changes = np.bincount(first[alike], minlength=len(found)) - np.bincount(stop[alike], minlength=len(found))
            size = np.median(record.cores[alike])
            found |= (changes.cumsum() > 0) & (size <= self.free[self.pool[alike[0]]]) & (size > above)
        return found
