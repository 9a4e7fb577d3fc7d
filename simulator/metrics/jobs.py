"""Figures about jobs: waits and slowdowns, overall and by group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.series import queued_since
from simulator.metrics.window import WHOLE_RUN, Window
from workloads.table import Column, factorize

SLOWDOWN_BOUND = 10.0
_SIZE_CLASSES = (1, 4, 16, 64, 256, 1024, 4096)


@dataclass(frozen=True)
class JobFigures:
    """One value for each job submitted in the window."""

    rows: Column
    """Its first attempt."""
    wait: Column
    last_end: Column
    bounded_slowdown: Column
    requeued: Column
    core_seconds: Column

    @classmethod
    def of(cls, schedule: Schedule, window: Window = WHOLE_RUN) -> JobFigures:
        measured = window.measured(schedule["submit"][schedule.first_rows])
        rows = schedule.first_rows[measured]
        submit, last_end = schedule["submit"][rows], schedule["end"][schedule.last_rows[measured]]
        wait = schedule["start"][rows] - submit

        def per_job(values: Column) -> Column:
            sums: Column = np.bincount(schedule["job"], values)[schedule["job"][rows]]
            return sums

        return cls(
            rows,
            wait,
            last_end,
            bounded_slowdown(last_end - submit, schedule["run"][rows]),
            requeued=per_job(schedule["start"] - queued_since(schedule)) - wait,
            core_seconds=per_job(schedule["cores"] * (schedule["end"] - schedule["start"])),
        )


def bounded_slowdown(turnaround: Column, run: Column) -> Column:
    slowdown: Column = np.maximum(1.0, turnaround / np.maximum(run, SLOWDOWN_BOUND))
    return slowdown


def groupings(schedule: Schedule, rows: Column) -> dict[str, tuple[list[str], Column]]:
    """For size, and for user and queue where known: the groups' names, and the group of each of `rows`."""
    lows = [1, *(high + 1 for high in _SIZE_CLASSES)]
    sizes = [f"{low}-{high}" if low < high else str(low) for low, high in zip(lows, _SIZE_CLASSES, strict=False)]
    found = {"size": ([*sizes, f"{lows[-1]}+"], np.searchsorted(_SIZE_CLASSES, schedule["nodes"][rows]))}
    return found | {name: factorize(schedule[name][rows]) for name in ("user", "queue") if name in schedule.columns}


def breakdown(figures: JobFigures, names: list[str], codes: Column) -> dict[str, dict[str, Any]]:
    """The figures of each group that has jobs."""
    by_wait = np.argsort(figures.wait)
    # Narrow codes get NumPy's radix sort.
    waits = figures.wait[by_wait][np.argsort(codes[by_wait].astype(np.min_scalar_type(len(names))), kind="stable")]
    present = np.flatnonzero(np.bincount(codes))
    counts = np.bincount(codes)[present]
    firsts = np.cumsum(counts) - counts

    def quantile(share: float) -> Column:
        return np.asarray(np.interp(firsts + share * (counts - 1), np.arange(len(waits)), waits))

    table = {
        "jobs": counts,
        "core_seconds": np.bincount(codes, figures.core_seconds)[present],
        "mean_wait": np.bincount(codes, figures.wait)[present] / counts,
        "median_wait": quantile(0.5),
        "p95_wait": quantile(0.95),
        "max_wait": waits[firsts + counts - 1],
        "mean_bounded_slowdown": np.bincount(codes, figures.bounded_slowdown)[present] / counts,
    }
    rows = zip(present.tolist(), *(values.tolist() for values in table.values()), strict=True)
    return {names[code]: dict(zip(table, values, strict=True)) for code, *values in rows}
