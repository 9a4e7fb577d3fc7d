"""Nodes that shut down when they have been idle for long, and boot when a job is given them."""

from array import array
from math import inf
from typing import NamedTuple

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.views import RunView
from workloads.table import Column


class Sleeps(NamedTuple):
    """So many `nodes` of a `group` began to shut down at `down`, and to boot at `up`, which may be infinite."""

    group: Column
    nodes: Column
    down: Column
    up: Column


def nodes_sleep(cluster: Cluster) -> bool:
    """Whether any node of the cluster ever sleeps."""
    return any(power.sleep_after < inf for power in cluster.node_powers())


class Sleep:
    """The power state of each node. It follows from when the node fell idle, so it needs no events of its own.

    All nodes are awake and idle at `start`. A node that is shutting down finishes that before it boots.
    """

    def __init__(self, cluster: Cluster, start: float) -> None:
        powers = cluster.node_powers()
        self._group = np.repeat(np.arange(len(powers)), [group.nodes for group in cluster.groups])
        self._after = np.array([power.sleep_after for power in powers])[self._group]
        self._shutdown_time = np.array([power.shutdown_time for power in powers])[self._group]
        self._boot_time = np.array([power.boot_time for power in powers])[self._group]
        self._holders = np.zeros(cluster.node_count, dtype=np.int64)
        self._ready = np.full(cluster.node_count, -inf)
        self._down = start + self._after
        self.sleeps_at: Column = np.nextafter(self._down, inf)
        """The first time at which each node is not awake; infinite while a job holds it."""
        self.delays_jobs = bool(((self._shutdown_time + self._boot_time > 0) & (self._after < inf)).any())
        self._sleeps = array("d")
        self._delays: dict[int, float] = {}

    def wake(self, run: RunView, now: float) -> None:
        """Give an attempt its nodes, and boot those that are not awake."""
        nodes = run.node_ids
        assert nodes is not None
        cold = nodes[self.sleeps_at[nodes] <= now]
        if len(cold):
            up = np.maximum(now, self._down[cold] + self._shutdown_time[cold])
            self._ready[cold] = up + self._boot_time[cold]
            self._sleeps.frombytes(self._table(cold, up).tobytes())
        self.sleeps_at[nodes] = inf
        self._holders[nodes] += 1

    def delay(self, run: RunView, now: float) -> float:
        """How long an attempt must wait until all its nodes are up."""
        delay = max(0.0, float(self._ready[run.node_ids].max()) - now)
        if delay:
            self._delays[run.row] = delay
        return delay

    def release(self, run: RunView, now: float) -> None:
        """An attempt has given up its nodes."""
        nodes = run.node_ids
        assert nodes is not None
        self._holders[nodes] -= 1
        idle = nodes[self._holders[nodes] == 0]
        self._down[idle] = np.maximum(now, self._ready[idle]) + self._after[idle]
        self.sleeps_at[idle] = np.nextafter(self._down[idle], inf)

    def columns(self, start: Column, end: Column) -> dict[str, Column]:
        """The schedule's `boot` and `start`, from when each attempt got its nodes. As in Slurm, a boot is wait."""
        delay = np.zeros(len(start))
        delay[list(self._delays)] = list(self._delays.values())
        began = np.minimum(start + delay, end)
        return {"start": began, "boot": began - start}

    def sleeps(self) -> Sleeps:
        """Every sleep so far, and that of each idle node if no job wakes it."""
        idle = np.flatnonzero(self.sleeps_at < inf)
        table = np.concatenate([np.array(self._sleeps).reshape(-1, 4), self._table(idle, np.full(len(idle), inf))])
        return Sleeps(table[:, 0].astype(np.int64), table[:, 1], table[:, 2], table[:, 3])

    def _table(self, nodes: Column, up: Column) -> Column:
        """Rows of `Sleeps`, one for each stretch of nodes that slept alike."""
        group, down = self._group[nodes], self._down[nodes]
        edges = np.ones(len(nodes) + 1, dtype=bool)
        edges[1:-1] = (group[1:] != group[:-1]) | (down[1:] != down[:-1])
        places = edges.nonzero()[0]
        first = places[:-1]
        return np.array([group[first], places[1:] - first, down[first], up[first]]).T
