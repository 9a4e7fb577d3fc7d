"""What reservations and outages mean to the drain analysis."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block
from simulator.core.schedule import Schedule
from workloads._common.usage import Usage

NodeIds = tuple[int, ...] | None


@dataclass
class Reserved:
    """A reservation, with those that follow it back to back on its nodes."""

    name: str
    start: float
    end: float
    node_ids: NodeIds
    slots: int
    parts: int = 1

    def covers(self, block: Block) -> bool:
        """Return whether it holds all of the block's nodes."""
        return self.node_ids is None or (block.node_ids is not None and set(block.node_ids) <= set(self.node_ids))


def distinct_reservations(schedule: Schedule) -> list[Reserved]:
    """Return the reservations in order. One whose nodes are reserved already needs no drain, and joins the earlier."""
    slots_on = cache(partial(_slots_on, schedule.cluster))
    blocks = [block for block in schedule.blocks if block.kind == "reservation"]
    found: list[Reserved] = []
    in_force: list[Reserved] = []
    for block in sorted(blocks, key=lambda block: (block.start, -slots_on(block.node_ids))):
        in_force = [one for one in in_force if one.end >= block.start]
        if earlier := next((one for one in in_force if one.covers(block)), None):
            earlier.parts += 1
            if block.node_ids == earlier.node_ids:
                earlier.end = max(earlier.end, block.end)
        else:
            found.append(Reserved(block.name, block.start, block.end, block.node_ids, slots_on(block.node_ids)))
            in_force.append(found[-1])
    return found


def slots_set_aside(schedule: Schedule) -> Usage:
    """Return the idle slots of reservations and outages. The jobs of a reservation's users fill it first."""
    users = {user for block in schedule.blocks for user in block.users}
    blocked = _blocked_slots(schedule, list(schedule.blocks))
    if not users:
        return blocked
    closed = _blocked_slots(schedule, [block for block in schedule.blocks if not block.users])
    uses = {user: _use_by(schedule, user) for user in users}
    times = np.unique(np.concatenate([blocked.times, *(use.times for use in uses.values())]))
    filled = np.zeros(len(times), dtype=np.int64)
    for user, use in uses.items():
        own = _blocked_slots(schedule, [block for block in schedule.blocks if user in block.users])
        filled += np.minimum(use.at(times), own.at(times))
    return Usage(times, np.maximum(closed.at(times), blocked.at(times) - filled))


def _use_by(schedule: Schedule, user: str) -> Usage:
    rows = schedule["user"] == user
    return Usage.of(schedule["start"][rows], schedule["end"][rows], schedule.slots[rows])


def _blocked_slots(schedule: Schedule, blocks: list[Block]) -> Usage:
    """The slots on the nodes of these blocks; a node in two at once counts once."""
    slots_on = cache(partial(_slots_on, schedule.cluster))
    times = sorted({time for block in blocks for time in (block.start, block.end)})
    coming = sorted(blocks, key=lambda block: -block.start)
    in_force: list[Block] = []
    levels = []
    for time in times:
        while coming and coming[-1].start <= time:
            in_force.append(coming.pop())
        in_force = [block for block in in_force if block.end > time]
        levels.append(slots_on(*(block.node_ids for block in in_force)))
    return Usage(np.array(times, dtype=float), np.array(levels, dtype=np.int64))


def _slots_on(cluster: Cluster, *node_sets: NodeIds) -> int:
    if None in node_sets:
        return cluster.slot_count
    nodes = list({node for node_ids in node_sets for node in node_ids or ()})
    return int(cluster.per_node("slots")[nodes].sum())
