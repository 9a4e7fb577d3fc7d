"""Outages: the whole machine, or single hosts, stood idle while jobs waited."""

from dataclasses import dataclass

import numpy as np

from simulator.analyses.twin.hosts import Placements
from simulator.analyses.twin.record import Record, members_of
from simulator.metrics.outages import SHORTEST_OUTAGE, empty_spells
from workloads.table import Column

_LEAST_WITNESSES = 3


@dataclass(frozen=True)
class Downtime:
    """`hosts` is empty for the whole machine. `witnesses` are the jobs that waited meanwhile."""

    start: float
    end: float
    witnesses: int
    hosts: tuple[str, ...] = ()
    group: int = 0


def infer_outages(record: Record) -> list[Downtime]:
    """The spells in which nothing ran, and after which jobs that had been waiting started."""
    ready, start = np.sort(record.ready), np.sort(record.start)
    return [
        Downtime(begin, end, int(np.searchsorted(ready, end) - np.searchsorted(start, end)))
        for begin, end in empty_spells(record.jobs, SHORTEST_OUTAGE * record.pace)
        if end > record.first and begin < record.last
    ]


def infer_lost_hosts(record: Record, placements: Placements, group_of: Column, handover: float) -> list[Downtime]:
    """The spells in which a host stayed idle although jobs queued for hosts of its kind.

    A witness ran on one such host, as soon as another user's job had left it, so it was waiting for room and not held.
    Its limit would have ended within the spell, so the idle host was not being kept for a larger job.
    """
    shortest, users = SHORTEST_OUTAGE * record.pace, record.groups("user")
    before, job = placements.lanes.just_ended(handover), placements.job
    others = (users[job[before]] != users[job]) | (not record.tells_apart("user"))
    queued = np.flatnonzero((before >= 0) & others & (placements.width == 1) & (record.wait[job] > record.patience))
    queued = queued[np.argsort(placements.start[queued], kind="stable")]
    witnesses = [job[queued[rows]] for rows in members_of(group_of[placements.host[queued]])]
    starts = [record.start[jobs] for jobs in witnesses]
    found = []
    for host, begin, end in _idle_spells(record, placements, shortest):
        if (group := int(group_of[host])) >= len(witnesses):
            continue
        jobs = witnesses[group][slice(*np.searchsorted(starts[group], (begin, end)))]
        since = np.maximum(record.ready[jobs], begin)
        proves = (since + record.limit[jobs] <= end) & (since + record.patience < record.start[jobs])
        if proves.sum() >= _LEAST_WITNESSES:
            first, last = float(since[proves].min()), float(record.start[jobs].max())
            if last - first > (end - begin) / 2 or end - last < shortest:  # it was out until it next ran a job
                last = end
            first = begin if first - begin < shortest else first
            if last - first >= shortest:
                found.append(Downtime(first, last, int(proves.sum()), (placements.names[host],), group))
    return _joined(found, shortest)


def _idle_spells(record: Record, placements: Placements, shortest: float) -> list[tuple[int, float, float]]:
    """Those before a host's first job and after its last count too: it may have been added or retired."""
    host, start, end = placements.busy
    is_first = np.append(True, host[1:] != host[:-1])
    is_last = np.roll(is_first, -1)
    begins = np.append(np.where(is_first, record.first, np.roll(end, 1)), end[is_last]).clip(record.first)
    ends = np.append(start, np.full(is_last.sum(), record.last)).clip(max=record.last)
    long = ends - begins >= shortest
    return list(
        zip(np.append(host, host[is_last])[long].tolist(), begins[long].tolist(), ends[long].tolist(), strict=True)
    )


def _joined(spells: list[Downtime], within: float) -> list[Downtime]:
    """Hosts of a kind that went and came back at about the same times make one outage."""
    joined: list[Downtime] = []
    latest: dict[int, int] = {}
    for spell in sorted(spells, key=lambda spell: (spell.end, spell.start)):
        other = joined[latest[spell.group]] if spell.group in latest else None
        if other and spell.end - other.end < within / 2 and abs(spell.start - other.start) < within:
            start, witnesses = min(other.start, spell.start), max(other.witnesses, spell.witnesses)
            joined[latest[spell.group]] = Downtime(start, other.end, witnesses, other.hosts + spell.hosts, spell.group)
        else:
            latest[spell.group] = len(joined)
            joined.append(spell)
    return sorted(joined, key=lambda spell: spell.start)
