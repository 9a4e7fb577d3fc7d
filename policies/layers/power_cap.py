"""A cap on the machine's power, over any policy."""

from array import array
from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from simulator import (
    JobState,
    JobView,
    Layer,
    Metric,
    Policy,
    Positive,
    RunView,
    Schedule,
    SystemView,
    TimeSeries,
    make_policy,
)
from workloads import InputError

_NEVER = "needs more power than the cap ever leaves"
_ROUNDING = 1e-6
_MAX_PLOTTED_STEPS = 1000


class PowerCap(Layer):
    """Starts no job that would take the modelled draw above `watts`, a constant or a time series.

    The first job of a pass that lacks only power has it reserved, as EASY reserves nodes: others start only if they
    end by its shadow time or fit in the watts that it leaves. Running jobs go on when the cap falls.
    """

    def __init__(self, *, watts: Positive | TimeSeries, base: Policy | None = None) -> None:
        super().__init__(base or make_policy("easy"))
        self._series = TimeSeries.of(watts)

    def begin(self, system: SystemView) -> None:
        self._system, self._cluster = system, system.cluster
        powers, groups = system.cluster.node_powers(), system.cluster.groups
        if not any(power.has_watts for power in powers):
            raise InputError("A power cap needs watts. Give cluster.power: {idle: WATTS, busy: WATTS}.")
        # A node that may sleep counts at its highest draw without a job, so that no change of state passes the cap.
        rest = [max(p.idle, p.boot, p.shutdown, p.asleep) if p.sleep_after < inf else p.idle for p in powers]
        self._per_node = [max(0.0, p.idle + p.for_all_cores - watts) for p, watts in zip(powers, rest, strict=True)]
        self._per_gpu = [power.for_each_gpu * bool(group.gpus) for power, group in zip(powers, groups, strict=True)]
        self._group_of = np.repeat(np.arange(len(groups)), [group.nodes for group in groups])
        self._per_slot = np.array(self._per_node) / [group.slots or 1 for group in groups]
        self._floor = self._draw = sum(group.nodes * watts for group, watts in zip(groups, rest, strict=True))
        self._caps = self._series.resolve(system.time_of, "policy.watts")
        self._cap, self._next_cap = self._caps.at(system.now)
        self._highest = self._caps.highest_from(system.now)
        if self._highest <= self._floor:
            raise InputError(f"policy.watts: the idle machine already counts as {self._floor:,.0f} W. Raise the cap.")
        self._needs: dict[int, float] = {}
        self._running: dict[int, tuple[float, float]] = {}
        """The expected end and the watts of each running or suspended job."""
        self._first_refused: JobView | None = None
        self._shadow_time = self._extra = inf
        self._woken_at = -inf
        self._refused = False
        self._delayed: set[int] = set()
        self._history = array("d", (system.now, self._draw))
        system.restrict_starts(self._allows)
        super().begin(system)

    def on_submit(self, job: JobView) -> None:
        self._needs[job.index] = need = self._most_watts(job)
        if self._floor + need > self._highest + _ROUNDING:
            self._system.reject(job, _NEVER)
        else:
            super().on_submit(job)

    def on_start(self, run: RunView) -> None:
        job = run.job
        before = self._running.get(job.index, (0.0, 0.0))[1]
        watts = self._watts_of(run)
        self._running[job.index] = (run.limit_end, watts)
        self._add(watts - before)
        if job is self._first_refused:
            self._first_refused = None
        elif run.limit_end > self._shadow_time:
            self._extra -= watts - before

    def on_end(self, job: JobView) -> None:
        # A suspended job keeps its watts, as nothing asks the cap before it resumes.
        if self._system.state(job) is not JobState.SUSPENDED:
            self._add(-self._running.pop(job.index)[1])
            self._needs.pop(job.index, None)
        super().on_end(job)

    def schedule(self, system: SystemView) -> None:
        if system.now >= self._next_cap:
            self._change_cap(system)
        self._first_refused, self._shadow_time, self._extra = None, inf, inf
        super().schedule(system)
        if self._woken_at < self._next_cap < inf and (system.waiting_count or system.held):
            self._woken_at = self._next_cap
            system.wake_at(self._next_cap)

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        start = max(schedule.window[0], float(schedule["submit"].min()))
        end = min(schedule.window[1], float(schedule["end"].max()))
        edges, caps = self._caps.between(start, end)
        times, draws = np.array(self._history).reshape(-1, 2).T
        cuts = np.union1d(edges, np.clip(times, start, end))
        over = draws[times.searchsorted(cuts[:-1], "right") - 1] - caps[edges.searchsorted(cuts[:-1], "right") - 1]
        share = float(np.diff(cuts)[over > _ROUNDING].sum() / (end - start)) if end > start else 0.0
        warning = f"The power cap is passed for {share:.1%} of the time, by jobs that started before it fell."
        section = {
            Metric("delayed_jobs", "", "jobs that waited for power"): len(self._delayed),
            Metric("time_over_cap", "share", "time above the cap"): share,
            "steps": [edges.tolist(), caps.tolist()] if len(caps) <= _MAX_PLOTTED_STEPS else [],
            "warnings": [warning] if share else [],
        }
        return {**super().summarize(schedule), "power_cap": section}

    def _change_cap(self, system: SystemView) -> None:
        before, (self._cap, self._next_cap) = self._cap, self._caps.at(system.now)
        if (highest := self._caps.highest_from(system.now)) < self._highest:
            self._highest = highest
            for job in (*system.waiting, *system.held):
                if self._floor + self._need(job) > highest + _ROUNDING:
                    system.reject(job, _NEVER)
        if self._cap > before and self._refused:
            self._refused = False
            # A base may skip its pass until its queue changes. The youngest job loses least by leaving it for a moment.
            for job in system.waiting[-1:]:
                system.hold(job, "power cap")
                system.release(job)

    def _allows(self, job: JobView, limit: float) -> bool:
        need, now = self._need(job), self._system.now
        allowed = self._draw + need <= self._cap + _ROUNDING
        if self._first_refused is not None and job.index != self._first_refused.index:
            allowed = allowed and (now + limit <= self._shadow_time or need <= self._extra + _ROUNDING)
        elif not allowed and self._first_refused is None and self._floor + need <= self._cap + _ROUNDING:
            self._reserve(job, need, now)
        if not allowed:
            self._refused = True
            self._delayed.add(job.index)
        return allowed

    def _reserve(self, job: JobView, need: float, now: float) -> None:
        self._first_refused, self._shadow_time, self._extra = job, now, self._cap - self._draw - need
        for end, watts in sorted(self._running.values()):
            if self._extra >= -_ROUNDING and end > self._shadow_time:
                break
            self._shadow_time, self._extra = max(end, now), self._extra + watts

    def _add(self, watts: float) -> None:
        self._draw = self._draw + watts if self._running else self._floor
        self._history.extend((self._system.now, self._draw))

    def _need(self, job: JobView) -> float:
        return self._needs[job.index] if job.index in self._needs else self._most_watts(job)

    def _most_watts(self, job: JobView) -> float:
        """The most that the job can add, on whichever of its nodes it lands."""
        cluster = self._cluster
        in_queue = np.array(cluster.groups_of_queue(job.queue))
        places = np.flatnonzero(in_queue & cluster.groups_with(job.features)).tolist()
        node = max(self._per_node[place] for place in places)
        if cluster.shared and not job.exclusive:
            for_cores = job.cores * self._per_slot[places].max()
        elif job.any_nodes:
            # Whole nodes are added until they hold its cores, so the last may be all but empty.
            per_core = max(self._per_node[place] / self._cores_on_a_node(job, place) for place in places)
            for_cores = (job.cores - 1) * per_core + node
        else:
            for_cores = job.nodes * node
        return float(for_cores + job.gpus * max(self._per_gpu[place] for place in places))

    def _cores_on_a_node(self, job: JobView, place: int) -> float:
        group = self._cluster.groups[place]
        cores = float(group.slots or 1)
        if group.memory and job.memory > 0:
            cores = min(cores, group.memory * job.cores // job.memory)
        return cores - cores % max(1, job.cores_per_task) or inf

    def _watts_of(self, run: RunView) -> float:
        cores = 0 if run.extra else 1
        if len(self._per_gpu) == 1 or run.node_ids is None or run.node_cores is None:
            return float(cores * run.cores * self._per_slot[0] + run.job.gpus * self._per_gpu[0])
        groups = self._group_of[run.node_ids]
        return float(
            cores * run.node_cores @ self._per_slot[groups] + run.job.gpus * np.take(self._per_gpu, groups).mean()
        )
