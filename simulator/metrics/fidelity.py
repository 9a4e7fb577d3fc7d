"""How close a replay comes to the waits that its log records."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.groups import grouping, order_by_group
from simulator.metrics.window import WHOLE_RUN, Window
from workloads._common.units import DAY, MINUTE, format_duration
from workloads._common.usage import Usage
from workloads.table import Column

MOVING_SPAN = 14 * DAY
FAR_OFF = 0.25
"""The relative error of the mean wait beyond which the summary warns."""

_STEPS_PER_SPAN = 14
_SPARSE = 0.1
_NEGLIGIBLE = MINUTE / 2
# A few per cent of error in the mean is noise, so a cause is named only if it accounts for more.
_TELLING_SHARE = 0.1


@dataclass(frozen=True)
class WaitPairs:
    """The jobs of the window that have a recorded start, in submit order."""

    rows: Column
    submit: Column
    recorded: Column
    simulated: Column

    @classmethod
    def of(cls, schedule: Schedule, window: Window = WHOLE_RUN) -> WaitPairs | None:
        """None unless the schedule is a replay of a log with starts."""
        if not schedule.simulated or "recorded_start" not in schedule.columns:
            return None
        rows = schedule.first_rows
        rows = rows[window.holds(schedule["submit"][rows]) & ~np.isnan(schedule["recorded_start"][rows])]
        if not len(rows):
            return None
        rows = rows[np.argsort(schedule["submit"][rows], kind="stable")]
        submit = schedule["submit"][rows]
        recorded = np.maximum(0.0, schedule["recorded_start"][rows] - submit)
        return cls(rows, submit, recorded, schedule["start"][rows] - submit)

    def moving_means(self, span: float) -> tuple[Column, Column, Column]:
        """The middle of each `span`, and the recorded and simulated mean waits of the jobs submitted in it.

        Spans with far fewer jobs than usual are left out: a cut log's lead-in holds only the jobs that waited longest.
        """
        step = span / _STEPS_PER_SPAN
        last = (self.submit[-1] - self.submit[0] - span) // step
        # Only spans that hold a job are made, so a stray date decades away costs nothing.
        steps = np.floor((self.submit - self.submit[0]) / step)
        holding = steps[np.diff(steps, prepend=-1) > 0, None] - np.arange(_STEPS_PER_SPAN)
        starts = self.submit[0] + step * np.unique(holding[(holding >= 0) & (holding <= last)])
        first, stop = np.searchsorted(self.submit, starts), np.searchsorted(self.submit, starts + span)
        busy = stop - first >= max(1, _SPARSE * np.median(stop - first) if len(starts) else 0)
        starts, first, stop, jobs = starts[busy], first[busy], stop[busy], (stop - first)[busy]
        recorded, simulated = (np.concatenate([[0.0], np.cumsum(waits)]) for waits in (self.recorded, self.simulated))
        return starts + span / 2, (recorded[stop] - recorded[first]) / jobs, (simulated[stop] - simulated[first]) / jobs


def fidelity(schedule: Schedule, window: Window = WHOLE_RUN) -> dict[str, Any] | None:
    """The replay beside the record; None if the log has no starts. docs/guides/fidelity.md defines every key."""
    pairs = WaitPairs.of(schedule, window)
    if pairs is None:
        return None
    _, recorded, simulated = pairs.moving_means(MOVING_SPAN)
    metrics = _side_by_side(pairs.recorded, pairs.simulated) | {
        "median_start_error": _median(np.abs(pairs.simulated - pairs.recorded)),
        "moving_mean_relative_error": _ratio(np.abs(simulated - recorded).sum(), recorded.sum()),
    }
    for by in ("size", *{"queue"} & schedule.columns.keys()):
        metrics[f"by_{by}"] = _by_group(pairs, *grouping(schedule, by, pairs.rows))
    return metrics | {"warnings": _warnings(schedule, pairs, metrics)}


def _by_group(pairs: WaitPairs, names: list[str], codes: Column) -> dict[str, dict[str, Any]]:
    order = order_by_group(codes, len(names))
    members = np.split(order, np.cumsum(np.bincount(codes, minlength=len(names)))[:-1])
    return {
        name: _side_by_side(pairs.recorded[jobs], pairs.simulated[jobs])
        for name, jobs in zip(names, members, strict=True)
        if len(jobs)
    }


def _side_by_side(recorded: Column, simulated: Column) -> dict[str, Any]:
    recorded_mean, simulated_mean = float(recorded.mean()), float(simulated.mean())
    return {
        "jobs": len(recorded),
        "recorded_mean_wait": recorded_mean,
        "simulated_mean_wait": simulated_mean,
        "mean_wait_relative_error": _ratio(simulated_mean - recorded_mean, recorded_mean),
        "recorded_median_wait": _median(recorded),
        "simulated_median_wait": _median(simulated),
    }


def _median(values: Column) -> float:
    """Several times faster than NumPy's, whose selection is slow among many equal values."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


