"""Holds: wait that nothing else explains. A job is held only for as long as the record proves that it was."""

from collections.abc import Sequence

import numpy as np

from simulator.analyses.twin.record import Record, members_of
from simulator.analyses.twin.room import Room
from simulator.analyses.twin.rules.closed_hours import HOURS_PER_WEEK, Week
from workloads._common.units import HOUR, MINUTE
from workloads.table import Column

_REQUEST = ("user", "account", "queue", "qos", "cores", "nodes", "gpus", "memory", "features", "reservation", "nice")


def infer_releases(record: Record, room: Room, weeks: Sequence[Week], closed_below: float, jobs: Column) -> Column:
    """For each of these jobs, the latest time at which it was demonstrably still held; -inf for all others."""
    suspects = jobs & record.inside & record.named_once & (record.wait > record.patience)
    releases = _last_passed_room(record, room, weeks, closed_below, suspects)
    if record.tells_apart("user"):
        releases = np.maximum(releases, _last_overtaking(record, suspects))
    return releases


def _last_passed_room(record: Record, room: Room, weeks: Sequence[Week], closed_below: float, jobs: Column) -> Column:
    """The last open moment from which the job had room for its whole limit, and yet went on waiting."""
    releases = np.full(len(record), -np.inf)
    lengths = np.ceil(np.maximum(record.limit, 30 * MINUTE * record.pace) / room.cell).astype(np.int64)
    firsts, stops = room.cells(record.ready) + 1, room.cells(record.start)
    hour_of_week = (room.edges[:-1] // HOUR).astype(np.int64) % HOURS_PER_WEEK
    is_open = [~week.closed(closed_below)[hour_of_week] for week in weeks] or [hour_of_week >= 0]
    week_of = np.searchsorted([week.up_to for week in weeks], record.limit)
    for job in np.flatnonzero(jobs & (firsts + lengths <= stops)).tolist():
        first, length = firsts[job], lengths[job]
        shortages = np.append(0, np.cumsum(room.free[room.pool[job], first : stops[job]] < record.cores[job]))
        passed = np.flatnonzero(shortages[length:] == shortages[:-length]) + first
        if len(passed := passed[is_open[week_of[job]][passed]]):
            releases[job] = room.edges[passed[-1]]
    return releases


def _last_overtaking(record: Record, jobs: Column) -> Column:
    """The last start of a later job with the same request and no shorter limit: no priority would put that first."""
    releases = np.full(len(record), -np.inf)
    groups, limits = record.groups(*_REQUEST), np.nan_to_num(record.jobs["limit"])
    members = members_of(groups)
    for group in np.unique(groups[jobs]):
        rows = members[group][np.argsort(record.start[members[group]], kind="stable")]
        start, ready, limit = record.start[rows], record.ready[rows], limits[rows]
        stops = np.searchsorted(start, start - record.patience)
        overtaken = jobs[rows] & (np.append(-np.inf, np.maximum.accumulate(ready))[stops] > ready)
        for place in np.flatnonzero(overtaken).tolist():
            between = slice(np.searchsorted(start, ready[place]), stops[place])
            ahead = start[between][(ready[between] > ready[place]) & (limit[between] >= limit[place])]
            releases[rows[place]] = ahead.max(initial=-np.inf)
    return releases
