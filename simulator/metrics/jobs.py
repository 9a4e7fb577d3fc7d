"""The waits and slowdowns of jobs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.window import WHOLE_RUN, Window
from workloads.table import Column

SLOWDOWN_BOUND = 10.0


@dataclass(frozen=True)
class JobMetrics:
    """One value for each job submitted in the window."""

    rows: Column
    """Its first attempt."""
    wait: Column
    last_end: Column
    bounded_slowdown: Column
    core_seconds: Column

    @classmethod
    def of(cls, schedule: Schedule, window: Window = WHOLE_RUN) -> JobMetrics:
        """It is an error if no job was submitted in the window."""
        rows, last_rows = schedule.first_rows, schedule.last_rows
        if window != WHOLE_RUN:
            measured = window.measured(schedule["submit"][rows])
            rows, last_rows = rows[measured], last_rows[measured]
        submit, last_end, job = schedule["submit"][rows], schedule["end"][last_rows], schedule["job"]
        slowdown = np.maximum(1.0, (last_end - submit) / np.maximum(schedule["run"][rows], SLOWDOWN_BOUND))
        core_seconds = np.bincount(job, schedule["cores"] * (schedule["end"] - schedule["start"]))[job[rows]]
        return cls(rows, schedule["start"][rows] - submit, last_end, slowdown, core_seconds)

    @cached_property
    def by_wait(self) -> Column:
        """Their places, from the shortest wait. Many are 0, and ties slow a sort down."""
        waited = np.flatnonzero(self.wait > 0)
        return np.concatenate([np.flatnonzero(self.wait <= 0), waited[np.argsort(self.wait[waited])]])

    def wait_quantile(self, share: float) -> float:
        """Interpolated between the two nearest waits."""
        place = share * (len(self.wait) - 1)
        below, above = self.wait[self.by_wait[[floor(place), ceil(place)]]]
        return float(below + (above - below) * (place % 1))
