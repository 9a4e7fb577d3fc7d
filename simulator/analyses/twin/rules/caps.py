"""Caps on what the running jobs of a user, a queue or a QOS may hold.

A handover is a start, after a wait with room, right when another job of the same group ended. Handovers that keep a
group at the same level show a cap.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from simulator.analyses.twin.record import Lanes, Record, members_of
from simulator.analyses.twin.room import Room
from workloads._common.units import HOUR, WEEK
from workloads._common.usage import Usage
from workloads.table import Column

FORTNIGHT = 2 * WEEK
_NEAR = 0.85
_LEAST_HANDOVERS, _LEAST_SHARE = 5, 0.3
_LEAST_FOR_EACH_USER = 3
_MOST_OF_MACHINE = 0.9


class Levels:
    """How much of one resource ("jobs", "cores" or "gpus") the running jobs of each group held."""

    def __init__(self, record: Record, lanes: Lanes, resource: str) -> None:
        self._record, self._lanes, self.resource = record, lanes, resource
        self.amount = np.ones(len(record), dtype=np.int64) if resource == "jobs" else record.jobs[resource]

    @cached_property
    def _usage(self) -> Usage:
        return self._lanes.usage(self.amount)

    @cached_property
    def at_start(self) -> Column:
        """For each job, its group's level once it had started."""
        return np.asarray(np.maximum(self._usage.at(self._lanes.place(slice(None), self._record.start)), self.amount))

    def with_job(self, rows: Column, times: Column) -> Column:
        """The level that each of these jobs would have made by starting at its time."""
        return np.asarray(self._usage.at(self._lanes.place(rows, times)) + self.amount[rows]) * (self.amount[rows] > 0)


@dataclass(frozen=True, eq=False)
class Cap:
    """`rows` are the jobs that started under it. Of their `handovers`, `at_cap` reached it."""

    scope: dict[str, str | bool]
    """The config's keys that say whose jobs it counts."""
    level: int
    levels: Levels
    rows: Column
    handovers: int
    at_cap: int
    start: float = -inf
    end: float = inf

    @property
    def standing(self) -> bool:
        return "each_user" in self.scope


def infer_caps(record: Record, room: Room, sure_room: Room, handover: float) -> list[Cap]:
    """First the caps that all users share throughout; then, for what they leave open, each group's by fortnight.

    One group's level is weaker evidence than a level that several users share, so it needs `sure_room`.
    """
    waited = record.inside & (record.wait > record.patience) & room.just_before(record.start)
    known = [column for column in ("qos", "queue") if record.tells_apart(column)]
    of_users = [("user",), *(("user", column) for column in known)] if record.tells_apart("user") else []
    resources = ["jobs", "cores", *(["gpus"] if record.jobs["gpus"].any() else [])]
    groupings = []
    for columns in (*of_users, *((column,) for column in known)):
        lanes = Lanes(record.groups(*columns), record.start, record.end)
        handovers = waited & (lanes.just_ended(handover) >= 0)
        groupings += [(columns, handovers, Levels(record, lanes, resource)) for resource in resources]
    caps: list[Cap] = []
    for columns, handovers, levels in groupings[: len(of_users) * len(resources)]:
        caps += _standing(record, columns, handovers, levels, handover, caps)
    unexplained = sure_room.just_before(record.start) & ~capped(record, caps, handover)
    for columns, handovers, levels in groupings:
        found = list(_by_fortnight(record, columns, handovers & unexplained, levels, caps))
        unexplained &= ~capped(record, found, handover)
        caps += found
    return caps


def capped(record: Record, caps: Sequence[Cap], handover: float) -> Column:
    """Whether each job started at a cap, or was kept by one until just before."""
    found = blocked(caps, record.start - handover - 1)
    for cap in caps:
        if not cap.standing:
            found[cap.rows] |= cap.levels.at_start[cap.rows] >= _NEAR * cap.level
    return found


def blocked(caps: Sequence[Cap], times: Column) -> Column:
    """Whether a cap would have kept each job from starting at its time."""
    found = np.zeros(len(times), dtype=bool)
    for cap in caps:
        found[cap.rows] |= cap.levels.with_job(cap.rows, times[cap.rows]) > cap.level
    return found


