"""Jobs as they enter a run: from a log, in submit order, or one by one from outside."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf

from simulator.core.events import EventSource
from simulator.core.jobs import Jobs
from simulator.core.views import JobView, job_views
from workloads import Workload

_BATCH = 4096


class Arrivals(EventSource):
    """Submits the rows of `log`, none before `start`. Views are made a batch at a time."""

    def __init__(self, jobs: Jobs, log: Workload, capacity: int, start: float) -> None:
        super().__init__(jobs)
        self._log = log
        self._capacity = capacity
        self._start = start
        self._next_row = 0
        # The present batch, last first.
        self._views: list[JobView] = []
        self._work: list[float] = []
        self._added: list[tuple[float, int, JobView, float]] = []
        self._look_ahead()

    def add(self, view: JobView, work: float) -> None:
        """Submit a job that is not in the log, at its submit time."""
        heappush(self._added, (view.submit, view.index, view, work))

    def peek(self) -> float:
        return min(self._next_time, self._added[0][0]) if self._added else self._next_time

    def fire(self, now: float) -> None:
        jobs = self.jobs
        while self._next_time <= now:
            view, work = self._views.pop(), self._work.pop()
            self._look_ahead()
            if not jobs.submitted[view.index]:  # it may have been running from the outset
                jobs.submit(jobs.add(view, work))
        while self._added and self._added[0][0] <= now:
            _, _, view, work = heappop(self._added)
            jobs.submit(jobs.add(view, work))

    def _look_ahead(self) -> None:
        if not self._views and self._next_row < len(self._log):
            rows = range(self._next_row, min(self._next_row + _BATCH, len(self._log)))
            self._views = job_views(self._log, rows, self._capacity)[::-1]
            self._work = self._log["run"][rows.start : rows.stop][::-1].tolist()
            self._next_row = rows.stop
        self._next_time = max(self._start, self._views[-1].submit) if self._views else inf
