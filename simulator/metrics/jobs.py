"""The waits and slowdowns of jobs."""

from __future__ import annotations

from dataclasses import dataclass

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
