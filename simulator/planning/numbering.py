"""The planner of a machine whose nodes are alike, for a run that must know which of them each job has."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.cluster.machine import Cluster
from simulator.core.errors import RefusalError
from simulator.core.views import JobView, RunView
from simulator.planning.counting import CountPlanner
from simulator.planning.idle_nodes import IdleNodes
from simulator.planning.nodes.placement import checked_nodes
from workloads.table import Column


class NumberingPlanner(CountPlanner):
    """Plans by counting, which is exact here and far cheaper than booking nodes, and picks the nodes at each start."""

    def __init__(self, cluster: Cluster, capacity: int) -> None:
        super().__init__(cluster.slot_count, capacity)
        self._slots = cluster.per_node("slots")
        self._slots.flags.writeable = False
        self._idle = IdleNodes(cluster.node_count, int(self._slots[0]))

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        ids = self._take_nodes(nodes, job.nodes)
        try:
            end = super().take(job, row, limit, None, nice, extra).limit_end
        except RefusalError:
            self._idle.take_back(ids)
            raise
        ids.flags.writeable = False
        return RunView(job, row, self.now, end, job.nodes, job.cores, nice, False, ids, self._slots[: job.nodes])

    def give_back(self, run: RunView) -> None:
        super().give_back(run)
        assert run.node_ids is not None
        self._idle.give_back(run.node_ids)

    def free_on_nodes(self, resource: str = "slots") -> Column:
        return self._idle.free.copy() if resource == "slots" else super().free_on_nodes(resource)

    def allocations(self) -> Allocations:
        edges = np.array(self._idle.edges)
        rows = np.repeat(np.arange(len(self._idle.range_counts), dtype=np.int32), self._idle.range_counts)
        return Allocations(rows, edges[0::2], edges[1::2])

    def _lowest_idle(self, count: int) -> Column:
        """Sorted. Those that are awake go first."""
        idle = (self._idle.free > 0).nonzero()[0]
        if self.sleeps_at is None:
            return idle[:count]
        return np.sort(idle[np.argsort(self.sleeps_at[idle] <= self.now, kind="stable")[:count]])

    def _take_nodes(self, nodes: Sequence[int] | None, count: int) -> Column:
        """A list of all nodes is long, and its front usually serves, so the rest is seldom looked at."""
        is_plain = isinstance(nodes, np.ndarray) and nodes.dtype == np.int64 and nodes.ndim == 1 and len(nodes) >= count
        if is_plain and (ids := self._idle.take(cast(Column, nodes)[:count])) is not None:
            return ids
        if nodes is None:
            chosen = self._lowest_idle(count)
        else:
            order = checked_nodes(nodes, len(self._slots))
            chosen = order[self._idle.free[order] > 0][:count]
        if len(chosen) < count:
            raise RefusalError(f"it needs {count} nodes, and {len(chosen)} of those that it may use are free")
        return cast(Column, self._idle.take(chosen))
