"""Which hosts each job ran on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simulator.analyses.twin.record import Lanes
from simulator.cluster.machine import Cluster
from workloads import Workload
from workloads._common.hostlist import expand_hostlist, name_order
from workloads.table import Column, factorize

MAX_PLACEMENTS = 20_000_000
_LEAST_COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Placements:
    """A row for each host of each job that ran for some time. `host` indexes `names`, and `job` the workload."""

    names: list[str]
    job: Column
    host: Column
    start: Column
    end: Column

    @classmethod
    def of(cls, jobs: Workload) -> Placements | None:
        """None unless the log names the hosts of nearly all its work, in at most `MAX_PLACEMENTS` rows."""
        ran = (jobs["recorded_start"] >= 0) & (jobs["run"] > 0)
        named = np.flatnonzero((jobs["recorded_start"] >= 0) & (jobs["recorded_hosts"] != ""))
        if not ran[named].any() or ran[named].sum() < _LEAST_COVERAGE * ran.sum() or too_many_placements(jobs):
            return None
        texts, codes = factorize(jobs["recorded_hosts"][named])
        listed = [list(dict.fromkeys(expand_hostlist(text))) for text in texts]
        names = sorted({host for hosts in listed for host in hosts}, key=name_order)
        number = {name: index for index, name in enumerate(names)}
        numbered = [np.array([number[host] for host in hosts], dtype=np.int64) for hosts in listed]
        job = np.repeat(named, np.array([len(hosts) for hosts in listed])[codes])
        start = jobs["recorded_start"][job]
        return cls(names, job, np.concatenate([numbered[code] for code in codes]), start, start + jobs["run"][job])

    @cached_property
    def width(self) -> Column:
        """For each row, how many hosts its job had."""
        return np.asarray(np.bincount(self.job)[self.job])

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.host, self.start, self.end)

    @cached_property
    def busy(self) -> tuple[Column, Column, Column]:
        """The host, start and end of each spell in which a host ran some job, by host and then time."""
        order = np.lexsort((self.start, self.host))
        start, end = (self.lanes.place(order, times[order]) for times in (self.start, self.end))
        firsts = np.flatnonzero(start > np.append(-1, np.maximum.accumulate(end)[:-1]))
        return self.host[order][firsts], self.start[order][firsts], np.maximum.reduceat(self.end[order], firsts)

    def groups_in(self, cluster: Cluster) -> Column | None:
        """The group of each host; None unless the cluster names them all."""
        group_of = {host: index for index, group in enumerate(cluster.groups) for host in expand_hostlist(group.hosts)}
        return np.array([group_of[name] for name in self.names]) if group_of.keys() >= set(self.names) else None


def too_many_placements(jobs: Workload) -> bool:
    """Whether the log's host lists are too long to be read host by host."""
    return "recorded_hosts" in jobs.columns and int(jobs["nodes"].sum()) > MAX_PLACEMENTS
