"""Slurm's order of the queue, with priorities as of the last recalculation."""

from __future__ import annotations

from math import inf

import cython

from policies.slurm.fair_share import FairShare
from policies.slurm.options import Site, Weights
from policies.slurm.records import Rank, Record
from policies.slurm.timer import Timer
from policies.slurm.tres import Tres
from policies.units import MINUTE
from simulator import Cluster

_FIRST_BASIC_PRIORITY = 0xFFFF0000
_ABOVE_ALL_TIERS = 2**60


class Ranking:
    """Records, highest first. Changes wait until the order is next asked for, so a pass may go on through its list.

    With no weights the order is that of submission less nice, as under priority/basic.
    """

    def __init__(self, site: Site, cluster: Cluster, fair_share: FairShare, tres: Tres) -> None:
        weights = site.weights
        self._fair_share, self._tres = fair_share, tres
        self.recalculation = Timer(site.calc_period, site.phase)
        self._nodes, self._cores = cluster.node_count, cluster.slot_count
        self._age_weight, self._share_weight, self._size_weight = weights.age, weights.fair_share, weights.size
        self._max_age, self._favor_small = site.max_age, site.favor_small
        self._size_per_minute = "small_relative_to_time" in site.priority_flags
        self._weighs_tres = bool(weights.tres)
        self._basic = weights == Weights()
        self._varies = bool(weights.age or weights.fair_share)
        self._tier_first = site.preemption.by == "partition"
        self._qos_preempts = site.preemption.by == "qos"
        self._priority_matters = self.any_niced = False
        self._sorted: list[Record] = []
        self._order: list[Record] | None = None
        self._new: list[Record] = []
        self._emptied: list[Record] = []
        self._ranked_at, self._ranked_users = -inf, 0
        self._last_index, self._last_submit = -1, -inf
        self.reorderings = 0
        """How often a recalculation has changed what a pass would see."""

    def add(self, record: Record) -> None:
        """Take in a new record, and work out all of its place that never changes."""
        owner = record.owner
        tier: cython.longlong = owner.partition.settings.tier
        record.precedence = 2 * tier
        if record.scope is not owner.partition:  # it has a reservation
            record.precedence += 1 if self._tier_first else _ABOVE_ALL_TIERS
        fixed = self._size_weight * self._size(record) + owner.partition_priority + owner.qos_priority
        record.fixed_priority = fixed + owner.association_priority
        if self._weighs_tres:
            record.fixed_priority += self._tres.priority(record.amounts, owner.partition)
        if owner.min_prio_reserve or (owner.pools and owner.pools[0].by_priority):
            self._priority_matters = True
        if self._basic:
            self.any_niced |= record.nice != 0
            self._number(record)
        self._new.append(record)

    def remove(self, record: Record) -> None:
        """The record has become empty."""
        if record.is_ranked:
            self._emptied.append(record)

    def move_up(self, record: Record, index: cython.long) -> None:
        """The record takes the place of a later one of its own jobs."""
        record.index = max(record.index, index)
        if self._basic:
            record.priority = self._priority(record, 0.0)

    def ranked(self, now: float) -> list[Record]:
        """The records in order. The list holds until the next call, but a record in it may have become empty."""
        record: Record
        if self._emptied:
            for record in self._emptied:
                place = self._place(record)
                if place == len(self._sorted) or self._sorted[place] is not record:  # it moved up past a returned task
                    place = self._sorted.index(record)
                del self._sorted[place]
            self._emptied.clear()
            self._order = None
        time = self.recalculation.last(now) if self._varies else 0.0
        # A new user changes every rank's share.
        if time != self._ranked_at or self._fair_share.users != self._ranked_users:
            self._recalculate(time)
        if self._new:
            for record in self._new:
                if record.count:
                    record.priority, record.is_ranked = self._priority(record, time), True
                    self._sorted.insert(self._place(record), record)
            self._new.clear()
            self._order = None
        if self._order is None:
            self._order = _behind_preemptors(self._sorted) if self._qos_preempts else self._sorted
        return self._order

    def next_change(self, now: float) -> float:
        """The earliest time at which priorities may change what a pass does."""
        matters = len(self._sorted) > 1 or self._priority_matters
        return self.recalculation.after(now) if self._varies and matters else inf

    def _number(self, record: Record) -> None:
        """A job that follows another is submitted later than its row says, and goes behind those that came first."""
        if record.index > self._last_index:
            self._last_index, self._last_submit = record.index, record.job.submit
        elif record.job.submit > self._last_submit:
            record.index = self._last_index

    def _size(self, record: Record) -> float:
        # A job that asked only for CPUs has asked for at least one node.
        nodes: float = 1 if record.job.any_nodes else record.job.nodes
        cores: float = record.job.cores
        if self._size_per_minute:
            size = min(1.0, max(cores / self._cores, nodes / self._nodes) / max(1.0, record.limit / MINUTE))
        else:
            size = (nodes / self._nodes + cores / self._cores) / 2
        return 1 - size if self._favor_small else size

    def _recalculate(self, time: float) -> None:
        record: Record
        self._ranked_at, self._ranked_users = time, self._fair_share.users
        if self._share_weight:
            self._fair_share.update(time)
        for record in self._sorted:
            record.priority = self._priority(record, time)
        if _sort(self._sorted, 0, len(self._sorted)) or self._priority_matters:
            self.reorderings += 1
            self._order = None

    def _priority(self, record: Record, time: float) -> cython.longlong:
        if self._basic:
            return _FIRST_BASIC_PRIORITY - record.index - record.nice
        age = min(1.0, max(0.0, time - record.accrues_from) / self._max_age)
        share = record.owner.share.factor if record.owner.share is not None else 0.0
        weighted = self._age_weight * age + self._share_weight * share + record.fixed_priority
        return max(1, cython.cast(cython.longlong, min(max(weighted, -1e18), 1e18)) - record.nice)

    def _place(self, record: Record) -> cython.Py_ssize_t:
        """How many of the sorted records go before this one."""
        low: cython.Py_ssize_t = 0
        high = len(self._sorted)
        while low < high:
            middle = (low + high) // 2
            if _precedes(self._sorted[middle], record):
                low = middle + 1
            else:
                high = middle
        return low


