"""The headline metrics of a schedule, recorded or simulated."""

from collections import Counter
from typing import Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.drain import DrainSettings, drain_loss
from simulator.metrics.groups import size_noun, waits_by_group
from simulator.metrics.jobs import JobMetrics
from simulator.metrics.resources import resource_use
from simulator.metrics.series import queued_since, slots_in_use, successive_rows, time_within
from simulator.metrics.shares import Associations, account_shares
from simulator.metrics.steady import busy_span, steady_span, window_advice
from simulator.metrics.window import WHOLE_RUN, Window
from workloads._common.usage import Usage, share_or_zero

NEARLY_FULL = 0.95


def summarize(
    schedule: Schedule, window: Window = WHOLE_RUN, drain: DrainSettings | None = None, associations: Associations = ()
) -> dict[str, Any]:
    """The metrics of the window, as plain JSON. docs/reference/metrics.md defines every key."""
    jobs = JobMetrics.of(schedule, window)
    use, since = slots_in_use(schedule), queued_since(schedule)
    start, end = window.span(schedule)
    makespan = end - start
    levels, durations = use.spells(start, end)
    waited = np.flatnonzero(since != schedule["start"])
    queue = Usage.of(since[waited], schedule["start"][waited])
    queued, queued_for = queue.spells(start, end)
    capacity = schedule.cluster.slot_count
    busy = busy_span(schedule, use) if window == WHOLE_RUN else None
    steady = steady_span(schedule, *busy) if busy else None
    resources = resource_use(schedule, (start, end), steady, queue)
    states = _count_states(schedule)
    shares = account_shares(schedule, since, start, end, associations)
    return {
        "makespan": makespan,
        "makespan_lower_bound": _makespan_lower_bound(schedule) if window == WHOLE_RUN else None,
        "utilization": share_or_zero(np.sum(levels * durations), capacity * makespan),
        "steady_utilization": resources["cores"].get("steady_utilization"),
        "cpu_utilization": _cpu_utilization(schedule, start, end),
        "time_above_95": share_or_zero(durations[levels > NEARLY_FULL * capacity].sum(), makespan),
        "drain_loss": drain_loss(schedule, use, drain or DrainSettings(), window),
        "mean_wait": float(jobs.wait.mean()),
        "median_wait": jobs.wait_quantile(0.5),
        "p95_wait": jobs.wait_quantile(0.95),
        "max_wait": float(jobs.wait.max()),
        "mean_eligible_wait": _mean_eligible_wait(schedule, jobs),
        **_time_between_attempts(schedule, window, len(jobs.rows)),
        "mean_bounded_slowdown": float(jobs.bounded_slowdown.mean()),
        "mean_queue_length": share_or_zero(np.sum(queued * queued_for), makespan),
        "max_queue_length": int(queued.max(initial=0)),
        "deadlines_missed": _deadlines_missed(schedule, jobs),
        **_preemptions(schedule, window, states),
        "resources": resources,
        **({"account_shares": shares} if shares else {}),
        "node_noun": schedule.node_noun,
        "size_noun": size_noun(schedule),
        "window": {"start": start, "end": end, "jobs": len(jobs.rows), "whole_run": window == WHOLE_RUN},
        "attempts": states,
        **waits_by_group(schedule, jobs),
        "warnings": window_advice(*busy, start, end) if busy else [],
    }


def _count_states(schedule: Schedule) -> dict[str, int]:
    states = schedule["state"].tolist()
    return {states[0]: len(states)} if states.count(states[0]) == len(states) else dict(Counter(states))


def _time_between_attempts(schedule: Schedule, window: Window, jobs: int) -> dict[str, float]:
    before, after = successive_rows(schedule)
    gaps = (schedule["start"][after] - schedule["end"][before]) * window.holds(schedule["submit"][before]) / jobs
    suspended = schedule["state"][before] == "suspended"
    return {"mean_requeued_time": float(gaps[~suspended].sum()), "mean_suspended_time": float(gaps[suspended].sum())}


def _preemptions(schedule: Schedule, window: Window, states: dict[str, int]) -> dict[str, float]:
    """Of the jobs submitted in the window. A suspended job loses no work, and one that checkpoints only its restart."""
    if not states.keys() & {"preempted", "suspended"}:
        return {"preemptions": 0, "lost_work": 0.0}
    measured = window.holds(schedule["submit"])
    preempted, suspended = (np.flatnonzero(measured & (schedule["state"] == one)) for one in ("preempted", "suspended"))
    # What a job did before a suspension is lost too, if that attempt is preempted later.
    lost, work, useful = np.zeros(len(schedule), dtype=bool), schedule["work"], schedule["useful"]
    lost[preempted] = True
    kept = np.divide(useful, work, out=np.zeros(len(work)), where=(work > 0) & schedule.simulated)
    if len(suspended):
        for before, after in reversed(np.transpose(successive_rows(schedule)).tolist()):
            if lost[after] and not kept[after] and schedule["state"][before] == "suspended":
                lost[before], kept[before] = True, 0.0
    held = schedule["cores"] * (schedule["end"] - schedule["start"])
    return {"preemptions": len(preempted) + len(suspended), "lost_work": float(np.sum((held * (1 - kept))[lost]))}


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
    inside = time_within(schedule, start, end)
    cpu_time = np.nansum(np.minimum(schedule["cpu_time"], held) * inside / np.where(duration > 0, duration, 1))
    return share_or_zero(cpu_time, schedule.cluster.core_count * (end - start))


def _mean_eligible_wait(schedule: Schedule, jobs: JobMetrics) -> float | None:
    if "eligible" not in schedule.columns:
        return None
    eligible = np.fmax(schedule["eligible"], schedule["submit"])[jobs.rows]
    return float(np.maximum(0.0, schedule["start"][jobs.rows] - eligible).mean())


def _deadlines_missed(schedule: Schedule, jobs: JobMetrics) -> float | None:
    if "deadline" not in schedule.columns:
        return None
    deadline = schedule["deadline"][jobs.rows]
    due = ~np.isnan(deadline)
    return float(np.mean(jobs.last_end[due] > deadline[due])) if due.any() else None
