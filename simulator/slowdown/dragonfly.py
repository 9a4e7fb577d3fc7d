"""Contention on the links between the groups of a Dragonfly network."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.views import RunView
from simulator.slowdown.contention import Contention, Factor
from simulator.slowdown.exposure import Links
from workloads import InputError, Workload
from workloads._common.settings import Count


class Dragonfly(Contention):
    """A job is slowed as far as its traffic leaves its groups, over links that other jobs' traffic loads.

    A group is `group_nodes` consecutive nodes. Every core talks to all of its job's cores alike, so a job with the
    share x of its cores in a group sends x(1 − x) of its traffic out of that group.
    """

    uses_nodes = True
    section = "dragonfly"

    def __init__(self, group_nodes: Count = 384, factor: Factor = 1.2) -> None:
        self._group_nodes = group_nodes
        self._worst = factor

    def begin(self, cluster: Cluster, jobs: Workload, seed: int) -> None:
        if self._group_nodes >= cluster.node_count:
            raise InputError(
                f"slowdown.group_nodes: all {cluster.node_count:,} nodes lie in one group of {self._group_nodes:,}, "
                "so no job would ever be slowed. Give a smaller size."
            )
        super().begin(cluster, jobs, seed)
        slots = np.bincount(np.arange(cluster.node_count) // self._group_nodes, cluster.per_node("slots"))
        self._links = Links(slots, self._group_nodes)
        self._changed = False

    def on_start(self, run: RunView) -> None:
        nodes, cores = run.node_ids, run.node_cores
        assert nodes is not None
        assert cores is not None
        if nodes.item(0) // self._group_nodes != nodes.item(-1) // self._group_nodes:  # they are sorted
            super().on_start(run)
            self._links.add(self._exposed[run], np.asarray(nodes, np.int64), np.asarray(cores, np.int64))
            self._changed = True

    def on_end(self, run: RunView, now: float) -> None:
        if run in self._exposed:
            self._links.remove(self._exposed[run])
            super().on_end(run, now)
            self._changed = True

    def factors(self, now: float) -> Iterable[tuple[RunView, float]]:
        changed, self._changed = self._changed, False
        return self._links.changes(self._worst, now) if changed else ()
