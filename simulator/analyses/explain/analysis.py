"""Why a job waited, found by replaying its run. docs/guides/explain.md gives the rules."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simulator.analyses.explain.replay import Observer, policy_to_replay, replay
from simulator.core.engine import Progress
from simulator.core.policy import Policy
from simulator.core.schedule import Schedule
from simulator.core.system import SystemView
from simulator.core.views import JobView
from simulator.runs.result import Result
from workloads import InputError
from workloads.table import Column

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_SPELL_KEYS = ["start", "end", "cause", "subject", "first_in_line"]


class _Seen(NamedTuple):
    cause: str
    subject: int | str | None
    first_in_line: int | str | None = None
    """The job that was planned to start next."""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A job's life, from its submission to its last end."""

    summary: Row
    """As `schedsim explain --json`."""

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """A row for each spell of waiting, and for each attempt."""
        import pandas as pd

        frame = pd.DataFrame(self.summary["timeline"], columns=_SPELL_KEYS, dtype=object)
        return frame.astype({"start": float, "end": float})


def explain(
    result: Result,
    job_id: int | str,
    *,
    nth: int | None = None,
    policy: Policy | None = None,
    progress: Progress | None = None,
) -> Explanation:
    """Replay a run to find why one job waited.

    `nth` chooses among jobs of the same id, from 1 in submit order. `policy` is needed only if the run was given a
    policy object.
    """
    schedule = result.schedule
    rows = _attempts_of(result, str(job_id), nth)
    watcher = _Watcher(policy_to_replay(result, policy), int(schedule["job"][rows[0]]))
    replay(result, watcher, progress)
    timeline = _timeline(schedule, rows, watcher.seen)
    waits = [spell for spell in timeline if spell["cause"] != "running"]
    job = {name: schedule[name][rows[:1]].tolist()[0] for name in ("job_id", "user", "nodes", "cores", "submit")}
    return Explanation(
        job
        | {
            "limit": watcher.limit,
            "wait": float(schedule["start"][rows[0]]) - job["submit"],
            "time_in_queue": float(sum(spell["end"] - spell["start"] for spell in waits)),
            "by_cause": _totals(waits, "cause", "subject"),
            "by_first_in_line": _totals([s for s in waits if s["first_in_line"] is not None], "first_in_line"),
            "timeline": timeline,
        }
    )


class _Watcher(Observer):
    """Notes the obstacle after each pass that leaves the job in the queue."""

    def __init__(self, base: Policy, index: int) -> None:
        super().__init__(base)
        self.seen: dict[float, _Seen] = {}
        self.limit = 0.0
        self._index = index
        self._job: JobView | None = None

    def on_submit(self, job: JobView) -> None:
        if job.index == self._index:
            self._job, self.limit = job, self.limit or job.limit
        super().on_submit(job)

    def on_end(self, job: JobView) -> None:
        if job.index == self._index:
            self._job = None
        super().on_end(job)

    def observe(self, system: SystemView) -> None:
        if self._job is None or self._index in self.running:
            return
        if self._job in system.held:  # it is in no line, so there is no need for a plan
            self.seen[system.now] = _Seen("held", system.held[self._job])
            return
        with self.planned(system) as first:
            obstacle = self.obstacle(self._job)
        in_line = first is not None and obstacle.cause in ("resource", "job_ahead", "passed_over", "ceiling")
        self.seen[system.now] = _Seen(*obstacle, first.id if first and in_line else None)


def _attempts_of(result: Result, job_id: str, nth: int | None) -> Column:
    schedule, counts = result.schedule, result.summary["jobs"]
    jobs = np.unique(schedule["job"][schedule["job_id"].astype(str) == job_id])
    if not len(jobs):
        absent = f", or its {counts['skipped']:,} skipped and {counts['rejected']:,} rejected jobs in summary.json"
        hint = absent if counts["skipped"] or counts["rejected"] else ""
        raise InputError(f"No job {job_id!r} ran. See the run's ids in the column job_id of jobs.csv{hint}.")
    if (nth is None and len(jobs) > 1) or not 1 <= (1 if nth is None else nth) <= len(jobs):
        raise InputError(f"The id {job_id!r} belongs to {len(jobs)} of the jobs. Give --nth, from 1 to {len(jobs)}.")
    return np.flatnonzero(schedule["job"] == jobs[(nth or 1) - 1])


def _timeline(schedule: Schedule, rows: Column, seen: dict[float, _Seen]) -> list[Row]:
    """Each attempt, after the spells for which it waited."""
    timeline: list[Row] = []
    to_come = sorted(seen.items(), key=lambda item: -item[0])
    for row in rows.tolist():
        start, end = float(schedule["start"][row]), float(schedule["end"][row])
        while to_come and to_come[-1][0] < start:
            since, last_seen = to_come.pop()
            _extend(timeline, since, min(to_come[-1][0], start) if to_come else start, last_seen)
        while to_come and to_come[-1][0] < end:  # seen in an earlier pass at the instant of the start
            to_come.pop()
        timeline.append({"start": start, "end": end} | _Seen("running", schedule["state"][row])._asdict())
    return timeline


def _extend(timeline: list[Row], start: float, end: float, seen: _Seen) -> None:
    if timeline and all(timeline[-1][key] == value for key, value in seen._asdict().items()):
        timeline[-1]["end"] = end
    else:
        timeline.append({"start": start, "end": end} | seen._asdict())


def _totals(spells: list[Row], *keys: str) -> list[Row]:
    """The time for each distinct value of the keys, the longest first."""
    seconds: defaultdict[tuple[object, ...], float] = defaultdict(float)
    for spell in spells:
        seconds[tuple(spell[key] for key in keys)] += spell["end"] - spell["start"]
    longest_first = sorted(seconds.items(), key=lambda item: -item[1])
    return [dict(zip(keys, values, strict=True)) | {"time": time} for values, time in longest_first]
