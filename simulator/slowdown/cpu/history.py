"""Each node's CPU demand over time, and the idle spells in it."""

from __future__ import annotations

from array import array
from dataclasses import dataclass

import numpy as np

from workloads._common.settings import Count, Duration, Settings
from workloads._common.units import HOUR
from workloads._common.usage import Usage
from workloads.table import Column

SYSTEM_CORES = 1


class Survey(Settings, frozen=True):
    """The job for which idle spells are sought."""

    cores: Count = 8
    length: Duration = 8 * HOUR


@dataclass(frozen=True, eq=False)
class LoadHistory:
    """Spells in which a node had jobs and its demand stayed the same, sorted by node and time. Amounts are cores."""

    node: Column
    start: Column
    end: Column
    cores: Column
    demand: Column
    opportunistic: Column
    """What the opportunistic jobs got."""

    @classmethod
    def of(cls, changes: array[float], node_cores: Column) -> LoadHistory:
        """Read changes of five values: time, node, jobs, demand, opportunistic. A node's last leaves it empty."""
        table = np.asarray(changes).reshape(-1, 5)
        time, node, jobs, demand, opportunistic = table[np.argsort(table[:, 1], kind="stable")].T
        rows = np.flatnonzero((jobs[:-1] > 0) & (time[1:] > time[:-1]))
        nodes = node[rows].astype(np.int64)
        return cls(nodes, time[rows], time[rows + 1], node_cores[nodes], demand[rows], opportunistic[rows])

    @property
    def used(self) -> Column:
        return np.asarray(np.minimum(self.demand, self.cores))

    @property
    def overloaded(self) -> Column:
        return self.demand > self.cores

    @property
    def duration(self) -> Column:
        return np.asarray(self.end - self.start)

    def where(self, rows: Column) -> LoadHistory:
        """Return the chosen spells."""
        return LoadHistory(*(values[rows] for values in vars(self).values()))

    def within(self, start: float, end: float) -> LoadHistory:
        """Return the spells, cut to a span of time."""
        clipped = {"start": np.maximum(self.start, start), "end": np.minimum(self.end, end)}
        return LoadHistory(**vars(self) | clipped).where(clipped["end"] > clipped["start"])

    def means(self, amounts: Column, edges: Column) -> Column:
        """Return, between each two edges, the mean over time of the spells' amounts, summed over nodes."""
        if not len(self.start):
            return np.zeros(len(edges) - 1)
        areas = Usage.of(self.start, self.end, 1.0 * amounts).area_until(edges)
        return np.asarray(np.maximum(0.0, np.diff(areas) / np.diff(edges)))

    def idle_spells(self, survey: Survey) -> Column:
        """Return the lengths of the spells in which a busy node had room for the survey's job; two count twice."""
        room = (self.cores - self.demand - SYSTEM_CORES + 1e-6) // survey.cores
        found = [np.zeros(0)]
        for jobs in range(1, int(room.max(initial=0)) + 1):
            roomy = self.where(room >= jobs)
            joined = (roomy.node[1:] == roomy.node[:-1]) & (roomy.start[1:] == roomy.end[:-1])
            lengths = roomy.end[np.append(~joined, True)] - roomy.start[np.append(True, ~joined)]
            found.append(lengths[lengths >= survey.length])
            if not len(found[-1]):
                break
        return np.concatenate(found)
