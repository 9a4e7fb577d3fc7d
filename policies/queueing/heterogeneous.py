"""Min-min, max-min and sufferage: list scheduling on nodes of different speed.

A pass plans as these heuristics do, job by job, until every idle node has its next job. A job is expected to take
its limit divided by the speed of its slowest node. Only the jobs planned for now start. The plan is
carried on while all goes as expected, so that one batch gets the heuristic's own schedule, and otherwise made afresh.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import filterfalse
from math import inf, isclose

import numpy as np

from simulator import Column, JobState, JobView, Policy, SystemView
from workloads import InputError


@dataclass
class _Alike:
    """Waiting jobs that differ only in their limits, and so have the same options."""

    jobs: list[JobView]
    limits: Column
    usable: Column
    parts: Column
    """How many of a job's `wanted` nodes or cores each node holds."""
    wanted: int


@dataclass(frozen=True)
class _Option:
    start: float
    speed: float
    nodes: Column


class _ListScheduler(Policy):
    uses_nodes = True

    def rank(self, best: Column, second: Column) -> Column:
        """From the jobs' best and second-best completion times, keys of which the lowest is planned next."""
        raise NotImplementedError

    def begin(self, system: SystemView) -> None:
        if system.cluster.shared:
            raise InputError("min-min, max-min and sufferage plan whole nodes. Set `cluster.shared: false`.")
        self._speeds = system.cluster.per_node("speed")
        self._slots = system.cluster.per_node("slots")
        self._memory = system.cluster.per_node("memory")
        self._fastest_first = np.argsort(-self._speeds, kind="stable")
        self._planned: list[tuple[JobView, _Option]] = []
        self._expected_ends: dict[int, float] = {}
        self._surprised = True
        self._system = system

    def on_submit(self, job: JobView) -> None:
        self._surprised = True

    on_withdraw = on_release = on_submit

    def on_end(self, job: JobView) -> None:
        self._surprised |= not isclose(self._expected_ends.pop(job.index, inf), self._system.now, rel_tol=1e-12)

    def schedule(self, system: SystemView) -> None:
        ready, idle = self._node_times(system)
        overdue = min(self._expected_ends.values(), default=inf) < system.now
        if self._surprised or overdue or system.reservations or len(self._expected_ends) != len(system.running):
            self._planned = []
        self._surprised = False
        carried, self._planned = self._planned, []
        for job, option in carried:
            self._carry_out(job, option, ready, idle)
        kinds = self._kinds(system, {job for job, _ in self._planned}) if idle.any() else []
        while kinds and any(idle[kind.usable].any() for kind in kinds):
            job, option = self._pop_next(kinds, ready, idle)
            kinds = [kind for kind in kinds if kind.jobs]
            self._carry_out(job, option, ready, idle)

    def _carry_out(self, job: JobView, option: _Option, ready: Column, idle: Column) -> None:
        """Start the job if its nodes are idle, or else plan it on them."""
        system, nodes, start, speed = self._system, option.nodes, ready[option.nodes].max(), option.speed
        if not idle[nodes].all():
            self._planned.append((job, option))
        elif system.state(job) is not JobState.WAITING or not system.planner.fits(job):
            self._surprised = True
            return
        else:
            # A reservation or the load threshold may bar the chosen nodes; the fastest others then stand in.
            others = self._fastest_first[~np.isin(self._fastest_first, nodes)]
            given = system.start(job, nodes=[*nodes.tolist(), *others.tolist()], reason="as planned").node_ids
            assert given is not None
            nodes, speed = given, self._speeds[given].min()
            self._expected_ends[job.index] = start + job.limit / speed
        ready[nodes], idle[nodes] = start + job.limit / speed, False

    def _node_times(self, system: SystemView) -> tuple[Column, Column]:
        """When each node is expected to be free, and whether it is now."""
        ready = np.full(len(self._speeds), system.now)
        for run in system.running:
            end = run.start + (run.limit_end - run.start) / self._speeds[run.node_ids].min()
            ready[run.node_ids] = max(end, system.now)
        for block in system.reservations:
            if block.start <= system.now and not block.users:
                nodes = slice(None) if block.node_ids is None else list(block.node_ids)
                ready[nodes] = np.maximum(ready[nodes], block.end)
        return ready, (system.free_on_nodes() == self._slots) & (ready == system.now)

    def _kinds(self, system: SystemView, planned: set[JobView]) -> list[_Alike]:
        alike = defaultdict(list)
        for job in filterfalse(planned.__contains__, system.waiting):
            alike[system.planner.request_class(job)].append(job)
        return [self._kind(jobs, system) for jobs in alike.values()]

    def _kind(self, jobs: list[JobView], system: SystemView) -> _Alike:
        job, limits = jobs[0], np.array([job.limit for job in jobs])
        if not job.any_nodes:
            return _Alike(jobs, limits, system.usable_nodes(job), np.ones(len(self._slots)), job.nodes)
        with_memory = np.floor(self._memory * job.cores / job.memory + 1e-6) if job.memory > 0 else inf
        return _Alike(jobs, limits, system.usable_nodes(job), np.minimum(self._slots, with_memory), job.cores)

    def _pop_next(self, kinds: list[_Alike], ready: Column, idle: Column) -> tuple[JobView, _Option]:
        """Take out the job that the rule picks, ties going to the one submitted first, and give its best option."""
        picks = []
        for kind in kinds:
            options = self._options(kind, ready, idle)
            completions = np.array([option.start + kind.limits / option.speed for option in options])
            ranked = np.sort(completions, axis=0)
            keys = self.rank(ranked[0], ranked[1] if len(options) > 1 else ranked[0] + inf)
            row = int(keys.argmin())
            picks.append((keys[row], kind.jobs[row].index, kind, row, options[completions[:, row].argmin()]))
        _, _, kind, row, option = min(picks)
        kind.limits = np.delete(kind.limits, row)
        return kind.jobs.pop(row), option

    def _options(self, kind: _Alike, ready: Column, idle: Column) -> list[_Option]:
        """For each speed, fastest first: the first two sets of nodes to come free whose slowest has that speed."""
        by_time = kind.usable[np.lexsort((~idle[kind.usable], ready[kind.usable]))]
        options = []
        for speed in sorted(set(self._speeds[by_time].tolist()), reverse=True):
            left = by_time[self._speeds[by_time] >= speed]
            for _ in range(2):
                slowest = np.flatnonzero(self._speeds[left] == speed)[:1]
                left = np.concatenate([left[slowest], np.delete(left, slowest)])
                count = kind.parts[left].cumsum().searchsorted(kind.wanted) + 1
                if len(slowest) and count <= len(left):
                    options.append(_Option(ready[left[:count]].max(), speed, left[:count]))
                left = left[count:]
        return options


class MinMin(_ListScheduler):
    """On nodes of different speed, first the job that can be done soonest."""

    def rank(self, best: Column, second: Column) -> Column:
        return best


class MaxMin(_ListScheduler):
    """On nodes of different speed, first the job whose best completion time is latest."""

    def rank(self, best: Column, second: Column) -> Column:
        return -best


class Sufferage(_ListScheduler):
    """On nodes of different speed, first the job that would lose most on its second-best nodes."""

    def rank(self, best: Column, second: Column) -> Column:
        loss: Column = second - best
        return -loss
