# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""Finds nodes for a request, now or at the earliest later time. It holds nothing itself."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable
from math import inf

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.planning.nodes.closures import Closures
from simulator.planning.nodes.containers import Heap, ints
from simulator.planning.nodes.levels import Levels
from simulator.planning.nodes.placement import Placement
from simulator.planning.nodes.request import Claim, Part, Request
from workloads.table import Column


class Finder:
    """Searches leave their nodes as the candidates of `placement`."""

    def __init__(
        self, cluster: Cluster, levels: Levels, closures: Closures, cpu_load: Callable[[], Column | None] | None
    ) -> None:
        size, threshold = cluster.node_count, cluster.load_threshold
        self.placement = Placement(cluster)
        self.sleeps_at: Column | None = None
        self._levels = levels
        self._closures = closures
        self._cpu_load = cpu_load if threshold is not None else None
        self._max_load = None if threshold is None else threshold * cluster.per_node("cores") + 1e-9
        self._overloaded = b""
        self._shut = array("q", bytes(8 * size))  # a node is shut while its number here is `_round`
        self._round = 1
        self._heap = Heap(size)
        self._offered, self._in_heap, self._ranks = ints(size), ints(size), ints(size)

    def shut(self, nodes: array[int]) -> None:
        """Let nothing start on these nodes until `reopen`."""
        for index in range(len(nodes)):
            self._shut[nodes[index]] = self._round

    def reopen(self) -> None:
        self._round += 1

    def overloaded(self) -> bytes:
        """For each node, whether it is above the load threshold; empty if none can be."""
        if self._cpu_load is not None:
            load = self._cpu_load()
            self._overloaded = b"" if load is None else (load > self._max_load).tobytes()
        return self._overloaded

    def is_open(self, request: Request, node: int, now: float, end: float, booked: bool) -> bool:
        """Whether only its amounts could keep the job off the node. Call `overloaded` first."""
        if self._shut[node] == self._round or (len(self._overloaded) and self._overloaded[node]):
            return False
        return not (self._has_closures(node) and self._closures.bar_now(request, node, now, end, booked))

    def fits(self, request: Request, now: float, end: float) -> bool:
        """Whether the job has a place from now until `end` that delays no booking."""
        part = request.part
        self._levels.update_offers(part)
        if part.total < request.parts:
            return False
        if request.wider or request.contiguous or request.required:
            return self.gather_now(request, now, end, True, None)
        self.overloaded()
        held = 0
        for index in range(part.count):
            held += self._offer_now(request, part.offering[index], now, end, True)
            if held >= request.parts:
                return True
        return False

    def gather_now(self, request: Request, now: float, end: float, booked: bool, order: Column | None) -> bool:
        """Whether the nodes in `order`, or all, hold the job from now until `end`, beside the bookings if `booked`."""
        part = request.part
        levels, placement = self._levels, self.placement
        levels.update_offers(part)
        if part.total < request.parts:
            return False
        self.overloaded()
        placement.count = 0
        for node in range(part.low, part.high):
            if part.offers[node]:
                offer = self._offer_now(request, node, now, end, booked)
                if offer:
                    placement.add(node, offer, levels.free_for(part, node, 0))
        if order is not None:
            self._keep_listed(order)
        return placement.hold(request)

    def gather_if(self, request: Request, rows: int, usable: Iterable[bool]) -> Placement:
        """The offers of the `usable` nodes, if only the first `rows` resources were in use and nothing was planned."""
        part = request.part
        levels = self._levels
        levels.update_offers(part)
        self.placement.count = 0
        mask = np.asarray(usable, dtype=bool).tobytes()
        for node in range(part.low, part.high):
            for row in range(levels.rows):
                cell = node * levels.rows + row
                levels.level[row] = levels.free[cell] if row < rows else levels.totals[cell]
            offer = levels.offer(part, node, part.when_empty[node], False) if mask[node] else 0
            if offer:
                self.placement.add(node, offer, 0)
        return self.placement

    def candidates(self) -> list[int]:
        return [self.placement.nodes[index] for index in range(self.placement.count)]

    def choose(self, request: Request, start: float, end: float, is_now: bool, in_order: bool) -> Claim:
        """The best place among the candidates; if they are `in_order`, the first."""
        placement = self.placement
        if placement.count > 1 and not in_order:
            helps_backfill = not (placement.keeps_together or request.least_loaded)
            is_guest = len(request.admitted_to) > 0
            for index in range(placement.count):
                node, key = placement.nodes[index], 0
                # A booking takes busy nodes, and a job that fits around one takes its nodes: the idle ones stay free.
                if helps_backfill and is_now:
                    key = not self._levels.bookings[node]
                elif helps_backfill:
                    key = self._levels.offer_now(request.part, node) >= placement.offers[index]
                if is_guest and not self._closures.reserve_for(request, node, start, end):
                    key += 2
                placement.keys[index] = key
            placement.rank(request, self.sleeps_at if is_now else None, start)
        claim = placement.choose(request)
        claim.start, claim.end = start, end
        return claim

    def earliest(self, request: Request, after: float, duration: float, before: float) -> float:
        """The first start from `after` that moves no booking; infinity if there is none before `before`."""
        if after >= before:
            return inf
        self._levels.update_ready(request.part)
        self._closures.bound_starts(request.part, after, duration)
        if request.wider or (request.parts > 1 and (request.by_tasks or request.contiguous or request.required)):
            return self._sweep(request, duration, before)
        return self._earliest_nodes(request, after, duration, before)

    def _earliest_nodes(self, request: Request, time: float, duration: float, before: float) -> float:
        """For a job that any `parts` nodes will hold: move on to the start of the last of them, until all agree."""
        part = request.part
        bounds, placement = self._closures.bounds, self.placement
        while True:
            time = self._start_of_last(request, time, duration, before)
            if time == before:
                return inf
            placement.count = 0
            for node in range(part.low, part.high):
                if bounds[node] <= time:
                    bounds[node] = self._first_start(request, node, time, duration)
                    if bounds[node] == time:
                        offer = self._offer_from(part, node, time, duration)
                        placement.add(node, offer, self._levels.free_for(part, node, 0))
            if placement.count >= request.parts:
                return time

    def _start_of_last(self, request: Request, after: float, duration: float, last: float) -> float:
        """Of the `parts` nodes that can start soonest, each on its own, the last one's start; at most `last`."""
        bounds, heap = self._closures.bounds, self._heap
        heap.size = 0
        for node in range(request.part.low, request.part.high):
            if bounds[node] < last:
                start = self._first_start(request, node, max(bounds[node], after), duration)
                bounds[node] = start
                if start < last:
                    if heap.size == request.parts:
                        heap.replace(-start, node)
                    else:
                        heap.push(-start, node)
                    if heap.size == request.parts:
                        last = -heap.keys[0]
        return last

    def _sweep(self, request: Request, duration: float, before: float) -> float:
        """Go through the times at which a node's offer may rise. Offers also fall, so check them once they suffice."""
        part = request.part
        heap, placement, held = self._heap, self.placement, 0
        heap.size = 0
        for node in range(part.low, part.high):
            self._offered[node], self._in_heap[node] = 0, True
            if self._closures.bounds[node] < before:
                heap.append(self._closures.bounds[node], node)
        heap.heapify()
        while heap.size and heap.keys[0] < before:
            time = heap.keys[0]
            while heap.size and heap.keys[0] == time:
                node = heap.pop()
                self._in_heap[node] = False
                held += self._renew_offer(request, node, time, duration)
            if held < request.parts:
                continue
            placement.count = 0
            for node in range(part.low, part.high):
                if self._offered[node] and (self._has_closures(node) or self._levels.planned[node]):
                    held += self._renew_offer(request, node, time, duration)
                if self._offered[node]:
                    placement.add(node, self._offered[node], self._levels.free_for(part, node, 0))
            if held >= request.parts and placement.hold(request):
                return time
        return inf

    def _renew_offer(self, request: Request, node: int, time: float, duration: float) -> int:
        """Note the node's offer from `time`, and when it may next rise. Return how many more parts it holds."""
        start, before = self._first_start(request, node, time, duration), self._offered[node]
        offer = self._offered[node] = self._offer_from(request.part, node, time, duration) if start == time else 0
        if offer < request.part.when_empty[node] and not self._in_heap[node]:
            if offer:
                start = min(self._levels.next_step(node, time), self._closures.next_end(node, time))
            self._heap.push(start, node)
            self._in_heap[node] = True
        return offer - before if request.by_tasks else min(offer, 1) - min(before, 1)

    def _first_start(self, request: Request, node: int, start: float, duration: float) -> float:
        """When the node can first take one part, from a time at which the running jobs leave room for it."""
        while True:
            if self._has_closures(node):
                start = self._closures.first_gap(request, node, start, duration)
            if not self._levels.planned[node]:
                return start
            later = self._levels.first_room(request.part, node, start, duration)
            if later == start or not self._has_closures(node):
                return later
            start = later

    def _offer_from(self, part: Part, node: int, start: float, duration: float) -> int:
        """For a node that can take one part then."""
        if part.when_empty[node] == 1:
            return 1
        return self._levels.offer_between(part, node, start, start + duration, False, True)

    def _offer_now(self, request: Request, node: int, now: float, end: float, booked: bool) -> int:
        if not self.is_open(request, node, now, end, booked):
            return 0
        if self._levels.planned[node]:
            return self._levels.offer_between(request.part, node, now, end, True, booked)
        return request.part.offers[node]

    def _keep_listed(self, order: Column) -> None:
        """Drop the candidates that are not in `order`, and key the others by their place in it."""
        placement, count = self.placement, self.placement.count
        listed = np.ascontiguousarray(order)
        for index in range(count):
            self._ranks[placement.nodes[index]] = -1
        for rank in range(len(listed)):
            self._ranks[listed[rank]] = rank
        placement.count = 0
        for index in range(count):
            node = placement.nodes[index]
            if self._ranks[node] >= 0:
                placement.keys[placement.count] = self._ranks[node]
                placement.add(node, placement.offers[index], placement.free_slots[index])

    def _has_closures(self, node: int) -> bool:
        return self._closures.lists.first[node] < self._closures.lists.stop[node]
