"""How much of something is in use over time, as a step function."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from workloads.table import Column, Workload


@dataclass(frozen=True)
class Usage:
    """`levels[i]` holds from `times[i]` until the next time. It is 0 before the first time and from the last."""

    times: Column
    levels: Column

    @classmethod
    def of(cls, start: Column, end: Column, amount: Column | float = 1) -> Usage:
        """The sum of the amounts that are each in use over [start, end)."""
        amounts = np.broadcast_to(amount, start.shape)
        times = np.concatenate([start, end])
        order = np.argsort(times, kind="stable")
        times, levels = times[order], np.cumsum(np.concatenate([amounts, -amounts])[order])
        settled = np.append(times[1:] != times[:-1], True)[: len(times)]
        return cls(times[settled], levels[settled])

    def at(self, times: Column | float) -> Column:
        """The level at each time."""
        levels: Column = np.append(0, self.levels)[np.searchsorted(self.times, times, side="right")]
        return levels

    def area_until(self, times: Column | float) -> Column:
        """The integral from the beginning to each time."""
        areas = np.append(0.0, np.cumsum(self.levels[:-1] * np.diff(self.times)))
        return np.asarray(np.interp(times, self.times, areas))

    def spells(self, start: float, end: float) -> tuple[Column, Column]:
        """The levels that hold for some time within [start, end), and for how long."""
        durations = np.diff(np.clip(self.times, start, end))
        held = durations > 0
        return self.levels[:-1][held], durations[held]


def recorded_peak(workload: Workload, size: str) -> int:
    """The most `size` ("nodes" or "cores") that the log shows busy at once, or 0 if it records no starts."""
    started = ~np.isnan(workload["recorded_start"])
    start = workload["recorded_start"][started]
    return int(Usage.of(start, start + workload["run"][started], workload[size][started]).levels.max(initial=0))


def share_or_zero(part: float, whole: float) -> float:
    """`part` over `whole`, or 0 if `whole` is 0."""
    return float(part / whole) if whole else 0.0
