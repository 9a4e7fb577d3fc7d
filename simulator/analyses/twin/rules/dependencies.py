"""Dependencies: a user's job waited with room, under no cap, until an earlier one of theirs had ended."""

import numpy as np

from simulator.analyses.twin.record import Lanes, Record
from simulator.analyses.twin.room import Room
from workloads._common.usage import Usage
from workloads.table import Column


def infer_dependencies(record: Record, room: Room, handover: float, capped: Column) -> Column:
    """For each job, the row of the one that it waited for, or -1."""
    if not record.tells_apart("user"):
        return np.full(len(record), -1)
    users = record.groups("user")
    lanes = Lanes(users, record.start, record.end)
    before = lanes.just_ended(handover)
    submit, rows = record.jobs["submit"], np.arange(len(record))
    earlier = (submit[before] < submit) | ((submit[before] == submit) & (before < rows))
    with_room = record.inside & (record.wait > record.patience) & room.just_before(record.start) & ~capped
    waited = with_room & (record.end[before] - record.ready > record.patience)
    nameable = record.named_once & record.named_once[before] & (record.end[before] > record.first)
    found = waited & earlier & nameable & (before >= 0)
    chance = with_room * _chance_of_own_end(record, lanes, record.start - handover)
    count, expected, variance = (np.bincount(users, one) for one in (found, chance, chance * (1 - chance)))
    return np.where(found & (count > expected + 2 * np.sqrt(variance))[users], before, -1)


def _chance_of_own_end(record: Record, lanes: Lanes, times: Column) -> Column:
    """A job that yields to a wider one's reservation also waits with room, and starts when any job ends."""
    own, running = lanes.usage().at(lanes.place(slice(None), times)), Usage.of(record.start, record.end).at(times)
    free = record.cluster.slot_count - record.usage.at(times)
    ends = np.diff(np.searchsorted(np.sort(record.end), [times, record.start], side="right"), axis=0)[0]
    chance = 1 - (1 - own / np.maximum(running, 1)) ** ends
    return np.where(_widest_waiting(record, times) > free, chance, 0)


def _widest_waiting(record: Record, times: Column) -> Column:
    """The cores of the widest job that waited at each time, or of the widest within half a doubling of it."""
    widest, classes = np.zeros(len(times)), np.ceil(2 * np.log2(record.cores))
    for one in np.unique(classes):
        alike = classes == one
        widest[Usage.of(record.ready[alike], record.start[alike]).at(times) > 0] = record.cores[alike].max()
    return widest
