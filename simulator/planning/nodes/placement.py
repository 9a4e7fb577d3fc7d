# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""Chooses among the nodes that can take a job."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from math import inf

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.errors import RefusalError
from simulator.planning.nodes.containers import Heap, doubles, ints
from simulator.planning.nodes.request import Claim, Request
from workloads.table import Column

# A node's key is its preference times this, plus what the placement rule makes of it, which is always less.
_PREFERENCE = 2.0**24


class Placement:
    """The `count` candidates for one job, by rising node number. Fill them in, then `choose`."""

    def __init__(self, cluster: Cluster) -> None:
        size = cluster.node_count
        self.count = 0
        self.nodes, self.offers, self.free_slots = ints(size), ints(size), doubles(size)
        self.keys = doubles(size)
        """Of each candidate: the lower, the sooner it is taken."""
        self._best_fit = cluster.placement == "best_fit"
        self._pack, self._spread = cluster.placement == "pack", cluster.placement == "spread"
        self.keeps_together = self._best_fit or cluster.placement == "contiguous"
        """Whether the rule is about neighbours, which a preference for single nodes would pull apart."""
        weights, ranks = np.unique(cluster.per_node("weight"), return_inverse=True)
        self._weight_count = len(weights)
        self._weights = array("i", ranks.astype(np.int32).tobytes())
        self._slots = array("d", cluster.per_node("slots").astype(float).tobytes())
        self._tiers, self._taken, self._stops, self._sizes = ints(size), ints(size), ints(size), doubles(size)
        self._heap = Heap(size)

    def add(self, node: int, offer: int, free_slots: float) -> None:
        self.nodes[self.count], self.offers[self.count], self.free_slots[self.count] = node, offer, free_slots
        self.count += 1

    def are_enough(self, request: Request) -> bool:
        """Whether the candidates together hold the job, wherever they lie."""
        held, wide = 0, 0
        for index in range(self.count):
            held += self._held(request, index)
            wide += self.offers[index] > 1
        if held < request.parts or wide < request.wider:
            return False
        return not request.required or {self.nodes[index] for index in range(self.count)}.issuperset(request.required)

    def hold(self, request: Request) -> bool:
        """Whether the job has a place among the candidates."""
        return self.are_enough(request) and (not request.contiguous or self._mark_stretches(request))

    def rank(self, request: Request, sleeps_at: Column | None, now: float) -> None:
        """Turn `keys` from preferences into the whole order.

        A key comes in as 0 or 1 for a preference that yields to weight, plus 2 for one that overrides it.
        """
        asleep = b"" if sleeps_at is None else (sleeps_at <= now).tobytes()
        for index in range(self.count):
            node, free, key = self.nodes[index], self.free_slots[index], self.keys[index]
            self._tiers[index] = self._weights[node] + (self._weight_count if len(asleep) and asleep[node] else 0)
            key = (key if key < 2 else key - 2 + 4 * self._weight_count) + 2 * self._tiers[index]
            self.keys[index] = key * _PREFERENCE
            if request.least_loaded:
                self.keys[index] += (1 - free / self._slots[node]) * (_PREFERENCE / 2)
            elif self._pack or self._spread:
                self.keys[index] += free if self._pack else _PREFERENCE / 2 - free
        if self._best_fit and not request.least_loaded:
            self._rank_by_best_fit(request)

    def choose(self, request: Request) -> Claim:
        """The first place in the order of `keys`. The candidates must `hold` the job."""
        if request.required:
            required = set(request.required)
            for index in range(self.count):
                if self.nodes[index] in required:
                    self.keys[index] = -inf
        claim = Claim(request)
        if request.parts == 1 and not request.wider:
            self._assign(claim, self._best(False), 1)
            return claim
        if request.contiguous:
            self._mark_stretches(request)
            first = self._best(True)
            for index in range(self.count):
                self.keys[index] = index < first
        self._take_in_order(request)
        for index in range(self.count):
            if self._taken[index]:
                self._assign(claim, index, self._taken[index])
        return claim

    def _held(self, request: Request, index: int) -> int:
        return self.offers[index] if request.by_tasks else 1

    def _best(self, with_stretch: bool) -> int:
        best = -1
        for index in range(self.count):
            if (not with_stretch or self._stops[index]) and (best < 0 or self.keys[index] < self.keys[best]):
                best = index
        return best

    def _assign(self, claim: Claim, index: int, parts: int) -> None:
        part, node = claim.request.part, self.nodes[index]
        claim.nodes.append(node)
        claim.parts.append(parts)
        claim.slots += int(self._slots[node] if part.takes[0] == 2 else part.first[0] + (parts - 1) * part.further[0])

    def _take_in_order(self, request: Request) -> None:
        """Set `_taken`. Neighbours mostly share a key, so only the first of each such run is sorted."""
        heap = self._heap
        heap.size = 0
        for index in range(self.count):
            self._taken[index] = 0
            if not index or self.keys[index] != self.keys[index - 1]:
                heap.append(self.keys[index], index)
        heap.heapify()
        wide, left = request.wider, request.parts - request.wider
        while wide or left:
            key, index = heap.keys[0], heap.pop()
            while index < self.count and self.keys[index] == key:
                if wide and self.offers[index] > 1:
                    self._taken[index] = 2
                    wide -= 1
                else:
                    self._taken[index] = min(left, self._held(request, index))
                    left -= self._taken[index]
                index += 1

    def _mark_stretches(self, request: Request) -> bool:
        """Set `_stops` where consecutive nodes from that candidate on hold the job. Return whether any do."""
        stop, held, wide, found = 0, 0, 0, False
        for first in range(self.count):
            while held < request.parts and stop < self.count and self.nodes[stop] - self.nodes[first] == stop - first:
                held += self._held(request, stop)
                wide += self.offers[stop] > 1
                stop += 1
            self._stops[first] = stop if held >= request.parts and wide >= request.wider else 0
            found |= self._stops[first] > 0
            held -= self._held(request, first)
            wide -= self.offers[first] > 1
        return found

    def _rank_by_best_fit(self, request: Request) -> None:
        """The largest stretches of consecutive nodes until one holds the rest of the job; then the smallest that does.

        If single nodes of that stretch hold the rest, the one with least to spare takes it. Nodes of a lower weight
        are all taken, so this applies to the weight that completes the job.
        """
        heap, tier, held = self._heap, -1, 0
        rest: float = request.parts
        while held < rest:
            rest -= held
            tier, held = self._next_tier(tier), 0
            for index in range(self.count):
                held += self._held(request, index) if self._tiers[index] == tier else 0
        self._find_stretches(request, tier)
        rank = 0
        while -heap.keys[0] < rest:
            first = heap.pop()
            rest -= self._sizes[first]
            self._sizes[first] = 0
            self._promote(first, self._stops[first], self.count + 2 - rank)
            rank += 1
        chosen, alone, first = -1, -1, 0
        while first < self.count:
            if self._sizes[first] >= rest and (chosen < 0 or self._sizes[first] < self._sizes[chosen]):
                chosen = first
            first = self._stops[first]
        self._promote(chosen, self._stops[chosen], 1)
        for index in range(chosen, self._stops[chosen]):
            if self._held(request, index) >= rest and (alone < 0 or self._is_tighter(request, index, alone)):
                alone = index
        if alone >= 0:
            self._promote(alone, alone + 1, 1)

    def _next_tier(self, tier: int) -> int:
        least = 2 * self._weight_count
        for index in range(self.count):
            if tier < self._tiers[index] < least:
                least = self._tiers[index]
        return least

    def _find_stretches(self, request: Request, tier: int) -> None:
        """Give each stretch's first candidate its `_stops` and `_sizes`, and heap the tier's, the largest first."""
        first, self._heap.size = 0, 0
        while first < self.count:
            stop, size = first, 0
            while (
                stop < self.count
                and self.nodes[stop] - self.nodes[first] == stop - first
                and self._tiers[stop] == self._tiers[first]
            ):
                size += self._held(request, stop)
                stop += 1
            self._stops[first], self._sizes[first] = stop, size if self._tiers[first] == tier else 0
            if self._tiers[first] == tier:
                self._heap.append(-size, first)
            first = stop
        self._heap.heapify()

    def _promote(self, first: int, stop: int, places: int) -> None:
        for index in range(first, stop):
            self.keys[index] -= places

    def _is_tighter(self, request: Request, index: int, other: int) -> bool:
        more = self._held(request, index) - self._held(request, other)
        return more < 0 or (more == 0 and self.free_slots[index] < self.free_slots[other])


def checked_nodes(nodes: Sequence[int] | Column, node_count: int) -> Column:
    """The node numbers that a policy gave, as an array."""
    try:
        given = np.asarray(nodes)
    except ValueError:
        given = np.asarray(None)
    if given.ndim != 1 or not len(given) or given.dtype.kind not in "iu":
        raise RefusalError("`nodes` must be a list of one or more node numbers")
    if given.min() < 0 or given.max() >= node_count:
        unknown = given[(given < 0) | (given >= node_count)][0]
        raise RefusalError(f"there is no node {unknown}: the machine has {node_count}, numbered from 0")
    given = given.astype(np.intp)
    if len(given) > 1 and (counts := np.bincount(given)).max() > 1:
        raise RefusalError(f"`nodes` lists node {counts.argmax()} more than once")
    return given
