"""The policy's view of the machine, and the checks on its decisions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from types import MappingProxyType
from typing import TYPE_CHECKING

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block
from simulator.core.errors import PolicyError, RefusalError
from simulator.core.planner import Planner
from simulator.core.views import JobView, RunView
from workloads._common.seeds import random_stream
from workloads.table import Column

if TYPE_CHECKING:
    import numpy as np

    from simulator.core.engine import Engine
    from simulator.core.policy import Policy


class SystemView:
    """What a policy sees and may ask for. An illegal request raises PolicyError and changes nothing."""

    now: float
    cluster: Cluster
    planner: Planner
    seed: int

    def __init__(self, engine: Engine, policy: Policy, cluster: Cluster, seed: int) -> None:
        self._engine = engine
        self._place = policy.place if policy.uses_nodes or policy.places_jobs else None
        self.seed = seed
        self._held: dict[JobView, str] = {}
        self.now = 0.0
        self.cluster = cluster
        self.planner = engine.planner

    @property
    def waiting(self) -> list[JobView]:
        """The jobs that wait and are not held, in submit order. A copy, so start jobs while you go through it."""
        queued = self._engine.queued
        return [queued[index] for index in sorted(queued) if queued[index] not in self._held]

    @property
    def waiting_count(self) -> int:
        """The length of `waiting`, at no cost."""
        return len(self._engine.queued) - len(self._held)

    @property
    def held(self) -> Mapping[JobView, str]:
        """The held jobs, and why each is."""
        return MappingProxyType(self._held)

    @property
    def running(self) -> list[RunView]:
        """The running attempts, in the order in which they started."""
        return list(self._engine.running.values())

    @property
    def reservations(self) -> list[Block]:
        """Reservations and outages in force, and the reservations that come next."""
        return self._engine.calendar.known()

    @property
    def cpu_load(self) -> Column:
        """The CPU demand on each node, in cores."""
        load = self._engine.pacer.cpu_load() if self._engine.pacer else None
        if load is None:
            raise self._refusal("read the CPU load", "that needs `uses_cpu_load = True` on the policy's class")
        return load

    @cached_property
    def rng(self) -> np.random.Generator:
        """The policy's own random stream, from the run's seed."""
        return random_stream(self.seed, "policy")

    def free_on_nodes(self, resource: str = "slots") -> Column:
        """The free "slots", "memory" or "gpus" of each node."""
        try:
            return self._engine.planner.free_on_nodes(resource)
        except RefusalError as refusal:
            raise self._refusal("see the nodes", str(refusal)) from None

    def usable_nodes(self, job: JobView) -> Column:
        """The nodes on which the job may ever run."""
        try:
            return self._engine.planner.usable_nodes(job)
        except RefusalError as refusal:
            raise self._refusal("see the nodes", str(refusal)) from None

    def outcome(self, job: JobView) -> str:
        """How the job's last attempt ended: its state, or the log's if it ran its course. Empty before any has."""
        return self._engine.outcome(job)

    def start(
        self,
        job: JobView,
        *,
        nodes: Sequence[int] | None = None,
        limit: float | None = None,
        nice: int = 0,
        extra: bool = False,
        reason: str = "",
    ) -> RunView:
        """Start a waiting or held job.

        `nodes` are those that it may use, in order of preference.
        `limit` grants less time than it asked for, down to its `min_limit`.
        `nice` lowers its share of an overloaded node's CPU. An `extra` job holds no slots. `reason` goes to jobs.csv.
        """
        engine = self._engine
        if type(job) is not JobView or engine.queued.get(job.index) is not job:
            raise self._refusal(f"start {_label(job)}", "it is not waiting")
        if limit is None:
            limit = job.limit
        elif limit != job.limit and not job.min_limit <= limit < job.limit:
            raise self._refusal(f"grant {_label(job)} {limit} s", "that is not between its minimum and its limit")
        if self._place and nodes is None:
            nodes = self._place(job, self)
        try:
            run = engine.launch(job, limit, nodes, nice, extra, reason)
        except RefusalError as refusal:
            raise self._refusal(f"start {_label(job)}", str(refusal)) from None
        if self._held:
            self._held.pop(job, None)
        return run

    def preempt(self, job: JobView, *, requeue: bool = True) -> None:
        """Stop a running job, which loses this attempt's work. Its nodes are free at once.

        Another pass follows at this instant, after `on_end` and, if it is queued again, `on_submit`.
        """
        run = self._engine.running.get(job.index) if type(job) is JobView else None
        if run is None:
            raise self._refusal(f"preempt {_label(job)}", "it is not running")
        self._engine.interrupt(run, "preempted", requeue)

    def wake_at(self, time: float) -> None:
        """Ask for a pass at a later time, whatever else happens."""
        if not self._engine.now < time < inf:
            raise self._refusal(f"be woken at {time}", "that is not a time in the future")
        self._engine.set_alarm(float(time))

    def hold(self, job: JobView, reason: str) -> None:
        """Take a job out of `waiting` until it is released or started."""
        self._check_queued(job, "hold")
        self._held[job] = reason

    def release(self, job: JobView) -> None:
        """Put a held job back among the waiting."""
        if self._held.pop(job, None) is None:
            raise self._refusal(f"release {_label(job)}", "it is not held")

    def reject(self, job: JobView, reason: str) -> None:
        """Refuse a job that has never run. The summary counts it under `reason`."""
        self._check_queued(job, "reject")
        if job.attempt > 1:
            raise self._refusal(f"reject {_label(job)}", "it has already run")
        self._held.pop(job, None)
        self._engine.reject(job, reason)

    def _check_queued(self, job: JobView, action: str) -> None:
        if type(job) is not JobView or self._engine.queued.get(job.index) is not job:
            raise self._refusal(f"{action} {_label(job)}", "it is not waiting")

    def _refusal(self, action: str, why: str) -> PolicyError:
        engine = self._engine
        return PolicyError(f"Policy {engine.policy_name} cannot {action} at time {engine.now:.15g}: {why}.")


def _label(job: object) -> str:
    return f"job {job.id}" if isinstance(job, JobView) else f"a {type(job).__name__} in place of a job"
