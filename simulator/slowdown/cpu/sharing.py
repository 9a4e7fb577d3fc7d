"""The slowdown model "cpu": jobs ask for CPU, and a node that is asked for more than it has slows them."""

from __future__ import annotations

import heapq
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from math import inf, nextafter
from typing import Any

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.schedule import Schedule
from simulator.core.slowdown import Slowdown
from simulator.core.views import RunView
from simulator.slowdown.cpu.efficiency import Efficiencies, EfficiencySpec, Phases
from simulator.slowdown.cpu.history import LoadHistory, Survey
from simulator.slowdown.cpu.metrics import sharing_metrics
from simulator.slowdown.cpu.node import UNITS_PER_CORE, in_units, nice_weight, stretch_by_weight
from workloads import Workload
from workloads._common.settings import Share
from workloads.table import Column


@dataclass(slots=True, eq=False)
class _Attempt:
    run: RunView
    threads: list[tuple[int, float]]
    """Its nodes, and its threads on each."""
    weight: float
    phases: Phases | None
    since: float
    """The time up to which `work` and `cpu_time` are counted."""
    demand: float = 0.0
    factor: float = 1.0
    slowed_on: dict[int, float] = field(default_factory=dict)
    work: float = 0.0
    cpu_time: float = 0.0
    phase_end: float = inf
    """The `work` at which its phase ends."""
    timer: int = -1
    """The number of its valid entry among the phase ends."""

    def count_until(self, now: float) -> None:
        work = (now - self.since) / self.factor
        self.work += work
        self.cpu_time += work * self.demand
        self.since = now


