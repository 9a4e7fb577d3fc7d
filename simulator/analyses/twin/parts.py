"""Applies the rules in order, as each judges only the wait that those before it leave unexplained."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.analyses.twin.hosts import Placements
from simulator.analyses.twin.record import Record
from simulator.analyses.twin.room import Room
from simulator.analyses.twin.rules.capacity import Spell, infer_capacity
from simulator.analyses.twin.rules.caps import Cap, blocked, capped, infer_caps
from simulator.analyses.twin.rules.closed_hours import Week, infer_weeks
from simulator.analyses.twin.rules.dependencies import infer_dependencies
from simulator.analyses.twin.rules.holds import infer_releases
from simulator.analyses.twin.rules.latency import Latency, infer_latency
from simulator.analyses.twin.rules.outages import Downtime, infer_lost_hosts, infer_outages
from simulator.analyses.twin.rules.priority import infer_priority
from simulator.cluster.reservations import Block
from workloads.table import Column

CLOSED_BELOW = (0.2, 0.4)
"""The thresholds for closed hours that the search tries."""


@dataclass(frozen=True)
class Stated:
    """What the site's files or the user give, and the fit therefore leaves alone."""

    blocks: Sequence[Block] = ()
    lost_hosts: bool = False
    caps: bool = False
    scheduler: bool = False


@dataclass(frozen=True, eq=False)
class Parts:
    """All that the rules found. `after` and `holds` have a value for each job of the record: -1 and 0 for none."""

    record: Record
    latency: Latency
    outages: list[Downtime]
    lost_hosts: list[Downtime]
    caps: list[Cap]
    after: Column
    weeks: list[Week]
    capacity: list[Spell]
    holds: Column
    priority: dict[str, Any] | None


def infer_parts(record: Record, stated: Stated, check_caps: Callable[[list[Cap]], list[Cap]] = list) -> Parts:
    """`check_caps` returns those of the caps that are to be kept."""
    cluster = record.cluster
    nodes_differ = bool(cluster.shared) or len(cluster.groups) > 1
    placements = Placements.of(record.jobs) if nodes_differ else None
    group_of = placements.groups_in(cluster) if placements else None
    room = Room(record, placements)
    sure_room = Room(record, placements, whole_hosts=True) if cluster.shared and group_of is not None else room
    rooms = {room, sure_room}
    latency = infer_latency(record, sure_room)

    whole = [block for block in stated.blocks if block.node_ids is None]
    outages = [
        one for one in infer_outages(record) if not any(b.start <= (one.start + one.end) / 2 < b.end for b in whole)
    ]
    lost_hosts = []
    if placements and group_of is not None and not stated.lost_hosts:
        lost_hosts = infer_lost_hosts(record, placements, group_of, latency.handover)
    for one in rooms:
        _take_away_downtime(one, record, stated.blocks, outages + lost_hosts)

    caps = [] if stated.caps else check_caps(infer_caps(record, room, sure_room, latency.handover))
    at_cap = capped(record, caps, latency.handover)
    after = infer_dependencies(record, sure_room, latency.handover, at_cap)
    free_to_start = ~at_cap & (after < 0)
    weeks = [] if stated.scheduler else infer_weeks(record, sure_room, free_to_start)
    capacity = [] if stated.scheduler or group_of is not None else infer_capacity(record, room, free_to_start)
    for spell in capacity:
        room.take_away(spell.start, spell.end, cluster.slot_count - spell.slots)
    releases = infer_releases(record, sure_room, weeks, CLOSED_BELOW[0], free_to_start)
    held = (releases > record.ready) & ~blocked(caps, np.maximum(releases, record.ready))
    holds = np.where(held, np.floor(releases - record.jobs["submit"]), 0.0)
    released = np.maximum(record.ready, record.jobs["submit"] + holds)
    priority = None if stated.scheduler else infer_priority(record, released, free_to_start)
    return Parts(record, latency, outages, lost_hosts, caps, after, weeks, capacity, holds, priority)


def _take_away_downtime(room: Room, record: Record, blocks: Sequence[Block], inferred: Sequence[Downtime]) -> None:
    slots = record.cluster.per_node("slots")
    for block in blocks:
        room.take_away(block.start, block.end, np.inf if block.node_ids is None else slots[list(block.node_ids)].sum())
    for one in inferred:
        if one.hosts:
            room.take_away(
                one.start, one.end, len(one.hosts) * (record.cluster.groups[one.group].slots or 1), [one.group]
            )
        else:
            room.take_away(one.start, one.end)
