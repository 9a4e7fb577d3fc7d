"""Closed hours: times of the week at which jobs of some length hardly ever start, although they wait with room."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from math import inf

import numpy as np

from simulator.analyses.twin.record import Record
from simulator.analyses.twin.room import Room
from workloads._common.units import HOUR, MINUTE, WEEK
from workloads.table import Column

LIMIT_CLASSES = (0.0, 15 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR, 24 * HOUR, inf)
DAYS = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")
"""From time 0 of the log's clock, which for a dated log is a Thursday in UTC."""
HOURS_PER_WEEK = int(WEEK // HOUR)
_LEAST_EXPECTED = 5
_LEAST_EXPECTED_IN_A_ROW = 20
"""Of a thousand hours and classes, a few with less evidence look closed by chance."""


@dataclass(frozen=True, eq=False)
class Week:
    """For the limits in (`above`, `up_to`] and each hour of the week: how often a job could start, and one did."""

    above: float
    up_to: float
    chances: Column
    taken: Column

    @property
    def rate(self) -> Column:
        return np.asarray(self.taken / np.maximum(self.chances, 1))

    def closed(self, threshold: float) -> Column:
        """Whether each hour's rate of starts is below this share of a good hour's."""
        usual = np.quantile(self.rate[self.chances > 0], 0.75)
        expected = self.chances * usual
        closed = (self.rate < threshold * usual) & (expected >= _LEAST_EXPECTED)
        spell = np.cumsum(~closed)
        return np.asarray(closed & (np.bincount(spell, expected * closed)[spell] >= _LEAST_EXPECTED_IN_A_ROW))

    def spans(self, threshold: float) -> list[str]:
        """The closed hours, written as a config has them."""
        return [
            f"{day} {first:02}-{stop:02}"
            for day, closed in zip(DAYS, self.closed(threshold).reshape(len(DAYS), -1), strict=True)
            for first, stop in np.flatnonzero(np.diff(closed, prepend=False, append=False)).reshape(-1, 2)
        ]


def infer_weeks(record: Record, room: Room, free_to_start: Column) -> list[Week]:
    """The week of each class of limits that has any starts. Only the waits of jobs that are `free_to_start` count."""
    weeks = []
    for above, up_to in pairwise(LIMIT_CLASSES if "limit" in record.jobs.columns else (0.0, inf)):
        jobs = record.inside & (record.limit > above) & (record.limit <= up_to)
        if jobs.any():
            started = np.unique(record.start[jobs] // HOUR)
            could = np.union1d(started, room.edges[:-1][room.waited_between(jobs & free_to_start)] // HOUR)
            chances, taken = (
                np.bincount(hours.astype(int) % HOURS_PER_WEEK, minlength=HOURS_PER_WEEK) for hours in (could, started)
            )
            weeks.append(Week(above, up_to, chances, taken))
    return weeks
