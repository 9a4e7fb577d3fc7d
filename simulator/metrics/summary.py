"""The headline metrics of a schedule, recorded or simulated."""

from collections import Counter
from typing import Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.drain import DrainSettings, drain_loss
from simulator.metrics.jobs import JobMetrics, breakdown, grouping
from simulator.metrics.series import queue_length, slots_in_use
from simulator.metrics.window import WHOLE_RUN, Window
from workloads._common.units import format_duration
from workloads._common.usage import Usage, share_or_zero

NEARLY_FULL = 0.95
# A window is advised when the first and last 1% of the work take this much of the makespan.
_SPARSE_WORK, _SPARSE_TIME = 0.01, 0.1
_FEWEST_JOBS_TO_ADVISE = 200


def summarize(schedule: Schedule, window: Window = WHOLE_RUN, drain: DrainSettings | None = None) -> dict[str, Any]:
    """The metrics of the window, as plain JSON. docs/reference/metrics.md defines every key."""
    jobs = JobMetrics.of(schedule, window)
    use = slots_in_use(schedule)
    start, end = window.span(schedule)
    makespan = end - start
    levels, durations = use.spells(start, end)
    queued, queued_for = queue_length(schedule).spells(start, end)
    capacity = schedule.cluster.slot_count
    median_wait, p95_wait = np.quantile(jobs.wait, [0.5, 0.95]).tolist()
    groups = [by for by in ("size", "user", "queue") if by == "size" or by in schedule.columns]
    return {
        "makespan": makespan,
        "makespan_lower_bound": _makespan_lower_bound(schedule) if window == WHOLE_RUN else None,
        "utilization": share_or_zero(np.sum(levels * durations), capacity * makespan),
        "cpu_utilization": _cpu_utilization(schedule, start, end),
        "time_above_95": share_or_zero(durations[levels > NEARLY_FULL * capacity].sum(), makespan),
        "drain_loss": drain_loss(schedule, use, drain or DrainSettings(), window),
        "mean_wait": float(jobs.wait.mean()),
        "median_wait": median_wait,
        "p95_wait": p95_wait,
        "max_wait": float(jobs.wait.max()),
        "mean_eligible_wait": _mean_eligible_wait(schedule, jobs),
        "mean_requeued_time": float(jobs.requeued.mean()),
        "mean_bounded_slowdown": float(jobs.bounded_slowdown.mean()),
        "mean_queue_length": share_or_zero(np.sum(queued * queued_for), makespan),
        "max_queue_length": int(queued.max(initial=0)),
        "deadlines_missed": _deadlines_missed(schedule, jobs),
        "window": {"start": start, "end": end, "jobs": len(jobs.rows), "whole_run": window == WHOLE_RUN},
        "attempts": dict(Counter(schedule["state"].tolist())),
        **{f"by_{by}": breakdown(jobs, *grouping(schedule, by, jobs.rows)) for by in groups},
        "warnings": _window_advice(schedule, use, start, end) if window == WHOLE_RUN else [],
    }


def _makespan_lower_bound(schedule: Schedule) -> float:
    """No job ends before submit + run, and the work submitted from any time on needs that long on the whole machine."""
    order = np.argsort(schedule["submit"], kind="stable")[::-1]
    submit, useful = schedule["submit"][order], schedule["useful"][order]
    fastest = max(group.speed for group in schedule.cluster.groups)
    later_work = np.cumsum(useful * schedule.slots[order]) / schedule.cluster.slot_count
    return float(np.max(submit + np.maximum(useful, later_work) / fastest) - submit[-1])


def _cpu_utilization(schedule: Schedule, start: float, end: float) -> float | None:
    """None unless the CPU time is known for nearly all the work, as the metric would be too low."""
    if "cpu_time" not in schedule.columns:
        return None
    duration = schedule["end"] - schedule["start"]
    held = duration * schedule["cores"]
    if held[np.isnan(schedule["cpu_time"])].sum() > 0.01 * held.sum():
        return None
    inside = np.clip(schedule["end"], start, end) - np.clip(schedule["start"], start, end)
    cpu_time = np.nansum(np.minimum(schedule["cpu_time"], held) * inside / np.where(duration > 0, duration, 1))
    return share_or_zero(cpu_time, schedule.cluster.core_count * (end - start))


def _mean_eligible_wait(schedule: Schedule, jobs: JobMetrics) -> float | None:
    if "eligible" not in schedule.columns:
        return None
    eligible = np.fmax(schedule["eligible"], schedule["submit"])[jobs.rows]
    return float(np.maximum(0.0, schedule["start"][jobs.rows] - eligible).mean())


def _deadlines_missed(schedule: Schedule, jobs: JobMetrics) -> float | None:
    deadline = schedule["deadline"][jobs.rows]
    due = ~np.isnan(deadline)
    return float(np.mean(jobs.last_end[due] > deadline[due])) if due.any() else None


def _window_advice(schedule: Schedule, use: Usage, start: float, end: float) -> list[str]:
    areas = use.area_until(use.times)
    if len(schedule) < _FEWEST_JOBS_TO_ADVISE or not areas[-1]:
        return []
    first, last = np.interp([_SPARSE_WORK * areas[-1], (1 - _SPARSE_WORK) * areas[-1]], areas, use.times)
    sparse = (end - start) - (last - first)
    if sparse < _SPARSE_TIME * (end - start):
        return []
    return [
        f"The machine is nearly empty for {format_duration(sparse)} at the start and end, which lowers the "
        f"utilization. Measure the rest with --set metrics.window.start={first - start:.0f} "
        f"--set metrics.window.end={last - start:.0f}"
    ]