def not_too_tight(record: Record, caps: Sequence[Cap], waits: Column) -> list[Cap]:
    """Drop each cap under which its jobs wait far longer than they did, and its group's in the next fortnight.

    `waits` are those of a replay in which the caps alone make jobs wait; NaN for jobs that it lacks.
    """
    recorded = np.where(np.isnan(waits), 0, record.start - record.jobs["submit"])
    too_tight = {
        (*cap.scope.items(), cap.levels.resource if cap.standing else time)
        for cap in caps
        if np.nansum(waits[cap.rows]) > 1.2 * recorded[cap.rows].sum() + 10 * HOUR * record.pace
        for time in (cap.start, cap.end)
    }
    return [c for c in caps if (*c.scope.items(), c.levels.resource if c.standing else c.start) not in too_tight]


def _standing(
    record: Record, columns: tuple[str, ...], handovers: Column, levels: Levels, handover: float, found: list[Cap]
) -> Iterator[Cap]:
    """The highest level that any user reached is a cap if it kept the jobs of at least two of them waiting."""
    for rows in members_of(record.groups(*columns[1:])):
        rows = rows[record.inside[rows]]
        if not len(rows) or not all(record.jobs[column][rows[0]] for column in columns):
            continue
        level, handed = int(levels.at_start[rows].max()), rows[handovers[rows]]
        kept = handed[levels.with_job(handed, record.start[handed] - handover - 1) > level]
        users = record.groups("user")
        kept_users = np.flatnonzero(np.bincount(users[kept]) >= _LEAST_FOR_EACH_USER)
        at_level = np.unique(users[rows[levels.at_start[rows] == level]])
        if min(len(kept_users), len(at_level)) < 2 or len(kept) < 2 * _LEAST_HANDOVERS:
            continue
        scope = {"each_user": True} | {column: record.jobs[column][rows[0]] for column in columns[1:]}
        cap = Cap(scope, level, levels, rows, len(handed), len(kept))
        if not _is_the_machine(record, cap) and not _implied(cap, found):
            yield cap


def _by_fortnight(
    record: Record, columns: tuple[str, ...], handovers: Column, levels: Levels, found: list[Cap]
) -> Iterator[Cap]:
    inside = np.flatnonzero(record.inside)
    fortnight = ((record.start[inside] - record.first) // FORTNIGHT).astype(np.int64)
    cells = np.unique(fortnight * len(record) + record.groups(*columns)[inside], return_inverse=True)[1]
    members = members_of(cells)
    for cell in np.flatnonzero(np.bincount(cells, handovers[inside]) >= _LEAST_HANDOVERS):
        rows = inside[members[cell]]
        scope = {column: record.jobs[column][rows[0]] for column in columns}
        level = int(np.quantile(levels.at_start[rows], 0.98, method="higher"))
        reached = levels.at_start[rows[handovers[rows]]] >= _NEAR * level
        if level and all(scope.values()) and reached.sum() >= max(_LEAST_HANDOVERS, _LEAST_SHARE * len(reached)):
            start = record.first + FORTNIGHT * int(fortnight[members[cell][0]])
            cap = Cap(scope, level, levels, rows, len(reached), int(reached.sum()), start, start + FORTNIGHT)
            if not _is_the_machine(record, cap) and not _implied(cap, found):
                yield cap


def _is_the_machine(record: Record, cap: Cap) -> bool:
    """Whether the level is just all that there is of the machine, or of the queue's partition."""
    cluster, resource = record.cluster, cap.levels.resource
    queue = cap.scope.get("queue")
    open_to = cluster.groups_of_queue(queue) if isinstance(queue, str) else [True] * len(cluster.groups)
    sizes = [group.nodes * ((group.gpus if resource == "gpus" else group.slots) or 0) for group in cluster.groups]
    return bool(0 < _MOST_OF_MACHINE * np.dot(sizes, open_to) < cap.level)


def _implied(cap: Cap, others: Sequence[Cap]) -> bool:
    """Whether a cap on these jobs and more is at least as tight."""
    own = {**cap.scope, "each_user": "user" in cap.scope or cap.standing}.items()
    return any(
        other.start <= cap.start < other.end
        and other.level <= cap.level
        and other.levels.resource == cap.levels.resource
        and other.scope.items() <= own
        for other in others
    )
