# cython: annotation_typing=False
"""The policy's view of the machine, and the checks on its decisions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import inf
from operator import attrgetter
from types import MappingProxyType
from typing import cast

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block, Calendar
from simulator.core.directory import Directory, JobStatus
from simulator.core.errors import PolicyError, RefusalError
from simulator.core.events import Timers
from simulator.core.jobs import ENDED, HELD, RUNNING, SUSPENDED, WAITING, Job, Jobs, JobState
from simulator.core.planner import Planner
from simulator.core.planner_view import PlannerView
from simulator.core.views import JobView, RunView
from workloads._common.seeds import random_stream
from workloads.table import Column

_SUBMIT_ORDER = attrgetter("submit", "index")


class SystemView:
    """What a policy sees and may ask for. An illegal request raises PolicyError and changes nothing."""

    now: float
    cluster: Cluster
    planner: Planner
    seed: int
    origin: float
    time_of: Callable[[float | str, str], float]

    def __init__(
        self,
        jobs: Jobs,
        timers: Timers,
        calendar: Calendar,
        directory: Directory,
        *,
        cluster: Cluster,
        seed: int,
        origin: float,
        policy_name: str,
        place: Callable[[JobView, SystemView], Sequence[int] | None] | None,
        time_of: Callable[[float | str, str], float],
    ) -> None:
        self.now = 0.0
        self.cluster = cluster
        self.planner = cast(Planner, PlannerView(jobs.planner))
        self.seed = seed
        self.origin = origin
        """The log's first submit time."""
        self.time_of = time_of
        """Gives the time of a config's moment, an offset or a date, from it and its key, which errors name."""
        self._jobs = jobs
        self._timers = timers
        self._calendar = calendar
        self._policy_name = policy_name
        self._place = place
        self._directory = directory
        self._rng: np.random.Generator | None = None

    @property
    def waiting(self) -> list[JobView]:
        """The jobs that wait and are not held, in submit order. A copy, so start jobs while you go through it."""
        return sorted(self._jobs.waiting.values(), key=_SUBMIT_ORDER)

    @property
    def waiting_count(self) -> int:
        """The length of `waiting`, at no cost."""
        return len(self._jobs.waiting)

    @property
    def held(self) -> Mapping[JobView, str]:
        """The held jobs, and why each is."""
        return MappingProxyType(self._jobs.held)

    @property
    def running(self) -> list[RunView]:
        """The running attempts, in the order in which they started."""
        return list(self._jobs.running.values())

    @property
    def suspended(self) -> list[RunView]:
        """The suspended attempts, in the order in which they were suspended."""
        return list(self._jobs.suspended.values())

    @property
    def reservations(self) -> list[Block]:
        """Reservations and outages in force, and the reservations that come next."""
        return self._calendar.known()

    @property
    def cpu_load(self) -> Column:
        """The CPU demand on each node, in cores."""
        load = self._jobs.tracker.cpu_load() if self._jobs.tracker else None
        if load is None:
            raise self._refusal("read the CPU load", "that needs `uses_cpu_load = True` on the policy's class")
        return load

    @property
    def rng(self) -> np.random.Generator:
        """The policy's own random stream, from the run's seed."""
        self._rng = self._rng or random_stream(self.seed, "policy")
        return self._rng

    def free_on_nodes(self, resource: str = "slots") -> Column:
        """The free "slots", "memory" or "gpus" of each node."""
        try:
            return self._jobs.planner.free_on_nodes(resource)
        except RefusalError as refusal:
            raise self._refusal("see the nodes", str(refusal)) from None

    def usable_nodes(self, job: JobView) -> Column:
        """The nodes on which the job may ever run."""
        try:
            return self._jobs.planner.usable_nodes(job)
        except RefusalError as refusal:
            raise self._refusal("see the nodes", str(refusal)) from None

    def state(self, job: JobView) -> JobState:
        """Where the job is in its life. Between a stop and the `on_submit` that follows it, it is unsubmitted."""
        live = self._jobs.live.get(job.index)
        return ENDED if live is None else live.state

    def outcome(self, job: JobView) -> str:
        """How the job's last attempt ended: its state, or the log's if it ran its course. Empty before any has."""
        return self._directory.outcome(job.index)

    def find(self, name: str) -> list[JobStatus]:
        """The latest job submitted with this id, or all the tasks so far of the array with this id."""
        return self._directory.find(name)

    def start(
        self,
        job: JobView,
        *,
        nodes: Sequence[int] | None = None,
        limit: float | None = None,
        nice: int = 0,
        extra: bool = False,
        reason: str = "",
        queue: str | None = None,
    ) -> RunView:
        """Start a waiting or held job.

        `nodes` are those that it may use, in order of preference. `queue` is the partition, of those that it names.
        `limit` grants less time than it asked for, down to its `min_limit`. `reason` goes to jobs.csv.
        `nice` lowers its share of an overloaded node's CPU. An `extra` job is opportunistic: it holds no slots.
        """
        live = self._queued(job, "start")
        if limit is None:
            limit = live.limit
        elif limit != job.limit and not job.min_limit <= limit < job.limit:
            raise self._refusal(f"grant {_label(job)} {limit} s", "that is not between its minimum and its limit")
        if queue is not None and queue == job.queue:
            queue = None
        if queue is not None and queue not in job.queue.split(","):
            raise self._refusal(f"start {_label(job)} in {queue!r}", "it did not ask for that partition")
        if self._place is not None and nodes is None:
            nodes = self._place(job, self)
        try:
            return self._jobs.start(live, limit, nodes, nice, extra, reason, queue)
        except RefusalError as refusal:
            raise self._refusal(f"start {_label(job)}", str(refusal)) from None

    def preempt(self, job: JobView, *, requeue: bool = True, grace: float = 0.0) -> None:
        """Stop a running job, at once or after `grace` seconds. It loses this attempt's work, unless it checkpoints.

        Another pass follows at that instant, after `on_end` and, if it is queued again, `on_submit`.
        """
        live = self._in_state(job, RUNNING, "preempt")
        if grace > 0:
            self._jobs.stop_at(live, self.now + grace, 0.0, "preempted", requeue)
            self._jobs.planner.expect(live.run, min(live.stop_time, live.run.limit_end))
        else:
            self._jobs.stop(live, "preempted", requeue, True)

    def stop_at(self, job: JobView, time: float, slack: float = 0.0) -> None:
        """End a running job as `timeout` then, unless it ends by itself within `slack`. A suspension lifts this.

        A time from the end of its limit on moves, as that does, by however long its nodes took to boot.
        """
        running: Job = self._in_state(job, RUNNING, "stop")
        if running.boot and time >= running.run.limit_end:
            time += running.boot
        self._jobs.stop_at(running, max(self.now, time), slack, "timeout", False)

    def suspend(self, job: JobView) -> None:
        """Pause a running job. Its slots are free at once; another pass follows at this instant, after `on_end`."""
        try:
            self._jobs.suspend(self._in_state(job, RUNNING, "suspend"))
        except RefusalError as refusal:
            raise self._refusal(f"suspend {_label(job)}", str(refusal)) from None

    def resume(self, job: JobView, *, reason: str = "resumed") -> RunView:
        """Let a suspended job go on, on its own nodes, with the rest of its limit."""
        try:
            return self._jobs.resume(self._in_state(job, SUSPENDED, "resume"), reason)
        except RefusalError as refusal:
            raise self._refusal(f"resume {_label(job)}", str(refusal)) from None

    def restrict_starts(self, allows: Callable[[JobView, float], bool]) -> None:
        """From now on a job fits, under any policy, only if `allows(job, limit)` too. A run has one such rule."""
        if self._jobs.planner.gate is not None:
            raise self._refusal("restrict starts", "another layer already does")
        self._jobs.planner.gate = allows

    def wake_at(self, time: float) -> None:
        """Ask for a pass at a later time, whatever else happens."""
        if not self.now < time < inf:
            raise self._refusal(f"be woken at {time}", "that is not a time in the future")
        self._timers.set(float(time))

    def repeat_pass(self) -> None:
        """Ask for another pass at this instant. It is granted once, and again whenever a job has come or gone."""
        self._timers.repeat_pass()

    def hold(self, job: JobView, reason: str) -> None:
        """Take a job out of `waiting` until it is released or started."""
        self._jobs.hold(self._queued(job, "hold"), reason)

    def release(self, job: JobView) -> None:
        """Put a held job back among the waiting."""
        self._jobs.release(self._in_state(job, HELD, "release"))

    def reject(self, job: JobView, reason: str) -> None:
        """Refuse a waiting or held job. It is counted under `reason`: as rejected, or in a note if it has run."""
        self._jobs.reject(self._queued(job, "reject"), reason)

    def _queued(self, job: JobView, action: str) -> Job:
        live = self._jobs.live.get(job.index) if type(job) is JobView else None
        if live is None or live.view is not job or not (live.state is WAITING or live.state is HELD):
            raise self._refusal(f"{action} {_label(job)}", "it is not waiting")
        return live

    def _in_state(self, job: JobView, state: JobState, action: str) -> Job:
        live = self._jobs.live.get(job.index) if type(job) is JobView else None
        if live is None or live.state is not state:
            raise self._refusal(f"{action} {_label(job)}", f"it is not {state.value}")
        return live

    def _refusal(self, action: str, why: str) -> PolicyError:
        return PolicyError(f"Policy {self._policy_name} cannot {action} at time {self.now:.15g}: {why}.")


def _label(job: object) -> str:
    return f"job {job.id}" if isinstance(job, JobView) else f"a {type(job).__name__} in place of a job"
