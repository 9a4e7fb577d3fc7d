# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""Writes attempts and bookings into everything that counts them, and records where each attempt ran."""

from __future__ import annotations

from collections.abc import Collection
from math import inf

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.core.views import RunView
from simulator.planning.nodes.closures import Closures
from simulator.planning.nodes.levels import Levels
from simulator.planning.nodes.request import Claim
from simulator.planning.profile import Profile
from workloads.table import Column


class Holdings:
    """A `sign` of -1 undoes what a `sign` of 1 did."""

    def __init__(self, levels: Levels, closures: Closures, profile: Profile, users_matter: bool) -> None:
        self.running: dict[int, Claim] = {}
        """By row, the suspended attempts too."""
        self._levels = levels
        self._closures = closures
        self._profile = profile
        self._users_matter = users_matter
        # For each range of nodes on which an attempt holds the same: row, first, stop, cores and the other resources.
        self._width = 4 + levels.rows - levels.slot_rows
        self._record = np.zeros(self._width)
        self._recorded = 0
        self._lone_numbers: dict[int, Column] = {}
        self._victims: list[Claim] = []
        self._victim_runs: Collection[RunView] | None = None
        self._victim_rows = self._markings = 0

    def hold(self, claim: Claim, sign: int) -> None:
        """Take the claim's resources now."""
        self._hold_nodes(claim, sign)
        if not claim.suspended:
            _hold(self._profile, claim.charge, claim.end, sign)
        for profile, count in claim.request.licenses:
            _hold(profile, count, claim.end, sign)

    def book(self, claim: Claim, sign: int) -> None:
        """Set the claim's resources aside for its period."""
        levels = self._levels
        closes_nodes = claim.whole_nodes or claim.request.part.takes[0] == 2
        for index in range(len(claim.nodes)):
            node = claim.nodes[index]
            levels.bookings[node] += sign
            if closes_nodes:
                self._closures.book(node, claim.start, claim.end, sign)
                continue
            levels.measure(claim, index)
            levels.plan(node, claim.start, claim.end, True, sign)
            if self._users_matter:
                self._closures.occupy(node, claim.start, claim.end, claim.request, False, sign)
        if claim.charge:
            _plan(self._profile, claim.charge, claim.start, claim.end, sign)
        if claim.holds_licenses:
            for profile, count in claim.request.licenses:
                _plan(profile, count, claim.start, claim.end, sign)

    def mark_victims(self, runs: Collection[RunView], suspend: bool) -> bool:
        """Make these attempts, and no others, the victims. Return False if the same tuple of them already was."""
        rows = self._levels.slot_rows if suspend else self._levels.rows
        if runs is self._victim_runs and rows == self._victim_rows:
            return False
        self._victim_runs, self._victim_rows = runs if isinstance(runs, tuple) else None, rows
        self._markings += 1
        former, self._victims = self._victims, []
        for run in runs:
            claim = self.running.get(run.row)
            if claim is not None:
                claim.marked_in = self._markings
                self._mark(claim, rows)
                self._victims.append(claim)
        for claim in former:
            if claim.marked_in != self._markings and claim.victim_rows:
                self._mark(claim, 0)
        return True

    def held_by_victims(self, profile: Profile) -> int:
        """What they would give back to the profile of slots, or to that of a licence."""
        held = 0
        for claim in self._victims:
            if profile is self._profile and claim.victim_rows and not claim.suspended:
                held += claim.charge
            elif claim.victim_rows == self._levels.rows:
                for other, count in claim.request.licenses:
                    held += count if other is profile else 0
        return held

    def is_free(self, claim: Claim, only_slots: bool) -> bool:
        """Whether what the claim takes is free now."""
        levels = self._levels
        for index in range(len(claim.nodes)):
            node = levels.measure(claim, index)
            for row in range(levels.slot_rows if only_slots else levels.rows):
                if levels.amounts[row] and levels.amounts[row] > levels.free[node * levels.rows + row]:
                    return False
        return True

    def choose_gpu_types(self, claim: Claim) -> None:
        """Give a job that asks for any type the first that no booking needs, and failing that the first free ones."""
        levels, types, chosen = self._levels, self._levels.type_rows, []
        for index in range(len(claim.nodes)):
            node = levels.measure(claim, index)
            left, taken = levels.amounts[levels.first_type_row - 1], [0.0] * types
            for booked in (True, False):
                levels.offer_between(claim.request.part, node, claim.start, claim.end, True, booked)
                for row in range(types):
                    more = max(0.0, min(left, levels.level[levels.first_type_row + row] - taken[row]))
                    taken[row] += more
                    left -= more
            chosen += taken
        claim.gpus_by_type = chosen

    def record(self, claim: Claim, row: int) -> None:
        levels, width = self._levels, self._width
        for index in range(len(claim.nodes)):
            if self._recorded + width > len(self._record):
                self._record = np.concatenate([self._record, self._record])
            node, at = levels.measure(claim, index), self._recorded
            self._record[at], self._record[at + 1], self._record[at + 2] = row, node, node + 1
            self._record[at + 3] = self._cores(claim, index)
            for column in range(4, width):
                self._record[at + column] = levels.amounts[levels.slot_rows + column - 4]
            extends = index > 0 and self._record[at - width + 2] == node
            for column in range(3, width):
                extends = extends and self._record[at - width + column] == self._record[at + column]
            if extends:
                self._record[at - width + 2] = node + 1
            else:
                self._recorded += width

    def node_ids(self, claim: Claim) -> Column:
        return self._lone(claim.nodes[0]) if len(claim.nodes) == 1 else _read_only(claim.nodes)

    def node_cores(self, claim: Claim) -> Column:
        if len(claim.nodes) == 1:
            return self._lone(claim.slots)
        return _read_only([self._cores(claim, index) for index in range(len(claim.nodes))])

    def allocations(self, names: list[str], whole_nodes: bool) -> Allocations:
        """`names` are those of the resources after the slots."""
        table = np.asarray(self._record)[: self._recorded].reshape(-1, self._width).T
        row, first, stop, cores = table[:4].astype(np.int32)
        held = dict(zip(names, table[4:].copy(), strict=True))
        memory, gpus = held.pop("memory", None), held.pop("gpus", None)
        if whole_nodes:
            return Allocations(row, first, stop, counted=held)
        return Allocations(row, first, stop, cores, memory, gpus, held)

    def _hold_nodes(self, claim: Claim, sign: int) -> None:
        for index in range(len(claim.nodes)):
            node = self._levels.measure(claim, index)
            self._levels.hold(node, claim.end, claim.victim_rows, sign)
            if self._users_matter and not claim.suspended:
                self._closures.occupy(node, -inf, claim.end, claim.request, claim.victim_rows > 0, sign)

    def _mark(self, claim: Claim, victim_rows: int) -> None:
        if claim.victim_rows != victim_rows:
            self._hold_nodes(claim, -1)
            claim.victim_rows = victim_rows
            self._hold_nodes(claim, 1)

    def _cores(self, claim: Claim, index: int) -> int:
        part = claim.request.part
        node = claim.nodes[index]
        parts = claim.parts[index]
        if part.takes[0] == 2:
            return int(self._levels.totals[node * self._levels.rows])
        return int(part.first[0] + (parts - 1) * part.further[0])

    def _lone(self, number: int) -> Column:
        """Most jobs have one node, and making an array costs more than placing them."""
        values = self._lone_numbers.get(number)
        if values is None:
            values = self._lone_numbers[number] = _read_only([number])
        return values


def _hold(profile: Profile, amount: int, until: float, sign: int) -> None:
    if sign > 0:
        profile.take(amount, until)
    else:
        profile.give_back(amount, until)


def _plan(profile: Profile, amount: int, start: float, end: float, sign: int) -> None:
    if sign > 0:
        profile.add_span(amount, start, end)
    else:
        profile.remove_span(amount, start, end)


def _read_only(numbers: list[int]) -> Column:
    values = np.array(numbers, dtype=np.int64)
    values.setflags(write=False)
    return values
