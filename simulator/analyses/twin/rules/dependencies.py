"""Dependencies: a user's job waited with room, under no cap, until an earlier one of theirs had ended."""

import numpy as np

from simulator.analyses.twin.record import Lanes, Record
from simulator.analyses.twin.room import Room
from workloads.table import Column


def infer_dependencies(record: Record, room: Room, handover: float, capped: Column) -> Column:
    """For each job, the row of the one that it waited for, or -1."""
    if not record.tells_apart("user"):
        return np.full(len(record), -1)
    before = Lanes(record.groups("user"), record.start, record.end).just_ended(handover)
    submit, rows = record.jobs["submit"], np.arange(len(record))
    earlier = (submit[before] < submit) | ((submit[before] == submit) & (before < rows))
    waited = record.inside & (record.end[before] - record.ready > record.patience) & room.just_before(record.start)
    nameable = record.named_once & record.named_once[before] & (record.end[before] > record.first)
    return np.where(waited & earlier & nameable & ~capped, before, -1)
