"""Planning with predicted run times. Only its limit ends a job, and only its limit counts against a reservation."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf

from msgspec.structs import replace

from simulator.core.events import EventSource
from simulator.core.jobs import Jobs
from simulator.core.views import JobView, RunView
from workloads import InputError


class Predictor:
    """Predicts run times, in seconds. Only `predict` must be written. A prediction above the limit counts as that."""

    def begin(self) -> None:
        """Called before the first job arrives. Set up state here."""

    def predict(self, job: JobView) -> float:
        """The run time of a job that is being submitted."""
        raise NotImplementedError(f"{type(self).__name__} needs a method predict(self, job)")

    def correct(self, job: JobView, count: int) -> float:
        """A longer run time for a job that has outlived `count` predictions. The first was `job.estimate`."""
        return job.limit

    def learn(self, job: JobView, run_time: float) -> None:
        """A job has ended, after this long."""


class Predictions(EventSource):
    """Gives each job its estimate, and moves the expected end of an attempt that outlives it."""

    def __init__(self, jobs: Jobs, predictor: Predictor) -> None:
        super().__init__(jobs)
        self._predictor = predictor
        self._on_end = jobs.listeners.on_end
        jobs.estimate, jobs.listeners.on_end = self.estimate, self.on_end
        jobs.listeners.on_start.append(self.on_start)
        self._runs: dict[int, RunView] = {}
        self._expected_ends: list[tuple[float, int, int, RunView]] = []

    def estimate(self, job: JobView) -> JobView:
        estimate = self._predictor.predict(job)
        if not estimate >= 0:
            raise InputError(
                f"{type(self._predictor).__name__} predicts {estimate} s for job {job.id}. Give 0 or more."
            )
        return replace(job, estimate=min(max(float(estimate), 1.0), job.limit))

    def on_start(self, run: RunView) -> None:
        self._runs[run.job.index] = run
        self._expect(run, run.start + run.job.estimate, 1)

    def on_end(self, job: JobView) -> None:
        run = self._runs.pop(job.index)
        if job.index not in self.jobs.live:
            self._predictor.learn(job, self.jobs.now - run.start)
        self._on_end(job)

    def peek(self) -> float:
        ends = self._expected_ends
        while ends and self.jobs.running.get(ends[0][3].job.index) is not ends[0][3]:
            heappop(ends)
        # A correction waits for the next pass, and calls for none of its own: it frees nothing.
        return self.jobs.now if ends and ends[0][0] <= self.jobs.now else inf

    def fire(self, now: float) -> None:
        while self.peek() <= now:
            end, _, count, run = heappop(self._expected_ends)
            later = run.start + self._predictor.correct(run.job, count)
            later = min(later, run.limit_end) if later > end else run.limit_end
            self.jobs.planner.expect(run, later)
            self._expect(run, later, count + 1)

    def _expect(self, run: RunView, end: float, count: int) -> None:
        if end < run.limit_end:
            heappush(self._expected_ends, (end, run.row, count, run))
