"""The summary's sections on pilots and on opportunistic jobs. docs/studies/alice.md defines every key."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from policies.units import HOUR
from simulator import Column, Metric, Schedule


@dataclass
class PilotRecord:
    """One pilot's life."""

    cores: int
    start: float
    due: float
    left: float
    """Later than `due` if it waited for a payload."""
    rows: list[int] = field(default_factory=list)
    """Its regular payloads in the schedule, in the order in which they started."""


def pilot_metrics(pilots: Sequence[PilotRecord], schedule: Schedule) -> dict[str, Any]:
    """Return the section `pilots`."""
    start, end = _span(schedule)
    cores, launched, due, left = np.array([(pilot.cores, pilot.start, pilot.due, pilot.left) for pilot in pilots]).T
    lives = _lengths(launched, left, start, end)
    held = float(np.sum(cores * lives))
    busy = float(np.sum(schedule.slots * _lengths(schedule["start"], schedule["end"], start, end)))
    # What pilots hold unused once they have started their last payload.
    rows = np.concatenate([pilot.rows for pilot in pilots])
    last_start = schedule["start"][[pilot.rows[-1] for pilot in pilots]]
    tails = _lengths(np.repeat(last_start, [len(pilot.rows) for pilot in pilots]), schedule["end"][rows], start, end)
    lost = max(0.0, float(cores @ _lengths(last_start, left, start, end) - schedule["cores"][rows] @ tails))
    return {
        "pilots": int(np.count_nonzero(lives)),
        Metric("idle_share", "share"): _share(max(0.0, held - busy), held),
        Metric("end_of_life_loss", "share"): _share(lost, held),
        "end_of_life_core_hours": lost / HOUR,
        Metric("overstay_time", "seconds"): float(np.sum(_lengths(due, left, start, end))),
        Metric("machine_efficiency", "share"): _share(np.sum(_cpu_time(schedule)), held),
    }


def alice_metrics(schedule: Schedule) -> dict[str, Any]:
    """Return the section `alice`, in whose keys opportunistic jobs are `extra`."""
    start, end = _span(schedule)
    extra = schedule["extra"] if "extra" in schedule.columns else np.zeros(len(schedule), dtype=bool)
    cpu_time = _cpu_time(schedule)
    wall_time = schedule["cores"] * _lengths(schedule["start"], schedule["end"], start, end)
    preempted = schedule["state"] == "preempted"
    return {
        Metric("regular_efficiency", "share"): _share(cpu_time[~extra].sum(), wall_time[~extra].sum()),
        Metric("extra_efficiency", "share"): _share(cpu_time[extra].sum(), wall_time[extra].sum()),
        "extra_starts": int(np.sum(extra & (schedule["start"] >= start) & (schedule["start"] < end))),
        "extra_cpu_hours": float(cpu_time[extra].sum() / HOUR),
        "preemptions": int(np.sum(preempted & (schedule["end"] > start) & (schedule["end"] <= end))),
        "wasted_cpu_hours": float(cpu_time[preempted].sum() / HOUR),
        Metric("wasted_share", "share"): _share(cpu_time[preempted].sum(), cpu_time[extra].sum()),
    }


def _span(schedule: Schedule) -> tuple[float, float]:
    return schedule.window[0], min(schedule.window[1], float(schedule["end"].max()))


def _lengths(starts: Column, ends: Column, start: float, end: float) -> Column:
    """How much of each interval lies between `start` and `end`."""
    return np.asarray(np.maximum(0.0, np.minimum(ends, end) - np.maximum(starts, start)))


def _cpu_time(schedule: Schedule) -> Column:
    """Each attempt's CPU time within the window, taken to be spread evenly over the attempt."""
    duration = schedule["end"] - schedule["start"]
    inside = _lengths(schedule["start"], schedule["end"], *_span(schedule))
    return np.asarray(np.divide(schedule["cpu_time"] * inside, duration, out=np.zeros(len(inside)), where=inside > 0))


def _share(part: float, whole: float) -> float | None:
    """None where there is no whole, or the part is not known."""
    return float(part / whole) if whole and not np.isnan(part) else None
