"""Finds nodes for a job, now or at the earliest later time. It holds nothing itself."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block
from simulator.core.errors import RefusalError
from simulator.core.planner import Obstacle
from simulator.core.views import JobView
from simulator.planning.nodes.blocks import Blocks
from simulator.planning.nodes.placement import Placement
from simulator.planning.nodes.shapes import ALL, Machine, Shape
from simulator.planning.nodes.timeline import Place, Timeline
from simulator.planning.obstacles import block_obstacle
from workloads.table import Column


class _Found(NamedTuple):
    start: float
    offers: Column


class Finder:
    def __init__(
        self,
        cluster: Cluster,
        machine: Machine,
        timeline: Timeline,
        blocks: Blocks,
        cpu_load: Callable[[], Column | None],
    ) -> None:
        self._machine = machine
        self._timeline = timeline
        self._blocks = blocks
        self._placement = Placement(cluster.placement or "first_fit")
        self._cpu_load = cpu_load
        self._shared = cluster.shared
        threshold = cluster.load_threshold
        self._most_load = None if threshold is None else threshold * cluster.per_node("cores") + 1e-9
        self._last_search: tuple[Shape, _Found] | None = None

    def fits(self, job: JobView, now: float, end: float) -> bool:
        """Whether the job has a place from now until `end` that delays no booking."""
        shape = self._machine.shape(job)
        free, known = self._timeline.spare(now, end)
        # A long queue holds few kinds of part, so one scan of the nodes refuses many jobs.
        if known.get(shape.part, inf) < shape.parts:
            return False
        offers = shape.offers(free)
        known[shape.part] = parts = shape.count(offers)
        return parts >= shape.parts and self._placement.possible(shape, self._open(job, offers, now, end))

    def is_free(self, place: Place) -> bool:
        """Whether a job could start on its booked place now."""
        nodes, amounts = place
        overloaded = self._overloaded()
        if overloaded is not None and overloaded[nodes].any():
            return False
        return bool((self._timeline.free.take(nodes, axis=1) >= amounts).all())

    def place_now(self, job: JobView, now: float, end: float, order: Column | None, extra: bool = False) -> Place:
        """A place on the nodes in `order`, or on any. It delays no booking if that can be. Raises RefusalError."""
        shape, timeline = self._machine.shape(job, extra), self._timeline
        if extra:
            choices = [np.vstack([self._machine.slots, timeline.free[1:]])]
        else:
            choices = [timeline.spare(now, end).free, timeline.free]
        for free in choices:
            offers = self._open(job, shape.offers(free), now, end)
            if order is not None:
                offers *= _listed(order, len(offers))
            if not self._placement.possible(shape, offers):
                continue
            if order is not None:
                return self._placement.choose(shape, offers, order[offers[order] > 0])
            # Only a job that fits around a booking can use its nodes, so such a job leaves the others free.
            booked = timeline.bookings_on > 0 if timeline.booked_starts else None
            return self._choose(job, shape, offers, now, end, booked)
        raise RefusalError(self._why_not(job, shape, choices[-1], now, end, order))

    def earliest(
        self, job: JobView, now: float, after: float, before: float, held_back: bool
    ) -> tuple[float, Place] | None:
        """The first start from `after` that moves no booking, and its place; None if there is none before `before`.

        A job that the ceiling has `held_back` cannot start now, even if idle nodes would hold it.
        """
        shape = self._machine.shape(job)
        if self._timeline.booked_starts or self._blocks or after > now:
            found = self._search(job, shape, ALL, after, before)
        else:
            found = self._search_again(job, shape, now, before)
        if found is None:
            return None
        start, offers = found
        end = start + job.limit
        if start == now and not held_back and self.fits(job, now, end):
            return now, self.place_now(job, now, end, None)
        # Nodes that are busy now come first, which leaves the idle ones to backfill.
        return start, self._choose(job, shape, offers, start, end, shape.offers(self._timeline.free) < offers)

    def why_not(self, job: JobView, now: float, blocks: list[Block]) -> Obstacle | None:
        """What the nodes lack for the job, bookings aside. `blocks` are those that lie in its way, in order."""
        shape, free = self._machine.shape(job), self._machine.totals.copy()
        blocks = [block for block in blocks if job.user not in block.users]
        for block in blocks:
            if not self._placement.possible(shape, shape.offers(free) * ~self._blocks.covered(block)):
                return block_obstacle(block, now)
        # Each resource is limited in turn, so the first that leaves too little is the one to name.
        names = {"slots": "cores" if self._shared and not job.exclusive else "nodes", "gpus": "GPUs"}
        for row, resource in enumerate(self._machine.resources):
            free[row] = self._timeline.free[row]
            if not shape.enough(offers := shape.offers(free)):
                return Obstacle("resource", names.get(resource, resource))
        if not self._placement.possible(shape, offers):
            return Obstacle("resource", "consecutive nodes")
        for block in blocks:
            offers[self._blocks.covered(block) & (block.start < now + job.limit)] = 0
            if not self._placement.possible(shape, offers):
                return block_obstacle(block, now)
        if not self._placement.possible(shape, self._open(job, offers, now, now + job.limit)):
            return Obstacle("resource", "nodes under the load threshold")
        return None

    def _search_again(self, job: JobView, shape: Shape, now: float, before: float) -> _Found | None:
        """EASY books the same job in every pass. Only the nodes that served last time, or were freed since, matter."""
        found, released = None, self._timeline.released
        if self._last_search is not None and self._last_search[0] is shape:
            last = self._last_search[1]
            nodes = np.logical_or(last.offers, released).nonzero()[0]
            found = self._search(job, shape, nodes, now, min(before, np.nextafter(last.start, inf)))
        found = found or self._search(job, shape, ALL, now, before)
        self._last_search = found and (shape, found)
        released[:] = False
        return found

    def _search(self, job: JobView, shape: Shape, nodes: Column | slice, start: float, before: float) -> _Found | None:
        """Each round skips the starts that something within the job's limit rules out, until none is ruled out."""
        if start >= before:
            return None
        times, levels = self._timeline.steps(nodes)
        step_offers = shape.offers(levels, nodes)
        while start < before:
            end = start + job.limit
            offers = step_offers
            if self._timeline.booked_starts:
                # From a step on, a node offers the least that it does in that step and the later ones before `end`.
                offers = np.where(times < end, offers, offers[-1])
                offers = np.minimum.accumulate(offers[::-1], axis=0)[::-1]
            barred = self._blocks.barred_until(job.user, start, end) if self._blocks else None
            since = times if barred is None else np.maximum(times, barred)
            earliest = shape.earliest(since, offers)
            if earliest > start:
                start = earliest
                if self._timeline.booked_starts or self._blocks or start >= before:
                    continue
            offered = np.zeros(len(self._machine.slots), dtype=offers.dtype)
            offered[nodes] = (offers * (since <= start)).max(axis=0)
            if self._placement.possible(shape, offered):
                return _Found(start, offered)
            start = float(since[(since > start) & (offers > offered[nodes])].min(initial=inf))
        return None

    def _open(self, job: JobView, offers: Column, now: float, end: float) -> Column:
        """Withdraw the offers of nodes that a block or the load threshold closes to the job."""
        if self._blocks and (barred := self._blocks.barred_until(job.user, now, end)) is not None:
            offers[barred > now] = 0
        if self._most_load is not None and (overloaded := self._overloaded()) is not None:
            offers[overloaded] = 0
        return offers

    def _overloaded(self) -> Column | None:
        if self._most_load is None or (load := self._cpu_load()) is None:
            return None
        overloaded: Column = load > self._most_load
        return overloaded

    def _choose(
        self, job: JobView, shape: Shape, offers: Column, start: float, end: float, good_for_backfill: Column | None
    ) -> Place:
        placement, preferred = self._placement, []
        if self._blocks and (own := self._blocks.reserved_for(job.user, start, end)) is not None:
            preferred.append(own)
        if good_for_backfill is not None and not placement.keeps_together:
            preferred.append(good_for_backfill)
        return placement.choose(shape, offers, placement.ranked(shape, offers, self._timeline.free[0], preferred))

    def _why_not(self, job: JobView, shape: Shape, free: Column, now: float, end: float, order: Column | None) -> str:
        listed = True if order is None else _listed(order, free.shape[1])
        where = "the machine" if order is None else "the nodes given"
        offers = shape.offers(free) * listed
        if not self._placement.possible(shape, shape.offers(self._machine.totals) * listed):
            return f"it can never run on {where}: check their number, size, partition and features"
        if not shape.enough(offers):
            return f"too little is free on {where} for its {job.cores} slots, its memory and its GPUs"
        if not self._placement.possible(shape, offers):
            return "its nodes must be consecutive, and the free ones are not"
        if block := self._blocks.first_bar(job.user, now, end, offers.nonzero()[0]):
            return f"its limit runs into {block.name} at {block.start:.15g}"
        return "the nodes that have room for it are above the load threshold"


def _listed(nodes: Column, node_count: int) -> Column:
    return np.bincount(nodes, minlength=node_count) > 0
