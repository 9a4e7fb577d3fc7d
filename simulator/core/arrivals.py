"""Jobs as they enter a run: from a log, in submit order, or one by one from elsewhere."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf

from simulator.core.events import EventSource
from simulator.core.jobs import Jobs
from simulator.core.views import JobView, job_views
from workloads import Workload
from workloads.table import Column

_BATCH = 4096


class Arrivals(EventSource):
    """Submits these `rows` of `log`, none before `start`. Views are made a batch at a time, so few are ever alive."""

    def __init__(self, jobs: Jobs, log: Workload, rows: Column, capacity: int, start: float) -> None:
        super().__init__(jobs)
        self._log = log
        self._rows = rows
        self._capacity = capacity
        self._start = start
        # The present batch, last first.
        self._views: list[JobView] = []
        self._work: list[float] = []
        self._added: list[tuple[float, int, JobView, float]] = []
        self._look_ahead()

    def add(self, view: JobView, work: float) -> None:
        """Submit one more job, at its submit time."""
        heappush(self._added, (view.submit, view.index, view, work))

    def peek(self) -> float:
        return min(self._next_time, self._added[0][0]) if self._added else self._next_time

    def fire(self, now: float) -> None:
        while self.peek() <= now:
            if self._added and (self._next_time > now or self._added[0] < (now, self._views[-1].index)):
                _, _, view, work = heappop(self._added)
            else:
                view, work = self._views.pop(), self._work.pop()
                self._look_ahead()
            self.jobs.submit(self.jobs.add(view, work))

    def _look_ahead(self) -> None:
        if not self._views and len(self._rows):
            rows, self._rows = self._rows[:_BATCH][::-1], self._rows[_BATCH:]
            batch = self._log.take(rows)
            self._views, self._work = job_views(batch, rows, self._capacity), batch["run"].tolist()
        submit: float = self._views[-1].submit if self._views else inf
        self._next_time = max(self._start, submit)
