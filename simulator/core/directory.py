"""Looks jobs up by the names that other jobs know them by, so that no policy need remember every job."""

from __future__ import annotations

from collections import defaultdict
from math import nan
from typing import NamedTuple

from simulator.core.jobs import ENDED, Jobs, JobState
from workloads import Workload


class JobStatus(NamedTuple):
    """How far a job has come. Times that have not come yet are NaN."""

    job: int
    """Its index, or -1 if it was rejected before the run."""
    state: JobState
    outcome: str
    start: float
    end: float


class Directory:
    """`log` has the jobs of the run, and `asked` those that were rejected before it as well."""

    def __init__(self, jobs: Jobs, log: Workload, asked: Workload) -> None:
        self._jobs = jobs
        self._log = log
        self._asked = asked
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_array: dict[str, list[int]] = defaultdict(list)
        self._impossible: set[str] | None = None
        # By index, as far as the attempts have been read.
        self._first_rows: dict[int, int] = {}
        self._last_rows: dict[int, int] = {}
        self._rows_read = 0

    def add(self, index: int, job_id: object, array: str) -> None:
        self._by_id[str(job_id)].append(index)
        if array:
            self._by_array[array].append(index)

    def outcome(self, index: int) -> str:
        outcome = self._jobs.outcomes.get(index, "" if index in self._jobs.live else "completed")
        if outcome == "completed" and "recorded_state" in self._log.columns and index < len(self._log):
            return self._log["recorded_state"][index] or outcome
        return outcome

    def find(self, name: str) -> list[JobStatus]:
        impossible = [JobStatus(-1, ENDED, "rejected", nan, nan)] if name in self._read_up() else []
        submitted = self._jobs.submitted
        tasks = [self._status(index) for index in self._by_array.get(name, ()) if submitted[index]]
        namesakes = [index for index in self._by_id.get(name, ()) if submitted[index]]
        return tasks + impossible if tasks or not namesakes else [self._status(namesakes[-1])]

    def _read_up(self) -> set[str]:
        """Index what is new. Return the ids and arrays of the jobs that were rejected before the run."""
        if self._impossible is None:  # most runs never ask
            for index, job in enumerate(zip(self._log["job_id"].tolist(), self._log["array"].tolist(), strict=True)):
                self.add(index, *job)
            asked = zip(map(str, self._asked["job_id"].tolist()), self._asked["array"].tolist(), strict=True)
            self._impossible = {name for job in asked if job[0] not in self._by_id for name in job}
        attempts = self._jobs.attempts
        for row in range(self._rows_read, len(attempts.ends)):
            self._first_rows.setdefault(attempts.job_of(row), row)
            self._last_rows[attempts.job_of(row)] = row
        self._rows_read = len(attempts.ends)
        return self._impossible

    def _status(self, index: int) -> JobStatus:
        attempts, live, has_run = self._jobs.attempts, self._jobs.live.get(index), index in self._first_rows
        start = attempts.start_of(self._first_rows[index]) if has_run else nan
        end = attempts.ends[self._last_rows[index]] if has_run and live is None else nan
        return JobStatus(index, ENDED if live is None else live.state, self.outcome(index), start, end)
