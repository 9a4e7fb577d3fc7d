"""ALICE's oversubscription: whole-node pilots run opportunistic jobs on the CPU that payloads leave idle."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import Annotated, Any

import msgspec
import numpy as np

from policies.pilots.metrics import alice_metrics
from policies.pilots.pilot import Pilot, Windows, likely_jobs, request_of
from policies.queueing import orders
from policies.queueing.job_queue import JobQueue
from policies.units import DAY, MINUTE
from simulator import Cluster, Column, Duration, JobView, Memory, Positive, RunView, Schedule, SystemView
from workloads import InputError

Cores = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Nice = Annotated[int, msgspec.Meta(ge=0, le=19)]

_GB = 1024.0
_ROUNDING = 1e-6


def opportunistic_pools(cluster: Cluster, ram_per_core: float, virtual_per_core: float) -> Column:
    """Return, for each node, how many more cores' worth of jobs its memory supports than it has."""
    ram, swap = cluster.per_node("memory"), cluster.per_node("swap")
    ram = np.where(np.isinf(ram), 0.0, ram)  # a node of unknown memory gets no pool
    supported = np.floor(np.minimum(ram / ram_per_core, (ram + swap) / virtual_per_core) + _ROUNDING)
    return np.asarray(np.maximum(0, supported - cluster.per_node("slots")), dtype=np.int64)


class Alice(Pilot):
    """Whole-node pilots that run opportunistic, re-niced jobs on idle CPU, and preempt them at saturation."""

    uses_cpu_load = True

    def __init__(
        self,
        lifetime: Duration = DAY,
        extra_queues: tuple[str, ...] = (),
        idle_threshold: Cores = 1.0,
        start_grace: Duration = 15 * MINUTE,
        saturation: Positive = 1.0,
        preempt_grace: Duration = 15 * MINUTE,
        system_cores: Cores = 1.0,
        nice: Nice = 19,
        ram_per_core: Memory = 2 * _GB,
        virtual_per_core: Memory = 8 * _GB,
    ) -> None:
        super().__init__(lifetime)
        if not (ram_per_core and virtual_per_core):
            raise InputError("policy: `ram_per_core` and `virtual_per_core` must be above 0.")
        self._extra_queues = extra_queues
        self._idle_threshold = idle_threshold
        self._start_grace = start_grace
        self._saturation = saturation
        self._preempt_grace = preempt_grace
        self._system_cores = system_cores
        self._nice = nice
        self._memory_per_core = ram_per_core, virtual_per_core

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        # By node, which is also a pilot's place.
        self._pool = opportunistic_pools(system.cluster, *self._memory_per_core)
        self._pool_left = self._pool.copy()
        cores = system.cluster.per_node("cores")
        self._saturating_load = self._saturation * cores + _ROUNDING
        self._usable_cores = np.minimum(cores - self._system_cores + _ROUNDING, self._saturating_load)
        self._may_start_at = np.full(len(self._pool), inf)
        self._preempt_at = np.full(len(self._pool), inf)
        self._opportunistic_on: list[list[RunView]] = [[] for _ in self._pool]  # oldest first

        self._opportunistic: dict[JobView, tuple[int, RunView]] = {}
        self._candidates = JobQueue(orders.submit, fixed=True)
        self._queues_seen: set[str] = set()

    def on_end(self, job: JobView) -> None:
        super().on_end(job)
        if job in self._opportunistic:
            self._forget(job)

    def schedule(self, system: SystemView) -> None:
        super().schedule(system)
        self._watch_load(system)
        for node in np.flatnonzero(self._preempt_at <= system.now).tolist():
            while self._opportunistic_on[node] and self._saturated(system)[node]:
                self._preempt_youngest(node, system)
        if len(self._candidates):
            for node in np.flatnonzero((self._may_start_at <= system.now) & (self._pool_left > 0)).tolist():
                self._start_opportunistic(node, system)
        self._watch_load(system)

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        warnings = [
            f"No job is in the queue {queue!r} of policy.extra_queues."
            for queue in self._extra_queues
            if queue not in self._queues_seen
        ]
        if not self._pool.any():
            warnings.append(
                "No node has the memory for an extra job, so alice ran as `pilot` does. "
                "Check `memory` and `swap` in cluster.groups."
            )
        section = {"extra_pool": int(self._pool.sum()), **alice_metrics(schedule), "warnings": warnings}
        return {**super().summarize(schedule), "alice": section}

    def _enqueue(self, job: JobView, now: float) -> None:
        super()._enqueue(job, now)
        self._queues_seen.add(job.queue)
        if self._may_be_opportunistic(job):
            self._candidates.add(self._candidates.entry(job, now))

    def _dequeue(self, job: JobView) -> None:
        super()._dequeue(job)
        if self._may_be_opportunistic(job):
            self._candidates.remove(job)

    def _may_be_opportunistic(self, job: JobView) -> bool:
        return not job.exclusive and (not self._extra_queues or job.queue in self._extra_queues)

    def _on_expiry(self, place: int, system: SystemView) -> None:
        while self._opportunistic_on[place]:
            self._preempt_youngest(place, system)
        self._may_start_at[place] = inf

    def _idle(self, system: SystemView) -> Column:
        return np.asarray(self._usable_cores - system.cpu_load)

    def _saturated(self, system: SystemView) -> Column:
        return np.asarray(system.cpu_load > self._saturating_load)

    def _watch_load(self, system: SystemView) -> None:
        """Start the grace intervals whose condition has begun to hold, and cancel those whose condition has ceased."""
        in_life = (system.now < self._due) & (self._due < inf)
        idle = in_life & (self._pool > 0) & (self._idle(system) >= self._idle_threshold)
        saturated = self._saturated(system) & (self._pool_left < self._pool)
        for times, holds, grace in (
            (self._may_start_at, idle, self._start_grace),
            (self._preempt_at, saturated, self._preempt_grace),
        ):
            begun = holds & (times == inf)
            times[~holds] = inf
            times[begun] = system.now + grace
            if system.now + grace > system.now and begun.any():
                system.wake_at(system.now + grace)

    def _start_opportunistic(self, node: int, system: SystemView) -> None:
        """A new job counts as fully busy. What it really leaves idle must last through another grace interval."""
        idle, due = float(self._idle(system)[node]), float(self._due[node])
        refused: dict[tuple[object, ...], float] = {}

        def windows() -> Windows:
            return [(int(min(idle, self._pool_left[node])), due)] if idle >= self._idle_threshold else []

        for job in likely_jobs(self._candidates, system.now, windows):
            if job.limit >= refused.get(request_of(job), inf):
                continue
            run = self._try_start(job, [node], extra=True, nice=self._nice, reason="extra")
            if run is None:
                refused[request_of(job)] = job.limit
                continue
            self._dequeue(job)
            self._opportunistic[job] = node, run
            self._opportunistic_on[node].append(run)
            self._pool_left[node] -= run.cores
            self._may_start_at[node] = inf
            idle -= run.cores

    def _preempt_youngest(self, node: int, system: SystemView) -> None:
        job = self._opportunistic_on[node][-1].job
        system.preempt(job)
        self._forget(job)

    def _forget(self, job: JobView) -> None:
        node, run = self._opportunistic.pop(job)
        self._opportunistic_on[node].remove(run)
        self._pool_left[node] += run.cores
