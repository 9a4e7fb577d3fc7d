# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""What jobs ask of nodes, and what they hold there.

A job is made of equal *parts*: its nodes, or its tasks if those may lie anywhere. A node's *offer* is how many parts it
can take. Where tasks do not divide evenly over a number of nodes, a node offers 2 if it can take one task more.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from copy import copy
from math import floor, inf
from typing import Any

from simulator.cluster.reservations import Series
from simulator.planning.nodes.containers import doubles, ints
from simulator.planning.profile import Profile
from workloads.table import Column


class Part:
    """What one part asks of a node, by resource. Requests that differ only in their number of parts share one."""

    def __init__(
        self, allowed: Column, most: int, first: Sequence[float], further: Sequence[float], takes: Sequence[Any]
    ) -> None:
        """A node takes up to `most`, if its bit is set in `allowed`: one for `first`, and each other for `further`.

        For each resource, `takes` is 1 if the job holds what it asks for, 0 if it holds none, and 2 if all there is.
        """
        self.allowed = allowed
        self.most = most
        self.first = array("d", first)
        self.further = array("d", further)
        self.takes = array("i", takes)
        self.preempts = False
        """Whether the attempts that are marked as victims count as gone."""
        self._preempting: Part | None = None
        self.resize(0)

    def preempting(self) -> Part:
        """The same part, for which the victims count as gone."""
        if self._preempting is None:
            self._preempting = Part(self.allowed, self.most, self.first, self.further, self.takes)
            self._preempting.preempts = True
        return self._preempting

    def resize(self, node_count: int) -> None:
        """Make empty room for what the timeline remembers of each node; with 0, give that room up."""
        self.is_loaded = node_count > 0
        self.low = self.high = 0
        """No node outside range(low, high) ever offers anything."""
        self.when_empty = ints(node_count)
        self.offers = ints(node_count)
        """Each node's offer now, whatever is planned on it. They sum to `total`."""
        self.total = 0
        self.offering = ints(node_count)
        """The `count` nodes whose offer is above 0, in no order. `positions` has each one's place here."""
        self.positions = ints(node_count)
        self.count = 0
        self.ready = doubles(node_count)
        """When the running jobs' limits first leave each node room for one part."""
        self.offers_seen = self.ready_seen = -node_count - 1
        """How many changes of nodes each of the two has taken in."""

    def set_offer(self, node: int, offer: int) -> None:
        before = self.offers[node]
        self.offers[node] = offer
        self.total += offer - before
        if offer and not before:
            self.offering[self.count], self.positions[node] = node, self.count
            self.count += 1
        elif before and not offer:
            self.count -= 1
            last = self.offering[self.count]
            self.offering[self.positions[node]], self.positions[last] = last, self.positions[node]


class Request:
    """A class of jobs that may use the same room. The catalogue sets what differs from these defaults."""

    part: Part

    def __init__(self, number: int, claim: int) -> None:
        self.number = number
        self.claim = claim
        self.choices: list[Request] = [self]
        """The ways in which such a job can run, by partition and reservation. The fields below are a choice's."""
        self.queue = ""
        self.parts = 1
        self.by_tasks = False
        """Whether its parts are tasks, and not nodes."""
        self.wider = 0
        """How many of its nodes take one task more."""
        self.required: list[int] = []
        """Nodes that must be among its own, where it needs others too."""
        self.contiguous = self.least_loaded = self.exclusive_user = self.any_gpu_type = False
        self.user = -1
        self.admitted_to: frozenset[int] = frozenset()
        """The reservations whose nodes it may use, by `Catalogue.access`."""
        self.licenses: list[tuple[Profile, int]] = []
        self.series: Series | None = None
        """The reservation within which it must start."""
        self.opens = -inf
        """It does not start before this."""
        self.dropped_limit = inf
        self.dropped_in_plan = -1
        """The shortest limit with which it was planned beyond the window, and in which plan."""
        self._preempting: Request | None = None

    def preempting(self) -> Request:
        """The same request, for which the attempts that are marked as victims count as gone."""
        if self._preempting is None:
            twin = copy(self)
            twin.dropped_in_plan = -1
            if len(self.choices) == 1:
                twin.choices, twin.part = [twin], self.part.preempting()
            else:
                twin.choices = [choice.preempting() for choice in self.choices]
            self._preempting = twin
        return self._preempting

    def next_opening(self, time: float) -> float:
        """The first time from this one at which its reservation, if any, lets it start."""
        if self.series is None or time == inf:
            return max(time, self.opens)
        first = self.series.first
        number = max(0, floor((time - first.end) / self.series.every))
        while (block := self.series.occurrence(number)).end <= time:
            number += 1
        return max(time, block.start) if block.start < self.series.until else inf


class Claim:
    """The nodes that a booking or an attempt holds from `start` to `end`, rising, and its parts on each."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.nodes: list[Any] = []
        self.parts: list[Any] = []
        self.slots = 0
        """On all its nodes together."""
        self.start = self.end = self.limit_end = 0.0
        self.gpus_by_type: list[float] | None = None
        """For each node and type in turn, where it was left to the planner to choose among types."""
        self.charge = 0
        """What it takes from the profile of slots."""
        self.holds_licenses = True
        self.whole_nodes = False
        """A booking that keeps other jobs off its nodes."""
        self.suspended = False
        self.victim_rows = 0
        """As a victim, it would give up this many of the resources, from the first."""
        self.marked_in = 0
