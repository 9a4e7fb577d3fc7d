"""The planner of a machine whose nodes are alike, for a run that must know which of them each job has."""

from array import array
from collections.abc import Sequence

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.cluster.machine import Cluster
from simulator.core.errors import RefusalError
from simulator.core.views import JobView, RunView
from simulator.planning.counting import CountPlanner
from simulator.planning.nodes.placement import checked_nodes
from workloads.table import Column


class NumberingPlanner(CountPlanner):
    """Plans by counting, which is exact here and far cheaper than booking nodes, and picks the nodes at each start."""

    def __init__(self, cluster: Cluster, capacity: int) -> None:
        super().__init__(cluster.slot_count, capacity)
        self._idle = np.ones(cluster.node_count, dtype=bool)
        self._slots = cluster.per_node("slots")
        self._free_slots = self._slots.copy()
        self._slots.flags.writeable = False
        self._edges = array("i")  # first and stop, range after range
        self._range_counts: list[int] = []

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        ids = self._lowest_idle(job.nodes) if nodes is None else self._first_idle(nodes, job.nodes)
        if len(ids) < job.nodes:
            raise RefusalError(f"it needs {job.nodes} nodes, and {len(ids)} of those that it may use are free")
        end = super().take(job, row, limit, None, nice, extra).limit_end
        self._idle[ids] = False
        self._free_slots[ids] = 0
        self._record(ids)
        ids.flags.writeable = False
        return RunView(job, row, self.now, end, job.nodes, job.cores, nice, False, ids, self._slots[: job.nodes])

    def give_back(self, run: RunView) -> None:
        super().give_back(run)
        self._idle[run.node_ids] = True
        self._free_slots[run.node_ids] = self._slots[0]

    def free_on_nodes(self, resource: str = "slots") -> Column:
        return self._free_slots.copy() if resource == "slots" else super().free_on_nodes(resource)

    def allocations(self) -> Allocations:
        edges = np.array(self._edges)
        rows = np.repeat(np.arange(len(self._range_counts), dtype=np.int32), self._range_counts)
        return Allocations(rows, edges[0::2], edges[1::2])

    def _lowest_idle(self, count: int) -> Column:
        """Sorted. Those that are awake go first."""
        idle = self._idle.nonzero()[0]
        if self.sleeps_at is None:
            return idle[:count]
        return np.sort(idle[np.argsort(self.sleeps_at[idle] <= self.now, kind="stable")[:count]])

    def _first_idle(self, nodes: Sequence[int], count: int) -> Column:
        """Sorted. A list of all nodes is long, and its front usually serves, so the rest is seldom looked at."""
        if isinstance(nodes, np.ndarray) and len(nodes) > count:
            front = checked_nodes(nodes[:count], len(self._idle))
            if self._idle[front].all():
                return np.sort(front)
        order = checked_nodes(nodes, len(self._idle))
        return np.sort(order[self._idle[order]][:count])

    def _record(self, ids: Column) -> None:
        first, last = ids.item(0), ids.item(-1)
        edges = [first, last + 1]
        if last - first >= len(ids):
            gaps = (ids[1:] - ids[:-1] > 1).nonzero()[0]
            edges = sorted(edges + (ids[gaps] + 1).tolist() + ids[gaps + 1].tolist())
        self._edges.extend(edges)
        self._range_counts.append(len(edges) // 2)
