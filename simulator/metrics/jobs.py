"""Metrics of jobs: waits and slowdowns, overall and by group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.series import queued_since
from simulator.metrics.window import WHOLE_RUN, Window
from workloads.table import Column, factorize

SLOWDOWN_BOUND = 10.0
_SIZE_CLASSES = ["1", "2-4", "5-16", "17-64", "65-256", "257-1024", "1025-4096", "4097+"]


@dataclass(frozen=True)
class JobMetrics:
    """One value for each job submitted in the window."""

    rows: Column
    """Its first attempt."""
    wait: Column
    last_end: Column
    bounded_slowdown: Column
    requeued: Column
    core_seconds: Column

    @classmethod
    def of(cls, schedule: Schedule, window: Window = WHOLE_RUN) -> JobMetrics:
        measured = window.measured(schedule["submit"][schedule.first_rows])
        rows = schedule.first_rows[measured]
        submit, last_end = schedule["submit"][rows], schedule["end"][schedule.last_rows[measured]]
        wait = schedule["start"][rows] - submit

        job = schedule["job"]
        return cls(
            rows,
            wait,
            last_end,
            np.maximum(1.0, (last_end - submit) / np.maximum(schedule["run"][rows], SLOWDOWN_BOUND)),
            requeued=np.bincount(job, schedule["start"] - queued_since(schedule))[job[rows]] - wait,
            core_seconds=np.bincount(job, schedule["cores"] * (schedule["end"] - schedule["start"]))[job[rows]],
        )


JobFigures = JobMetrics


def grouping(schedule: Schedule, by: str, rows: Column) -> tuple[list[str], Column]:
    """The names of the groups by "size" or by a column of text, and the group of each of `rows`."""
    if by == "size":
        return _SIZE_CLASSES, np.searchsorted(4 ** np.arange(len(_SIZE_CLASSES) - 1), schedule["nodes"][rows])
    return factorize(schedule[by][rows])


def breakdown(jobs: JobMetrics, names: list[str], codes: Column) -> dict[str, dict[str, Any]]:
    """The metrics of each group that has jobs."""
    by_wait = np.argsort(jobs.wait)
    # Narrow codes get NumPy's radix sort.
    waits = jobs.wait[by_wait][np.argsort(codes[by_wait].astype(np.min_scalar_type(len(names))), kind="stable")]
    present = np.flatnonzero(np.bincount(codes))
    counts = np.bincount(codes)[present]
    firsts = np.cumsum(counts) - counts

    def quantile(share: float) -> Column:
        return np.asarray(np.interp(firsts + share * (counts - 1), np.arange(len(waits)), waits))

    table = {
        "jobs": counts,
        "core_seconds": np.bincount(codes, jobs.core_seconds)[present],
        "mean_wait": np.bincount(codes, jobs.wait)[present] / counts,
        "median_wait": quantile(0.5),
        "p95_wait": quantile(0.95),
        "max_wait": waits[firsts + counts - 1],
        "mean_bounded_slowdown": np.bincount(codes, jobs.bounded_slowdown)[present] / counts,
    }
    rows = zip(present.tolist(), *(values.tolist() for values in table.values()), strict=True)
    return {names[code]: dict(zip(table, values, strict=True)) for code, *values in rows}
