"""What a log says happened, as the rules read it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.sizing import size_jobs
from workloads import Workload
from workloads._common.units import HOUR, MINUTE
from workloads._common.usage import Usage
from workloads.table import Column, factorize

_LONG_RUN = 2 * HOUR
_LEAST_PACE = 0.01


@dataclass(frozen=True, eq=False)
class Record:
    """The jobs that have a recorded start, sized on a resolved cluster. The rules judge `first` to `last`."""

    jobs: Workload
    cluster: Cluster
    first: float
    last: float
    pace: float
    """What the rules' durations are multiplied by: 1, or less where even the long jobs are short."""

    @classmethod
    def of(cls, workload: Workload, cluster: Cluster, first: float, last: float) -> Record:
        """The record of a log, without the jobs that had ended long before `first` or came after `last`."""
        jobs = size_jobs(workload.take(~np.isnan(workload["recorded_start"])), cluster)
        pace = float(np.clip(np.quantile(jobs["run"], 0.95) / _LONG_RUN, _LEAST_PACE, 1))
        near = (jobs["recorded_start"] + jobs["run"] >= first - (last - first)) & (jobs["submit"] <= last)
        return cls(jobs.take(near), cluster, first, last, pace)

    def before(self, time: float) -> Record:
        """What a log written at this time would hold: the jobs that had started, with their run times so far."""
        jobs = self.jobs.take(self.start < time)
        return replace(
            self, jobs=jobs.with_columns(run=np.minimum(jobs["run"], time - jobs["recorded_start"])), last=time
        )

    def __len__(self) -> int:
        return len(self.jobs)

    @property
    def patience(self) -> float:
        """A shorter wait may be the scheduler's own delay, and proves nothing."""
        return 10 * MINUTE * self.pace

    @property
    def start(self) -> Column:
        return self.jobs["recorded_start"]

    @property
    def cores(self) -> Column:
        return self.jobs["cores"]

    @cached_property
    def end(self) -> Column:
        return np.asarray(self.start + self.jobs["run"])

    @cached_property
    def ready(self) -> Column:
        """From when the log shows no reason for each job to wait. A throttle or a dependency may explain it all."""
        jobs = self.jobs
        explained = (jobs["throttle"] > 0) | ((jobs["depends"] != "") & np.isnan(jobs["eligible"]))
        return np.where(explained, self.start, np.minimum(np.fmax(jobs["submit"], jobs["eligible"]), self.start))

    @cached_property
    def wait(self) -> Column:
        """From `ready` to the start."""
        return np.asarray(self.start - self.ready)

    @cached_property
    def limit(self) -> Column:
        """The time limit, or the run time where the log has none."""
        return np.where(np.isnan(self.jobs["limit"]), np.maximum(self.jobs["run"], 1), self.jobs["limit"])

    @cached_property
    def inside(self) -> Column:
        """Whether each job started in the time that is judged."""
        return (self.start >= self.first) & (self.start <= self.last)

    @cached_property
    def named_once(self) -> Column:
        """Whether each job's id is its alone, so that a table can name it."""
        codes = self.groups("job_id")
        return np.asarray(np.bincount(codes)[codes] == 1)

    @cached_property
    def usage(self) -> Usage:
        """The slots in use."""
        return Usage.of(self.start, self.end, self.cores)

    def tells_apart(self, column: str) -> bool:
        """Whether the jobs differ in this column."""
        return column in self.jobs.columns and bool(self.groups(column).any())

    def groups(self, *columns: str) -> Column:
        """A number from 0 for each job, which is equal for those that agree in these columns."""
        if columns not in self._groups:
            if len(columns) == 1:
                values = self.jobs[columns[0]]
                codes = factorize(values)[1] if values.dtype == object else np.unique(values, return_inverse=True)[1]
            else:
                codes = np.zeros(len(self), dtype=np.int64)
                for column in filter(self.tells_apart, columns):
                    codes = np.unique(codes * len(self) + self.groups(column), return_inverse=True)[1]
            self._groups[columns] = codes
        return self._groups[columns]

    @cached_property
    def _groups(self) -> dict[tuple[str, ...], Column]:
        return {}


class Lanes:
    """Lays the timelines of many groups end to end, so that one sorted array answers for all of them."""

    def __init__(self, groups: Column, start: Column, end: Column) -> None:
        self._groups, self._origin = groups, float(start.min()) - 1
        self._length = float(np.ceil(end.max() - self._origin)) + 1
        self._start, self._end = self.place(slice(None), start), self.place(slice(None), end)

    def place(self, rows: Column | slice, times: Column) -> Column:
        """Where these times lie in the lanes of these rows."""
        return np.asarray(self._groups[rows] * self._length + np.clip(times - self._origin, 0, self._length - 1))

    def usage(self, amount: Column | float = 1) -> Usage:
        """What each group's rows hold together. Look it up by `place`."""
        return Usage.of(self._start, self._end, amount)

    def just_ended(self, within: float) -> Column:
        """For each row, the one of its group that ended last, at most this long before it started; else -1."""
        ran = np.flatnonzero(self._end > self._start)
        ran = np.append(-1, ran[np.argsort(self._end[ran], kind="stable")])
        last = ran[np.searchsorted(self._end[ran[1:]], self._start, side="right")]
        return np.where((self._groups[last] == self._groups) & (self._start - self._end[last] <= within), last, -1)


def members_of(codes: Column) -> list[Column]:
    """For each code from 0 to the highest, the positions that hold it, rising."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