def _warnings(schedule: Schedule, pairs: WaitPairs, metrics: dict[str, Any]) -> list[str]:
    recorded, simulated = metrics["recorded_mean_wait"], metrics["simulated_mean_wait"]
    gap = simulated - recorded
    if abs(gap) <= max(FAR_OFF * recorded, _NEGLIGIBLE):
        return _warning_of_swings(metrics["moving_mean_relative_error"] or 0.0, recorded)
    if gap < 0:
        how_far, causes = f"{-gap / recorded:.0%} below", _causes_of_short_waits(schedule, pairs, -gap)
    else:
        how_far = f"{gap / recorded:.0%} above" if gap < 2 * recorded else "far above"
        causes = _causes_of_long_waits(schedule, pairs)
    return [
        f"This run is far from the log: its mean wait, {format_duration(simulated)}, is {how_far} the recorded "
        f"{format_duration(recorded)}. If you changed the policy, machine or load on purpose, compare it with a "
        f"replay of the real set-up, not with the record. If not, the likely causes are: {'; '.join(causes)}."
    ]


def _warning_of_swings(error: float, recorded: float) -> list[str]:
    if error <= 2 * FAR_OFF or error * recorded <= _NEGLIGIBLE:
        return []
    return [
        f"The mean wait is near the log's, but only because errors cancel: its two-week moving mean is off by "
        f"{error:.0%}. Do not rely on this run for any one period."
    ]


def _causes_of_short_waits(schedule: Schedule, pairs: WaitPairs, gap: float) -> list[str]:
    causes = []
    lead_in = np.fmax(0.0, (pairs.submit + pairs.recorded).min() - pairs.submit)
    if lead_in.mean() > _TELLING_SHARE * gap:
        causes.append(
            f"{np.count_nonzero(lead_in):,} jobs were submitted before the log's first start, behind jobs that it "
            "lacks (set metrics.window.start)"
        )
    if "eligible" in schedule.columns:
        early = np.fmax(0.0, schedule["eligible"][pairs.rows] - schedule["start"][pairs.rows])
        if early.mean() > _TELLING_SHARE * gap:
            causes.append(f"{np.count_nonzero(early):,} jobs started before they were eligible (try --policy slurm)")
    else:
        causes.append("holds and dependencies, which this log does not show")
    if not schedule.blocks:
        causes.append("downtime and reservations (try --infer-outages)")
    return [*causes, "the site's priorities and limits per user or queue"]


def _causes_of_long_waits(schedule: Schedule, pairs: WaitPairs) -> list[str]:
    causes = []
    start = pairs.submit + pairs.recorded
    use = Usage.of(start, start + schedule["run"][pairs.rows], schedule.slots[pairs.rows])
    levels, durations = use.spells(float(start.min()), float(use.times[-1]))
    capacity = schedule.cluster.slot_count
    if durations[levels > capacity].sum() > 0.01 * durations.sum():
        sharing = "" if schedule.cluster.shared else ", or cluster.shared if jobs shared nodes"
        causes.append(
            f"at their recorded starts these jobs take up to {levels.max() / capacity:.0%} of this machine "
            f"(check --nodes and --cores-per-node{sharing})"
        )
    return [*causes, "the site backfilled more freely, or favoured short jobs"]
