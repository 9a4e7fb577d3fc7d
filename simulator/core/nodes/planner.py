"""The planner of a machine on which it matters which nodes a job gets."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from simulator.core.allocations import Allocations
from simulator.core.cluster import Cluster
from simulator.core.errors import RefusalError
from simulator.core.nodes.blocks import Blocks
from simulator.core.nodes.placement import Place, Placement, checked_nodes
from simulator.core.nodes.record import Record
from simulator.core.nodes.shapes import Machine, Shape
from simulator.core.nodes.timeline import Timeline
from simulator.core.planner import CountPlanner
from simulator.core.views import Block, JobView, RunView
from workloads.table import Column

# With more changes than this in the count profile, walking it costs more than its windows save.
_MOST_CHANGES_TO_WALK = 400


class _Holding(NamedTuple):
    nodes: Column
    amounts: Column
    lanes: list[Column]
    charge: int
    """What it takes from the count profile."""


class NodePlanner(CountPlanner):
    """Starts and bookings hold real nodes. The inherited count profile holds their slots, and enforces the ceiling."""

    def __init__(self, cluster: Cluster, capacity: int, cpu_load: Callable[[], Column | None]) -> None:
        super().__init__(capacity)
        self._machine = Machine(cluster)
        self._timeline = Timeline(self._machine.totals)
        self._placement = Placement(cluster.placement)
        self._blocks = Blocks(cluster.node_count)
        self._record = Record(self._machine.resources)
        self._has_ceiling = capacity < cluster.slot_count
        self._whole_nodes = not cluster.shared
        self._cpu_load = cpu_load
        threshold = cluster.load_threshold
        self._most_load = None if threshold is None else threshold * cluster.per_node("cores") + 1e-9
        self._running: dict[RunView, _Holding] = {}
        self._booked: dict[JobView, _Holding] = {}
        self._bookings_on = np.zeros(cluster.node_count, dtype=np.int32)

    def free_on_nodes(self, resource: str = "slots") -> Column:
        """The "slots", "memory" or "gpus" that no job holds on each node; infinite where they are not limited."""
        if resource not in ("slots", "memory", "gpus"):
            raise RefusalError(f"nodes have slots, memory and gpus, but no {resource!r}")
        resources, free = self._machine.resources, self._timeline.free
        if resource not in resources:
            return np.full(free.shape[1], inf)
        values: Column = free[resources.index(resource)].astype(np.int64 if resource == "slots" else float)
        return values

    def usable_nodes(self, job: JobView) -> Column:
        """The nodes on which the job may ever run."""
        return self._machine.shape(job).offers(self._machine.totals).nonzero()[0]

    def fits(self, job: JobView, limit: float | None = None) -> bool:
        if job.claim > self.free:
            return False
        end = self.now + (job.limit if limit is None else limit)
        if job not in self.bookings:
            return self._fits_until(job, end)
        if self.bookings[job] != self.now:
            return False
        if self._due_place(job, end) is not None:
            return True
        start, holding = self.bookings[job], self._booked[job]
        self._unplan(job)
        fits = self._fits_until(job, end)
        self._plan(job, start, holding[:2])
        return fits

    def room(self, job: JobView) -> float:
        if job.claim > self.free:
            return self.now
        ends = sorted({time for time in (*self.bookings.values(), *self._blocks.starts(), inf) if time > self.now})
        too_late = bisect_left(ends, True, key=lambda end: not self._fits_until(job, end))
        return ends[too_late - 1] if too_late else self.now

    def windows(self) -> list[tuple[int, float]]:
        return super().windows() if len(self._changes) <= _MOST_CHANGES_TO_WALK else [(self.free, inf)]

    def book(self, job: JobView) -> float:
        booked, holding = self.bookings.get(job, inf), self._booked.get(job)
        if holding is not None:
            self._unplan(job)
        found = self._earliest_place(job, booked if booked >= self.now else inf)
        if found is None:
            assert holding is not None, "jobs that can never run were rejected"
            found = booked, holding[:2]
        self._plan(job, *found)
        return found[0]

    def cancel(self, job: JobView) -> None:
        if job in self.bookings:
            self._unplan(job)

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        end = self.now + limit
        order = None if nodes is None else checked_nodes(nodes, len(self._bookings_on))
        place = self._due_place(job, end) if order is None and not extra else None
        ids, amounts = place or self._place_afresh(job, end, order, extra)
        self.cancel(job)
        self._record.add(row, ids, amounts)
        cores = amounts[0].astype(np.int64)
        ids.flags.writeable = cores.flags.writeable = False
        held = sum(cores.tolist())
        if extra:
            amounts[0] = 0
            self._whole_nodes = False
        charge = 0 if extra else min(held, self._capacity)
        run = RunView(job, row, self.now, end, len(ids), held, nice, extra, ids, cores)
        self._running[run] = _Holding(ids, amounts, [self._timeline.hold(ids, amounts, end)], charge)
        self.free -= charge
        insort(self._changes, (end, -charge))
        return run

    def give_back(self, run: RunView) -> None:
        nodes, amounts, lanes, charge = self._running.pop(run)
        self._timeline.release(nodes, amounts, lanes[0])
        self.free += charge
        del self._changes[bisect_left(self._changes, (run.limit_end, -charge))]

    def announce(self, block: Block) -> None:
        self._blocks.add(block)
        if _stops_everything(block):
            super().announce(block)
        elif any(
            self._blocks.first_bar(job.user, start, start + job.limit, self._booked[job].nodes)
            for job, start in self.bookings.items()
        ):
            self.clear()

    def in_the_way(self, block: Block, running: Collection[RunView]) -> list[RunView]:
        covered = self._blocks.covered(block)
        return [run for run in running if run.job.user not in block.users and covered[run.node_ids].any()]

    def begin_block(self, block: Block) -> None:
        if _stops_everything(block):
            super().begin_block(block)

    def end_block(self, block: Block) -> None:
        self._blocks.remove(block)
        if _stops_everything(block):
            super().end_block(block)

    def allocations(self) -> Allocations:
        return self._record.allocations(self._whole_nodes)

    def _fits_until(self, job: JobView, end: float) -> bool:
        shape = self._machine.shape(job)
        offers = self._offers_now(job, shape, self._timeline.free, end)
        if not shape.enough(offers):
            return False
        offers = self._sparing_bookings(shape, offers, end)
        if not self._placement.possible(shape, offers):
            return False
        if not self._has_ceiling:
            return True
        charge = self._charge(self._choose_now(job, shape, offers, end, None))
        return charge <= self.free and end <= self._first_shortage(charge, end)

    def _offers_now(self, job: JobView, shape: Shape, free: Column, end: float) -> Column:
        offers = shape.offers(free)
        if self._blocks and (barred := self._blocks.barred_until(job.user, self.now, end)) is not None:
            offers[barred > self.now] = 0
        if (overloaded := self._overloaded()) is not None:
            offers[overloaded] = 0
        return offers

    def _overloaded(self) -> Column | None:
        if self._most_load is None or (load := self._cpu_load()) is None:
            return None
        overloaded: Column = load > self._most_load
        return overloaded

    def _sparing_bookings(self, shape: Shape, offers: Column, end: float) -> Column:
        """What is left of the offers if no booking is to be delayed."""
        if not self.bookings:
            return offers
        nodes = np.logical_and(offers, self._bookings_on).nonzero()[0]
        if len(nodes):
            offers = offers.copy()
            offers[nodes] = np.minimum(offers[nodes], shape.offers(self._timeline.least(nodes, self.now, end), nodes))
        return offers

    def _choose_now(self, job: JobView, shape: Shape, offers: Column, end: float, order: Column | None) -> Place:
        if order is not None:
            return self._placement.choose(shape, offers, order[offers[order] > 0])
        # Booked nodes are of use only to jobs that fit around the booking, so those jobs leave the other nodes free.
        own = self._blocks.reserved_for(job.user, self.now, end) if self._blocks else None
        preferred = [own, self._bookings_on > 0 if self.bookings else None]
        return self._placement.choose(shape, offers, self._placement.ranked(offers, self._timeline.free[0], preferred))

    def _due_place(self, job: JobView, end: float) -> Place | None:
        """The job's booked place, if its time has come and nothing is in the way."""
        if self.bookings.get(job) != self.now:
            return None
        nodes, amounts, _, charge = self._booked[job]
        overloaded = self._overloaded()
        if charge > self.free or (overloaded is not None and overloaded[nodes].any()):
            return None
        return (nodes, amounts) if (self._timeline.free[:, nodes] >= amounts).all() else None

    def _place_afresh(self, job: JobView, end: float, order: Column | None, extra: bool) -> Place:
        """A place now, which delays no other booking if there is such a place."""
        shape, free = self._machine.shape(job, extra), self._timeline.free
        if extra:
            if order is None:
                raise RefusalError("an extra job needs `nodes`")
            free = np.vstack([self._machine.slots, free[1:]])
        offers = self._offers_now(job, shape, free, end)
        if order is not None:
            offers *= np.bincount(order, minlength=len(offers)) > 0
        if not self._placement.possible(shape, offers):
            raise RefusalError(self._why_not(job, shape, free, end, order))
        if extra:
            return self._choose_now(job, shape, offers, end, order)
        start, holding = self.bookings.get(job, inf), self._booked.get(job)
        self.cancel(job)
        sparing = self._sparing_bookings(shape, offers, end)
        if sparing is not offers and self._placement.possible(shape, sparing):
            offers = sparing
        place = self._choose_now(job, shape, offers, end, order)
        if self._has_ceiling and (charge := self._charge(place)) > self.free:
            if holding is not None:
                self._plan(job, start, holding[:2])
            raise RefusalError(f"it needs {charge} slots and {max(self.free, 0)} are free under the policy's ceiling")
        return place

    def _why_not(self, job: JobView, shape: Shape, free: Column, end: float, order: Column | None) -> str:
        given = np.arange(free.shape[1]) if order is None else order
        listed = np.bincount(given, minlength=free.shape[1]) > 0
        where = "the machine" if order is None else "the nodes given"
        offers = shape.offers(free) * listed
        if not self._placement.possible(shape, shape.offers(self._machine.totals) * listed):
            return f"it can never run on {where}: check their number, size, partition and features"
        if not shape.enough(offers):
            return f"too little is free on {where} for its {job.cores} slots, its memory and its GPUs"
        if not self._placement.possible(shape, offers):
            return "its nodes must be consecutive, and the free ones are not"
        if block := self._blocks.first_bar(job.user, self.now, end, offers.nonzero()[0]):
            return f"its limit runs into {block.name} at {block.start:.15g}"
        return "the nodes that have room for it are above the load threshold"

    def _earliest_place(self, job: JobView, before: float) -> tuple[float, Place] | None:
        """Each round rules out the starts that what lies within the job's limit forbids, until none is ruled out."""
        shape, start = self._machine.shape(job), self.now
        times, levels = self._timeline.steps()
        step_offers = shape.offers(levels)
        while start < before:
            end = start + job.limit
            offers = step_offers
            if self.bookings:
                offers = np.where(times < end, offers, step_offers[-1])
                offers = np.minimum.accumulate(offers[::-1], axis=0)[::-1]
            barred = self._blocks.barred_until(job.user, start, end) if self._blocks else None
            since = times if barred is None else np.maximum(times, barred)
            earliest = shape.earliest(since, offers)
            if earliest > start:
                start = earliest
                if self.bookings or self._blocks:
                    continue
            offered = (offers * (since <= start)).max(axis=0)
            if not self._placement.possible(shape, offered):
                start = float(since[(since > start) & (offers > offered)].min(initial=inf))
                continue
            place = self._choose_later(job, shape, offered, start)
            under_ceiling = self._under_ceiling(self._charge(place), start, job.limit) if self._has_ceiling else start
            if under_ceiling == start:
                return (start, place) if start < before else None
            start = under_ceiling
        return None

    def _choose_later(self, job: JobView, shape: Shape, offers: Column, start: float) -> Place:
        """A later start prefers nodes that are busy now, which leaves the idle ones to backfill."""
        free = self._timeline.free
        own = self._blocks.reserved_for(job.user, start, start + job.limit) if self._blocks else None
        busy = shape.offers(free) < offers
        overloaded = self._overloaded() if start == self.now else None
        preferred = [None if overloaded is None else ~overloaded, own, busy]
        return self._placement.choose(shape, offers, self._placement.ranked(offers, free[0], preferred))

    def _under_ceiling(self, charge: int, start: float, limit: float) -> float:
        """The earliest time from `start` at which the count profile has room."""
        now, self.now = self.now, start
        earliest = self._earliest(charge, limit, inf)
        self.now = now
        return earliest

    def _charge(self, place: Place) -> int:
        return min(int(place[1][0].sum()), self._capacity)

    def _plan(self, job: JobView, start: float, place: Place) -> None:
        nodes, amounts = place
        charge, end = self._charge(place), start + job.limit
        lanes = [self._timeline.add(nodes, -amounts, start), self._timeline.add(nodes, amounts, end)]
        self._booked[job] = _Holding(nodes, amounts, lanes, charge)
        self._bookings_on[nodes] += 1
        self.bookings[job] = start
        insort(self._changes, (start, charge))
        insort(self._changes, (end, -charge))
        self._last_take = max(self._last_take, start)

    def _unplan(self, job: JobView) -> None:
        start, (nodes, _, lanes, charge) = self.bookings.pop(job), self._booked.pop(job)
        for used in lanes:
            self._timeline.remove(nodes, used)
        self._bookings_on[nodes] -= 1
        del self._changes[bisect_left(self._changes, (start, charge))]
        del self._changes[bisect_left(self._changes, (start + job.limit, -charge))]
        if not self.bookings:
            self._last_take = self._block_starts[-1] if self._block_starts else -inf


def _stops_everything(block: Block) -> bool:
    return block.node_ids is None and not block.users
