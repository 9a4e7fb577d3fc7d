"""Jobs that are submitted when another ends: the pieces of a chain, and those of users who wait for their results."""

from __future__ import annotations

from math import ceil, inf, nan

import numpy as np
from msgspec.structs import replace

from simulator.core.arrivals import Arrivals
from simulator.core.errors import RefusalError
from simulator.core.events import EventSource
from simulator.core.jobs import Job, Jobs
from simulator.core.views import JobView, job_views
from workloads import InputError, Workload
from workloads._common.units import DAY
from workloads.table import Column

_ROUNDING = 1e-6


def leaders_of(log: Workload) -> Column:
    """The row that each job `follows`, or -1. Of several with that id, it is the last one before the job."""
    leaders = np.full(len(log), -1)
    if "follows" not in log.columns:
        return leaders
    ids = list(map(str, log["job_id"].tolist()))
    rows = {name: row for row, name in reversed(list(enumerate(ids)))}
    for row, (name, leader) in enumerate(zip(ids, log["follows"].tolist(), strict=True)):
        leaders[row] = rows.get(leader, -1)
        rows[name] = row
    furthest = leaders
    for _ in range(len(log).bit_length()):
        furthest = np.where(furthest >= 0, furthest[furthest], -1)
    if (furthest >= 0).any():
        raise InputError(f"Job {ids[furthest.max()]} follows itself, through `follows`. Break the circle.")
    return leaders


class Followers(EventSource):
    """Submits each job its think time after its leader's end.

    One that thinks for longer than `session_gap` opens a new session, which begins at its time of day in the log.
    """

    def __init__(
        self, jobs: Jobs, arrivals: Arrivals, log: Workload, leaders: Column, capacity: int, session_gap: float
    ) -> None:
        super().__init__(jobs)
        self._arrivals = arrivals
        self._resized = log["resized"]
        self._session_gap = session_gap
        self.submit_times = log["submit"].copy()
        rows = np.flatnonzero(leaders >= 0)
        for view, work in zip(job_views(log.take(rows), rows, capacity), log["run"][rows].tolist(), strict=True):
            jobs.followers.setdefault(int(leaders[view.index]), []).append((view, work))

    def peek(self) -> float:
        return self.jobs.now if self.jobs.led else inf

    def fire(self, now: float) -> None:
        jobs = self.jobs
        while jobs.led:
            leader = jobs.led.pop()
            for logged, work in jobs.followers.pop(leader.view.index):
                view = self._submitted(logged, now)
                if view.part_of and view.part_of == leader.view.part_of and leader.run is None:
                    jobs.reject(jobs.add(view, work), "an earlier piece of it was rejected")
                elif self._resized[view.index] and leader.run is not None:
                    self._go_on(jobs.add(view, work), leader.run.node_ids)
                else:
                    self._arrivals.add(view, work)

    def _submitted(self, view: JobView, now: float) -> JobView:
        time = now + view.think_time if view.think_time > 0 else now
        if abs(time - view.submit) < _ROUNDING and view.submit >= now:
            time = view.submit
        elif view.think_time > self._session_gap:
            time = max(now, view.submit + DAY * ceil((time - view.submit) / DAY))
        self.submit_times[view.index] = time
        shift = time - view.submit
        return replace(
            view, submit=time, eligible=view.eligible + shift, deadline=view.deadline + shift, think_time=nan
        )

    def _go_on(self, job: Job, nodes: Column | None) -> None:
        if not start_unasked(self.jobs, job, None if nodes is None else nodes.tolist(), "resized"):
            self.jobs.submit(job)


def start_unasked(jobs: Jobs, job: Job, nodes: list[int] | None, reason: str, queue: str | None = None) -> bool:
    """Start a job that no policy has seen: on `nodes`, or else anywhere. Return whether there was room."""
    for choice in (nodes, None) if nodes and jobs.planner.plans_nodes else (None,):
        try:
            jobs.start(job, job.view.limit, choice, 0, False, reason, queue)
        except RefusalError:
            continue
        return True
    return False
