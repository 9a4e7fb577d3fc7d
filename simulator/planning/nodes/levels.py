# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""What each node has free, now and at every later time, and how many parts of a job that holds."""

from __future__ import annotations

from array import array
from math import inf

import numpy as np

from simulator.planning.nodes.containers import NodeLists, doubles, ints
from simulator.planning.nodes.request import Claim, Part
from simulator.planning.nodes.resources import Resources

# A step is (time, cause, the change of each resource).
_RUN, _VICTIM, _BOOKING, _BLOCK = 0, 1, 2, 3
# The most pairs of a part and a node to remember, at 24 bytes each.
_MAX_REMEMBERED = 8_000_000


class Levels:
    """A step function for each node. A job that is past its limit still lowers `free`, but no later level.

    Amounts are indexed [node * rows + row]. Methods leave their results in `level` and `amounts`, by row.
    """

    def __init__(self, resources: Resources) -> None:
        self.node_count, self.rows = len(resources.totals), len(resources.names)
        self.slot_rows = resources.slot_rows
        self.first_type_row, self.type_rows = resources.first_type_row, resources.type_rows
        self.totals = array("d", resources.totals.tobytes())
        self.free = array("d", resources.free_at_first.tobytes())
        self._of_victims = doubles(len(self.free))
        self.level, self.amounts, self._walked = doubles(self.rows), doubles(self.rows), doubles(self.rows)
        self.planned = ints(self.node_count)
        """Each node's bookings and coming reservations of cores. Without any, its levels only rise."""
        self.bookings = ints(self.node_count)
        """Each node's bookings, those of the whole node included."""
        self._down = ints(self.node_count)
        self._steps = NodeLists(self.node_count, 2 + self.rows)
        self._changed = ints(self.node_count)  # a ring of the latest nodes to change
        self._changes = 0
        self._loaded: list[Part] = []

    def offer(self, part: Part, node: int, offer: int, as_asked: bool) -> int:
        """The parts that `level` holds, up to `offer`: the one rule of what fits a node.

        With `as_asked`, the job needs just the amounts that it asks for, whatever it would hold.
        """
        for row in range(self.rows):
            if as_asked or part.takes[row] == 1:
                spare = self.level[row] - part.first[row]
                if spare < 0:
                    return 0
                if spare < (offer - 1) * part.further[row]:
                    offer = 1 + int(spare / part.further[row])
            elif part.takes[row] == 2 and self.level[row] < self.totals[node * self.rows + row] < inf:
                return 0
        return offer

    def free_for(self, part: Part, node: int, row: int) -> float:
        """What is free now, with what the victims hold if the part preempts."""
        cell = node * self.rows + row
        return self.free[cell] + self._of_victims[cell] if part.preempts else self.free[cell]

    def offer_now(self, part: Part, node: int) -> int:
        for row in range(self.rows):
            self.level[row] = self.free_for(part, node, row)
        return self.offer(part, node, part.when_empty[node], False)

    def offer_between(self, part: Part, node: int, start: float, end: float, is_now: bool, booked: bool) -> int:
        """The parts that the node holds for all of a period, beside the bookings if `booked`."""
        steps = self._steps
        at = self._walk_to(part, node, start, booked)
        for row in range(self.rows):
            self.level[row] = min(self._walked[row], self.free_for(part, node, row)) if is_now else self._walked[row]
        while self.planned[node] and at < steps.stop[node] and steps.values[at] < end:
            at = self._walk(part, node, at, steps.values[at], booked)
            for row in range(self.rows):
                self.level[row] = min(self.level[row], self._walked[row])
        return self.offer(part, node, part.when_empty[node], False)

    def first_room(self, part: Part, node: int, after: float, duration: float) -> float:
        """The first time from `after` at which the node holds one part for `duration`."""
        steps, time, start = self._steps, after, inf
        at = self._walk_to(part, node, time, True)
        while True:
            if not self._walked_offer(part, node):
                start = inf
            elif start == inf:
                start = time
            if at == steps.stop[node] or steps.values[at] >= start + duration:
                return start
            time = steps.values[at]
            at = self._walk(part, node, at, time, True)

    def next_step(self, node: int, time: float) -> float:
        """When the node's levels next change."""
        steps, at = self._steps, self._steps.first[node]
        while at < steps.stop[node] and steps.values[at] <= time:
            at += steps.width
        return steps.values[at] if at < steps.stop[node] else inf

    def update_offers(self, part: Part) -> None:
        """Bring the part's `offers` up to date, from the nodes that have changed since."""
        if not part.is_loaded:
            self._load(part)
        if self._changes - part.offers_seen > part.high - part.low:
            for node in range(part.low, part.high):
                self._update_offer(part, node)
        else:
            for change in range(part.offers_seen, self._changes):
                self._update_offer(part, self._changed[change % self.node_count])
        part.offers_seen = self._changes

    def update_ready(self, part: Part) -> None:
        """Likewise its `ready`."""
        if not part.is_loaded:
            self._load(part)
        if self._changes - part.ready_seen > part.high - part.low:
            for node in range(part.low, part.high):
                part.ready[node] = self._ready(part, node)
        else:
            for change in range(part.ready_seen, self._changes):
                node = self._changed[change % self.node_count]
                part.ready[node] = self._ready(part, node)
        part.ready_seen = self._changes

    def measure(self, claim: Claim, index: int) -> int:
        """Set `amounts` to what the claim holds on one of its nodes, and return that node."""
        part = claim.request.part
        node: int = claim.nodes[index]
        parts = claim.parts[index]
        for row in range(self.rows):
            total = self.totals[node * self.rows + row]
            if part.takes[row] == 0 or (claim.suspended and row < self.slot_rows):
                self.amounts[row] = 0
            elif part.takes[row] == 1:
                self.amounts[row] = part.first[row] + (parts - 1) * part.further[row]
            else:
                self.amounts[row] = total if total < inf else 0
        if claim.gpus_by_type is not None:
            for row in range(self.type_rows):
                self.amounts[self.first_type_row + row] = claim.gpus_by_type[index * self.type_rows + row]
        return node

    def hold(self, node: int, until: float, victim_rows: int, sign: int) -> None:
        """Take `amounts` now, to be back at `until`; with a `sign` of -1, undo that. See `Claim.victim_rows`."""
        for row in range(self.rows):
            self.free[node * self.rows + row] -= sign * self.amounts[row]
        for row in range(victim_rows):
            self._of_victims[node * self.rows + row] += sign * self.amounts[row]
        if victim_rows:
            self._write(node, until, _VICTIM, 1, 0, victim_rows, sign)
        if victim_rows < self.rows:
            self._write(node, until, _RUN, 1, victim_rows, self.rows, sign)
        self._note_change(node)

    def plan(self, node: int, start: float, end: float, is_booking: bool, sign: int) -> None:
        """Set `amounts` aside for a period; with a `sign` of -1, undo that."""
        self._write(node, start, _BOOKING if is_booking else _BLOCK, -1, 0, self.rows, sign)
        self._write(node, end, _BOOKING if is_booking else _BLOCK, 1, 0, self.rows, sign)
        self.planned[node] += sign

    def take_down(self, node: int, sign: int) -> None:
        """Leave a node that is closed to all jobs out of `offers`, which spares looking at it; -1 undoes that."""
        self._down[node] += sign
        self._note_change(node)

    def _write(self, node: int, time: float, cause: int, direction: int, low: int, high: int, sign: int) -> None:
        steps = self._steps
        steps.entry[0], steps.entry[1] = time, cause
        for row in range(self.rows):
            steps.entry[2 + row] = direction * self.amounts[row] if low <= row < high else 0
        if sign > 0:
            steps.insert(node)
        else:
            steps.remove(node)

    def _note_change(self, node: int) -> None:
        self._changed[self._changes % self.node_count] = node
        self._changes += 1

    def _walk_to(self, part: Part, node: int, time: float, booked: bool) -> int:
        for row in range(self.rows):
            self._walked[row] = self.free_for(part, node, row)
        return self._walk(part, node, self._steps.first[node], time, booked)

    def _walk(self, part: Part, node: int, at: int, time: float, booked: bool) -> int:
        """Add the steps from `at` up to and with `time` to `_walked`, and return where the next one is."""
        while at < self._steps.stop[node] and self._steps.values[at] <= time:
            cause = self._steps.values[at + 1]
            if (booked or cause != _BOOKING) and not (part.preempts and cause == _VICTIM):
                for row in range(self.rows):
                    self._walked[row] += self._steps.values[at + 2 + row]
            at += self._steps.width
        return at

    def _walked_offer(self, part: Part, node: int) -> int:
        for row in range(self.rows):
            self.level[row] = self._walked[row]
        return self.offer(part, node, 1, False)

    def _update_offer(self, part: Part, node: int) -> None:
        if part.when_empty[node]:
            offer = 0 if self._down[node] else self.offer_now(part, node)
            if offer != part.offers[node]:
                part.set_offer(node, offer)

    def _ready(self, part: Part, node: int) -> float:
        if not part.when_empty[node]:
            return inf
        if self.offer_now(part, node):
            return -inf
        at = self._steps.first[node]
        while at < self._steps.stop[node]:
            if self._steps.values[at + 1] == _RUN or (self._steps.values[at + 1] == _VICTIM and not part.preempts):
                for row in range(self.rows):
                    self.level[row] += self._steps.values[at + 2 + row]
                if self.offer(part, node, 1, False):
                    return self._steps.values[at]
            at += self._steps.width
        return inf

    def _load(self, part: Part) -> None:
        if len(self._loaded) * self.node_count > _MAX_REMEMBERED:
            for other in self._loaded:
                other.resize(0)
            self._loaded.clear()
        self._loaded.append(part)
        part.resize(self.node_count)
        allowed = np.unpackbits(part.allowed).tobytes()
        for node in range(self.node_count):
            for row in range(self.rows):
                self.level[row] = self.totals[node * self.rows + row]
            part.when_empty[node] = self.offer(part, node, part.most, True) if allowed[node] else 0
            if part.when_empty[node]:
                part.low, part.high = part.low if part.high else node, node + 1
