"""Finds the first decision in which two schedules differ."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

from simulator.core.schedule import Schedule

# Another machine's floating point may move a time by this much.
_SAME_TIME = 1e-6
# At one instant, an end frees what a start takes, and which jobs start decides where they go.
_END, _START, _GRANT, _PLACE = range(4)
_JOB = ("job", "job_id", "submit")


@dataclass(frozen=True)
class Decision:
    """What was done with a job at `time` in one schedule and not in the other."""

    time: float
    job_id: int | str
    before: str
    after: str

    def __str__(self) -> str:
        return f"at time {self.time:.15g}: job {self.job_id} {self.before} in the baseline, and now {self.after}"


class _Attempt(NamedTuple):
    job: int
    start: float
    end: float
    nodes: int
    cores: int
    limit: float
    state: str
    reason: str
    node_ids: str


_NEVER = _Attempt(0, math.inf, math.inf, 0, 0, 0.0, "", "", "")


class _Key(NamedTuple):
    """Identifies an attempt across runs: ids in real logs repeat, and a job's row moves if another is rejected."""

    job_id: str
    submit: float
    duplicate: int
    attempt: int


def first_difference(before: Schedule, after: Schedule, *, node_numbers: bool) -> tuple[Decision | None, int]:
    """Return the earliest differing decision, and how many jobs differ. `node_numbers` compares placement too."""
    old, new = _attempts(before, node_numbers), _attempts(after, node_numbers)
    found = []
    for key in old | new:
        one, other = old.get(key, _NEVER), new.get(key, _NEVER)
        if one != other and (moment := _divergence(one, other)):
            found.append((*moment, (other if one is _NEVER else one).job, key))
    if not found:
        return None, 0
    time, kind, _, key = min(found)
    ids = before["job_id"] if key in old else after["job_id"]
    job_id = key.job_id if ids.dtype == object else int(key.job_id)
    decision = Decision(time, job_id, *(_describe(side.get(key, _NEVER), kind, key.attempt) for side in (old, new)))
    return decision, len({key[:3] for *_, key in found})


def _attempts(schedule: Schedule, node_numbers: bool) -> dict[_Key, _Attempt]:
    columns: list[Any] = [schedule[name].tolist() for name in _Attempt._fields[:-1]]
    allocations = schedule.allocations if node_numbers else None
    columns.append(repeat("") if allocations is None else allocations.to_text(len(schedule)).tolist())
    duplicates: Counter[tuple[str, float]] = Counter()
    latest: dict[int, _Key] = {}
    for job, job_id, submit in zip(*(schedule[name][schedule.first_rows].tolist() for name in _JOB), strict=True):
        duplicates[str(job_id), submit] += 1
        latest[job] = _Key(str(job_id), submit, duplicates[str(job_id), submit], 0)
    attempts = {}
    for attempt in map(_Attempt, *columns):
        key = latest[attempt.job] = latest[attempt.job]._replace(attempt=latest[attempt.job].attempt + 1)
        attempts[key] = attempt
    return attempts


def _divergence(one: _Attempt, other: _Attempt) -> tuple[float, int] | None:
    """When and how the two first differ."""
    if abs(one.start - other.start) > _SAME_TIME:
        return min(one.start, other.start), _START
    if (one.nodes, one.cores) != (other.nodes, other.cores) or abs(one.limit - other.limit) > _SAME_TIME:
        return one.start, _GRANT
    if one.node_ids != other.node_ids:
        return one.start, _PLACE
    if abs(one.end - other.end) > _SAME_TIME or one.state != other.state:
        return min(one.end, other.end), _END
    return None


def _describe(attempt: _Attempt, kind: int, number: int) -> str:
    again = " again" * (number > 1)
    if attempt is _NEVER:
        return f"does not run{again}"
    return {
        _START: f"starts{again} at {attempt.start:.15g}" + f" ({attempt.reason})" * bool(attempt.reason),
        _GRANT: f"gets {attempt.nodes} nodes and {attempt.cores} cores for {attempt.limit:.15g} s",
        _PLACE: f"runs on nodes {attempt.node_ids}",
        _END: f"ends at {attempt.end:.15g} as {attempt.state}",
    }[kind]
