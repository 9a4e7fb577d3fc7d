"""Usable capacity: days on which the machine never filled, although jobs waited that would have filled it."""

from dataclasses import dataclass

import numpy as np

from simulator.analyses.twin.record import Record
from simulator.analyses.twin.room import Room
from workloads._common.units import DAY
from workloads.table import Column

_LEAST_SHARE_OF_DAY = 0.25


@dataclass(frozen=True)
class Spell:
    """From `start` to `end`, jobs could use only `slots` slots."""

    start: float
    end: float
    slots: float


def infer_capacity(record: Record, room: Room, free_to_start: Column) -> list[Spell]:
    """A day's peak, if for a quarter of the day a job waited that the machine would hold and that peak would not."""
    used, length = room.peaks(record.usage), DAY * record.pace
    days = (np.maximum(room.edges[:-1] - record.first, 0) // length).astype(np.int64)
    peaks = np.zeros(days[-1] + 1)
    np.maximum.at(peaks, days, used)
    short = np.bincount(days, room.waited_between(free_to_start, above=peaks[days] - used)) * room.cell
    return [
        Spell(start, start + length, float(peaks[day]))
        for day in np.flatnonzero((short >= _LEAST_SHARE_OF_DAY * length) & (peaks > 0)).tolist()
        if (start := record.first + day * length) < record.last
    ]
