"""Nodes of different speed."""

from collections.abc import Iterable, Mapping

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.slowdown import Slowdown
from simulator.core.views import RunView
from workloads import Workload
from workloads.table import Column


class NodeSpeed(Slowdown):
    """A job goes at the speed of its slowest node. Run times and limits in the log are those at speed 1."""

    def begin(self, cluster: Cluster, jobs: Workload, seed: int) -> None:
        self._speeds = cluster.per_node("speed")
        self._started: dict[RunView, float] = {}
        self._by_row: list[float] = []

    def on_start(self, run: RunView) -> None:
        # Nodes go unnumbered only where they are all alike.
        speed = self._speeds[0] if run.node_ids is None else self._speeds[run.node_ids].min()
        self._started[run] = 1 / float(speed)
        self._by_row.append(float(speed))

    def on_end(self, run: RunView, now: float) -> None:
        self._started.pop(run, None)

    def factors(self, now: float) -> Iterable[tuple[RunView, float]]:
        started, self._started = self._started, {}
        return started.items()

    def columns(self, rows: int) -> Mapping[str, Column]:
        return {"speed": np.array(self._by_row)}