def _precedes(one: Record, other: Record) -> bool:
    if one.precedence != other.precedence:
        return one.precedence > other.precedence
    if one.priority != other.priority:
        return one.priority > other.priority
    if one.submit != other.submit:
        return one.submit < other.submit
    if one.index != other.index:
        return one.index < other.index
    if one.accrues_from != other.accrues_from:
        return one.accrues_from < other.accrues_from
    return one.serial < other.serial


def _sort(records: list[Record], low: cython.Py_ssize_t, high: cython.Py_ssize_t) -> bool:
    """Merge sort, which needs no key objects and passes quickly over what is in order. Return whether any moved."""
    if high - low < 2:
        return False
    middle = (low + high) // 2
    moved = _sort(records, low, middle) | _sort(records, middle, high)
    if _precedes(records[middle - 1], records[middle]):
        return moved
    left = records[low:middle]
    for record in left:
        while middle < high and _precedes(records[middle], record):
            records[low] = records[middle]
            low, middle = low + 1, middle + 1
        records[low] = record
        low += 1
    return True


def _behind_preemptors(records: list[Record]) -> list[Record]:
    """The same order, but with each job moved behind the last one that may preempt it."""
    record: Record
    for record in records:
        record.owner.rank.unplaced += 1
    order: list[Record] = []
    _place_unless_preemptible(records, order)
    return order


def _place_unless_preemptible(records: list[Record], order: list[Record]) -> list[Record]:
    """Add to `order` those whose preemptors are all in it, and return the others."""
    record: Record
    preemptor: Rank
    deferred: list[Record] = []
    for record in records:
        rank = record.owner.rank
        for preemptor in rank.preemptors:
            if preemptor.unplaced:
                deferred.append(record)
                break
        else:
            order.append(record)
            rank.unplaced -= 1
            if not rank.unplaced and deferred:
                deferred = _place_unless_preemptible(deferred, order)
    return deferred
