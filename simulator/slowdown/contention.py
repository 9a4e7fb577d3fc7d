"""Network contention: the fuller the machine, the slower its jobs run."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Annotated, Any

import msgspec
import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.metric import Metric
from simulator.core.schedule import Schedule
from simulator.core.slowdown import Slowdown
from simulator.core.views import RunView
from simulator.slowdown.exposure import Changes, Exposure
from workloads import InputError, Workload
from workloads._common.settings import Share
from workloads._common.units import HOUR
from workloads.table import Column

Factor = Annotated[float, msgspec.Meta(ge=1, le=1000)]

_ROUNDING = 1e-3  # seconds; an end that moved and moved back is not exactly where it was
_COUNTED_TWICE = (
    "A real log's run times already include its machine's contention, so this run counts some of it twice. "
    "Compare policies under the model with each other, not with the record."
)


class Contention(Slowdown):
    """What the network's models share: each job's sensitivity, and the account of the time that it lost."""

    section = "contention"

    def begin(self, cluster: Cluster, jobs: Workload, seed: int) -> None:
        self._sensitivity: list[float] = jobs["sensitivity"].tolist()
        self._from_log = bool(jobs.sha256) or "recorded_start" in jobs.columns
        self._exposed: dict[RunView, Exposure] = {}
        self._delays: dict[int, float] = {}

    def on_start(self, run: RunView) -> None:
        self._exposed[run] = Exposure(run, self._sensitivity[run.job.index])

    def on_end(self, run: RunView, now: float) -> None:
        exposure = self._exposed.pop(run)
        exposure.count_until(now)
        self._delays[run.row] = exposure.delay

    def columns(self, rows: int) -> Mapping[str, Column]:
        delays = np.zeros(rows)
        delays[list(self._delays)] = list(self._delays.values())
        return {f"{self.section}_delay": delays}

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        opens, closes = schedule.window
        measured = (schedule["submit"] >= opens) & (schedule["submit"] < closes)
        delay = np.where(measured, schedule[f"{self.section}_delay"], 0.0)
        duration = np.where(measured, schedule["end"] - schedule["start"], 0.0)
        nodes = schedule["cores"] * schedule.cluster.node_count / schedule.cluster.slot_count
        slowed, limit, timed_out = delay > 0, schedule["limit"], schedule["state"] == "timeout"
        pushed = (duration > limit + _ROUNDING) & (duration - delay <= limit + _ROUNDING) & ~timed_out
        killed = int(np.sum(slowed & timed_out & (schedule["run"] <= limit)))
        lost, held = float(delay @ nodes), float(duration @ nodes)
        warnings = [_COUNTED_TWICE] if self._from_log else []
        if killed:
            warnings.append(
                f"{killed:,} slowed jobs were killed unfinished, which flatters the waits and the makespan."
            )
        metrics = {
            "slowed_jobs": len(np.unique(schedule["job"][slowed])),
            Metric("lost_node_hours", "", f"Lost {schedule.node_noun}-hours"): lost / HOUR,
            Metric("lost_share", "share"): lost / held if held else 0.0,
            "pushed_past_limit": int(np.sum(slowed & pushed)),
            "killed_at_limit": killed,
            "warnings": warnings,
        }
        return {self.section: metrics}


class _ByUtilization(Contention):
    """One factor for the whole machine, from the share of its slots that are in use."""

    def factor_at(self, utilization: float) -> float:
        """Return the factor of a fully sensitive job."""
        raise NotImplementedError

    def begin(self, cluster: Cluster, jobs: Workload, seed: int) -> None:
        super().begin(cluster, jobs, seed)
        self._slots = cluster.slot_count
        self._in_use = 0
        self._factor = 1.0
        self._started: list[RunView] = []

    def on_start(self, run: RunView) -> None:
        super().on_start(run)
        self._started.append(run)
        if not run.extra:
            self._in_use += run.cores

    def on_end(self, run: RunView, now: float) -> None:
        super().on_end(run, now)
        if not run.extra:
            self._in_use -= run.cores

    def factors(self, now: float) -> Iterable[tuple[RunView, float]]:
        before, self._factor = self._factor, self.factor_at(self._in_use / self._slots)
        started, self._started = self._started, []
        if self._factor == before == 1:
            return ()
        changes: Changes = []
        for run in started if self._factor == before else self._exposed:
            if run in self._exposed:
                self._exposed[run].apply_sensitivity(self._factor, now, changes)
        return changes


class Threshold(_ByUtilization):
    """Jobs take `factor` times as long while utilization is strictly above `above`."""

    def __init__(self, above: Share = 0.95, factor: Factor = 1.2) -> None:
        self._above = above
        self._slow = factor

    def factor_at(self, utilization: float) -> float:
        return self._slow if utilization > self._above else 1.0


class Curve(_ByUtilization):
    """The factor follows straight lines through `points`, each (utilization, factor), and is level beyond them."""

    def __init__(self, points: tuple[tuple[Share, Factor], ...]) -> None:
        if not points or any(left[0] >= right[0] for left, right in pairwise(points)):
            raise InputError(
                "slowdown.points: give pairs [utilization, factor] with the utilization rising, "
                "such as [[0.8, 1], [1, 1.2]]."
            )
        self._points = points
        self._utilizations = [utilization for utilization, _ in points]

    def factor_at(self, utilization: float) -> float:
        after = bisect_left(self._utilizations, utilization)
        if after in (0, len(self._points)):
            return self._points[-1 if after else 0][1]
        (low, at_low), (high, at_high) = self._points[after - 1], self._points[after]
        return at_low + (at_high - at_low) * (utilization - low) / (high - low)