class CpuSharing(Slowdown):
    """An overloaded node slows its jobs, by nice weight. A parallel job goes at the pace of its slowest node.

    `efficiency` is that of the jobs in no queue of `by_queue`. `unknown` stands in where the log has no CPU time.
    """

    uses_nodes = True

    def __init__(
        self,
        efficiency: EfficiencySpec = "log",
        by_queue: dict[str, EfficiencySpec] | None = None,
        unknown: Share = 1.0,
        survey: Survey | None = None,
    ) -> None:
        self._efficiency = efficiency
        self._by_queue = by_queue or {}
        self._unknown = unknown
        self._survey = survey or Survey()

    def begin(self, cluster: Cluster, jobs: Workload, seed: int) -> None:
        jobs = _with_threads(jobs, cluster)
        self._efficiencies = Efficiencies(jobs, self._efficiency, self._by_queue, self._unknown, seed)
        self._job_threads: list[int] = jobs["cores"].tolist()
        self._cores = cluster.per_node("cores")
        self._attempts: dict[RunView, _Attempt] = {}
        self._ended: dict[int, tuple[float, float]] = {}  # by row, the CPU time and the slowdown
        self._phase_ends: list[tuple[float, int, _Attempt]] = []
        self._timer_numbers = count()
        self._changes = array("d")
        self.next_change = inf
        # By node. Demand and capacity are in units.
        self._capacity: list[int] = (self._cores * UNITS_PER_CORE).tolist()
        self._demand = [0] * cluster.node_count
        self._opportunistic_demand = [0] * cluster.node_count
        self._load = np.zeros(cluster.node_count)
        self._residents: list[dict[_Attempt, int]] = [{} for _ in range(cluster.node_count)]
        self._touched: set[int] = set()
        self._overloaded: set[int] = set()

    def on_start(self, run: RunView) -> None:
        assert run.node_ids is not None
        assert run.node_cores is not None
        index = run.job.index
        threads_per_slot = self._job_threads[index] / run.cores  # below 1 if it was given more than it needs
        threads = [
            (node, slots * threads_per_slot)
            for node, slots in zip(run.node_ids.tolist(), run.node_cores.tolist(), strict=True)
        ]
        attempt = _Attempt(run, threads, nice_weight(run.nice), self._efficiencies.phases(index), run.start)
        self._attempts[run] = attempt
        if attempt.phases is None:
            self._ask(attempt, self._efficiencies.constant[index])
        else:
            self._next_phase(attempt)

    def on_end(self, run: RunView, now: float) -> None:
        attempt = self._attempts.pop(run)
        attempt.count_until(now)
        attempt.timer = -1
        self._ended[run.row] = attempt.cpu_time, max(1.0, (now - run.start) / attempt.work) if attempt.work else 1.0
        self._ask(attempt, 0.0)
        for node, _ in attempt.threads:
            del self._residents[node][attempt]

    def advance(self, now: float) -> None:
        while self._phase_ends and self._phase_ends[0][0] <= now:
            _, number, attempt = heapq.heappop(self._phase_ends)
            if number == attempt.timer:
                attempt.count_until(now)
                self._next_phase(attempt)

    def factors(self, now: float) -> Iterator[tuple[RunView, float]]:
        affected: dict[_Attempt, None] = {}
        for node in self._touched:
            opportunistic = self._opportunistic_demand[node] / UNITS_PER_CORE
            residents = self._residents[node]
            if self._demand[node] > self._capacity[node] or node in self._overloaded:
                opportunistic = self._divide(node)
                affected |= dict.fromkeys(residents)
            self._changes.extend((now, node, len(residents), self._load[node], opportunistic))
        self._touched.clear()
        for attempt in affected:
            factor = max(attempt.slowed_on.values()) if attempt.slowed_on else 1.0
            if factor != attempt.factor:
                attempt.count_until(now)
                attempt.factor = factor
                if attempt.phases is not None:
                    self._set_timer(attempt)
                yield attempt.run, factor
        ends = self._phase_ends
        while ends and ends[0][1] != ends[0][2].timer:
            heapq.heappop(ends)
        self.next_change = ends[0][0] if ends else inf

    def cpu_load(self) -> Column:
        return self._load

    def columns(self, rows: int) -> Mapping[str, Column]:
        cpu_time, slowdown = np.reshape([self._ended[row] for row in range(rows)], (rows, 2)).T
        return {"cpu_time": cpu_time, "cpu_slowdown": slowdown.round(9)}

    def history(self) -> LoadHistory:
        """Return the nodes' demand, once the run is over."""
        return LoadHistory.of(self._changes, self._cores)

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        metrics = sharing_metrics(schedule, self.history(), self._survey)
        return {"cpu_sharing": metrics | {"warnings": self._efficiencies.warnings}}

    def _ask(self, attempt: _Attempt, efficiency: float) -> None:
        """Set the attempt's demand on all its nodes."""
        attempt.demand = efficiency * self._job_threads[attempt.run.job.index]
        for node, threads in attempt.threads:
            residents, units = self._residents[node], in_units(efficiency * threads)
            change = units - residents.get(attempt, 0)
            residents[attempt] = units
            self._demand[node] += change
            if attempt.run.extra:
                self._opportunistic_demand[node] += change
            self._load[node] = self._demand[node] / UNITS_PER_CORE
            self._touched.add(node)

    def _divide(self, node: int) -> float:
        """Share out a node that is overloaded, or was. Return the cores that its opportunistic jobs get."""
        residents = self._residents[node]
        if self._demand[node] <= self._capacity[node]:
            self._overloaded.remove(node)
            for attempt in residents:
                attempt.slowed_on.pop(node, None)
            return self._opportunistic_demand[node] / UNITS_PER_CORE
        self._overloaded.add(node)
        factors = stretch_by_weight([(one.weight, units) for one, units in residents.items()], self._capacity[node])
        opportunistic = 0.0
        for attempt, units in residents.items():
            factor = attempt.slowed_on[node] = factors[attempt.weight]
            if attempt.run.extra:
                opportunistic += units / factor
        return opportunistic / UNITS_PER_CORE

    def _next_phase(self, attempt: _Attempt) -> None:
        assert attempt.phases is not None
        efficiency, length = next(attempt.phases)
        attempt.phase_end = attempt.work + length
        self._ask(attempt, efficiency)
        self._set_timer(attempt)

    def _set_timer(self, attempt: _Attempt) -> None:
        """Phases are measured in work, so a slowed job's phase ends later."""
        now = attempt.since
        time = max(now + (attempt.phase_end - attempt.work) * attempt.factor, nextafter(now, inf))
        attempt.timer = next(self._timer_numbers)
        heapq.heappush(self._phase_ends, (time, attempt.timer, attempt))


def _with_threads(jobs: Workload, cluster: Cluster) -> Workload:
    """A job that takes whole nodes holds all their slots, but has a thread for each core and cannot slow itself."""
    cores_per_slot = min(1.0, *(group.cores / (group.slots or group.cores) for group in cluster.groups))
    threads = np.maximum(1, np.floor(jobs["cores"] * cores_per_slot + 1e-9))
    return jobs.with_columns(cores=np.where(jobs["exclusive"], threads, jobs["cores"]))
