"""What each node has free, now and at every later time."""

from bisect import bisect_left, insort
from math import inf
from typing import Any, NamedTuple

import numpy as np

from workloads.table import Column

Place = tuple[Column, Column]
"""Nodes, in rising order, and what a job takes of each [resource, node]."""
Lanes = Any
"""Where a change is written: a lane for each node, or a plain number for a single node."""


class Claim(NamedTuple):
    """A booking's hold on its nodes."""

    place: Place
    start: float
    end: float
    lanes: list[Lanes]


class Spare(NamedTuple):
    free: Column
    parts: dict[object, float]
    """For the caller's notes on how many of a kind of part fit `free`. They lapse with it."""


class Timeline:
    """A step function for each node. Amounts are indexed [resource, node], and slots are resource 0.

    A change is written to any vacant lane of its nodes. A node's lanes are put in order only when its steps are
    read, so a run that never plans ahead never sorts.
    """

    def __init__(self, totals: Column) -> None:
        resources, nodes = totals.shape
        self.free = totals.copy()
        self.released = np.zeros(nodes, dtype=bool)
        """Set where a job ends; whoever reads it may clear it."""
        self.bookings_on = np.zeros(nodes, dtype=np.int32)
        self.booked_starts: list[float] = []
        # By [lane, node]. Lane 0 is the present, and a vacant lane lies at infinity.
        self._times = np.repeat([[-inf], [inf]], nodes, axis=1)
        self._changes = np.zeros((resources, 2, nodes))
        self._step_times = self._times.copy()
        self._levels = np.repeat(totals[:, None], 2, axis=1)
        self._unsorted = np.zeros(nodes, dtype=bool)
        self._spare: dict[tuple[float, int], Spare] = {}
        # EASY makes and cancels one booking in every pass, so a booking is written only once it has company.
        self._lone_claim: Claim | None = None

    def hold(self, place: Place, until: float) -> Lanes:
        nodes, amounts = _indexed(place)
        self.free[:, nodes] -= amounts
        return self._add(nodes, amounts, until)

    def release(self, place: Place, lanes: Lanes) -> None:
        nodes, amounts = _indexed(place)
        self.free[:, nodes] += amounts
        self.released[nodes] = True
        self._remove(nodes, lanes)

    def book(self, place: Place, start: float, end: float) -> Claim:
        self._write_lone_claim()
        claim = Claim(place, start, end, [])
        if self.booked_starts:
            self._write_claim(claim)
        else:
            self._lone_claim = claim
        self.bookings_on[place[0]] += 1
        insort(self.booked_starts, start)
        self._spare.clear()
        return claim

    def cancel(self, claim: Claim) -> None:
        nodes, _ = _indexed(claim.place)
        for lanes in claim.lanes:
            self._remove(nodes, lanes)
        self._lone_claim = None
        self.bookings_on[nodes] -= 1
        del self.booked_starts[bisect_left(self.booked_starts, claim.start)]
        self._spare.clear()

    def steps(self, nodes: Column | slice) -> tuple[Column, Column]:
        """For these nodes, rising times [step, node] and what is free from each on [resource, step, node]."""
        self._write_lone_claim()
        return self._written_steps(nodes)

    def spare(self, now: float, end: float) -> Spare:
        """What is free now and can be held until `end` without delaying a booking."""
        bookings_met = bisect_left(self.booked_starts, end)
        spare = self._spare.get((now, bookings_met))
        if spare is None:
            spare = self._spare[now, bookings_met] = Spare(self._least(now, end) if bookings_met else self.free, {})
        return spare

    def _least(self, now: float, end: float) -> Column:
        nodes = np.logical_and(self.bookings_on, self.free[0]).nonzero()[0]
        least, lone = self.free.copy(), self._lone_claim
        if not len(nodes) or (lone and lone.end <= now):
            return least
        times, levels = self._written_steps(nodes)
        if lone:
            booked_nodes, amounts = lone.place
            at_its_start = np.where(times <= max(lone.start, now), levels, 0).max(axis=1)
            left = at_its_start - amounts.take(booked_nodes.searchsorted(nodes), axis=1)
            least[:, nodes] = np.minimum(levels[:, 0], left)
        else:
            meanwhile = times < end
            meanwhile[1:-1] &= times[2:] > now
            least[:, nodes] = np.where(meanwhile, levels, inf).min(axis=1)
        return least

    def _written_steps(self, nodes: Column | slice) -> tuple[Column, Column]:
        if isinstance(nodes, slice):
            self._sort(self._unsorted.nonzero()[0])
            return self._step_times, self._levels
        self._sort(nodes[self._unsorted[nodes]])
        return self._step_times.take(nodes, axis=1), self._levels.take(nodes, axis=2)

    def _write_lone_claim(self) -> None:
        if self._lone_claim:
            self._write_claim(self._lone_claim)
            self._lone_claim = None

    def _write_claim(self, claim: Claim) -> None:
        nodes, amounts = _indexed(claim.place)
        claim.lanes.extend([self._add(nodes, -amounts, claim.start), self._add(nodes, amounts, claim.end)])

    def _add(self, nodes: Any, change: Column, time: float) -> Lanes:
        lanes = self._times[:, nodes].argmax(axis=0)
        latest = self._times[lanes, nodes]
        if (latest.min() if latest.ndim else latest) < inf:
            self._widen()
            return self._add(nodes, change, time)
        self._write(nodes, lanes, change, time)
        return lanes

    def _remove(self, nodes: Any, lanes: Lanes) -> None:
        self._write(nodes, lanes, 0.0, inf)

    def _write(self, nodes: Any, lanes: Lanes, change: Column | float, time: float) -> None:
        self._times[lanes, nodes] = time
        self._changes[:, lanes, nodes] = change
        self._unsorted[nodes] = True
        self._spare.clear()

    def _sort(self, nodes: Column) -> None:
        if not len(nodes):
            return
        self._unsorted[nodes] = False
        # At one time the releases go first, so that no step shows a dip that does not last.
        order = np.lexsort((-self._changes[0].take(nodes, axis=1), self._times.take(nodes, axis=1)), axis=0)
        cells = order * len(self._unsorted) + nodes
        changes = self._changes.reshape(len(self.free), -1).take(cells, axis=1)
        changes[:, 0] = self.free.take(nodes, axis=1)
        self._step_times[:, nodes] = self._times.take(cells)
        self._levels[:, :, nodes] = changes.cumsum(axis=1)

    def _widen(self) -> None:
        more = (0, 1 + len(self._times) // 8)
        self._times = np.pad(self._times, (more, (0, 0)), constant_values=inf)
        self._step_times = np.pad(self._step_times, (more, (0, 0)), constant_values=inf)
        self._changes = np.pad(self._changes, ((0, 0), more, (0, 0)))
        self._levels = np.pad(self._levels, ((0, 0), more, (0, 0)), mode="edge")


def _indexed(place: Place) -> tuple[Any, Column]:
    """NumPy takes a plain number as an index several times faster than an array of one."""
    nodes, amounts = place
    return (nodes.item(), amounts[:, 0]) if len(nodes) == 1 else place
