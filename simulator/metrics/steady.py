"""A log begins and ends nearly empty. This finds the part of a run without that lead-in and tail."""

import numpy as np

from simulator.core.schedule import Schedule
from workloads._common.units import format_duration
from workloads._common.usage import Usage

NEARLY_EMPTY = "The machine is nearly empty"
# A window is advised when the first and last 1% of the work take this much of the makespan.
_SPARSE_WORK, _SPARSE_TIME = 0.01, 0.1
_FEWEST_JOBS = 200


def busy_span(schedule: Schedule, use: Usage) -> tuple[float, float] | None:
    """When all but the first and last 1% of the work was done. None for a handful of jobs."""
    areas = np.append(0.0, np.cumsum(use.levels[:-1] * np.diff(use.times)))
    if len(schedule) < _FEWEST_JOBS or not areas[-1]:
        return None
    first, last = np.interp([_SPARSE_WORK * areas[-1], (1 - _SPARSE_WORK) * areas[-1]], areas, use.times).tolist()
    return first, last


def steady_span(schedule: Schedule, first: float, last: float) -> tuple[float, float]:
    """After the last submission the machine only drains, unless the jobs came as a batch."""
    submit = schedule["submit"]
    if "part_of" in schedule.columns and (whole := schedule["part_of"] == "").any():
        submit = submit[whole]  # the pieces of a chain go on arriving in the tail
    closes = float(submit.max())
    return first, min(last, closes) if closes - first > (last - first) / 4 else last


def window_advice(first: float, last: float, start: float, end: float) -> list[str]:
    """A warning if the run from `start` to `end` is much longer than its busy span."""
    sparse = (end - start) - (last - first)
    if sparse < _SPARSE_TIME * (end - start):
        return []
    return [
        f"{NEARLY_EMPTY} for {format_duration(sparse)} at the start and end, which lowers the "
        f"utilization. Measure the rest with --set metrics.window.start={first - start:.0f} "
        f"--set metrics.window.end={last - start:.0f}"
    ]
