"""Contention on the links between the groups of a Dragonfly network."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.views import RunView
from simulator.slowdown.contention import Contention, Factor
from workloads import InputError, Workload
from workloads._common.settings import Count
from workloads.table import Column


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
        self._group_of = np.arange(cluster.node_count) // self._group_nodes
        self._group_slots = np.bincount(self._group_of, cluster.per_node("slots"))
        # Only of the runs that span groups: the share of its traffic that leaves each, and the load that this is.
        self._outbound: dict[RunView, Column] = {}
        self._loads: dict[RunView, Column] = {}
        self._changed = False

    def on_start(self, run: RunView) -> None:
        assert run.node_ids is not None
        if run.node_ids.item(0) // self._group_nodes == run.node_ids.item(-1) // self._group_nodes:  # they are sorted
            return
        super().on_start(run)
        cores = np.bincount(self._group_of[run.node_ids], run.node_cores, len(self._group_slots))
        share = cores / cores.sum()
        self._outbound[run] = outbound = share * (1 - share)
        self._loads[run] = outbound * run.cores / self._group_slots
        self._changed = True

    def on_end(self, run: RunView, now: float) -> None:
        if run in self._loads:
            super().on_end(run, now)
            del self._outbound[run], self._loads[run]
            self._changed = True

    def factors(self, now: float) -> Iterable[tuple[RunView, float]]:
        changed, self._changed = self._changed, False
        if not changed or not self._loads:
            return ()
        # A job's own traffic is already in its run time.
        loads = np.array(list(self._loads.values()))
        met = (np.array(list(self._outbound.values())) * (loads.sum(axis=0) - loads)).sum(axis=1)
        return self._apply_sensitivity(zip(self._loads, (1 + (self._worst - 1) * met).tolist(), strict=True), now)
