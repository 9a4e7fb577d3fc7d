"""The planner of a machine on which it matters which nodes a job gets."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block
from simulator.core.errors import RefusalError
from simulator.core.planner import Obstacle
from simulator.core.views import JobView, RunView
from simulator.planning.nodes.blocks import Blocks
from simulator.planning.nodes.finder import Finder
from simulator.planning.nodes.placement import checked_nodes
from simulator.planning.nodes.record import Record
from simulator.planning.nodes.shapes import Machine
from simulator.planning.nodes.timeline import Claim, Lanes, Place, Timeline
from simulator.planning.obstacles import blocks_ahead, plan_obstacle
from simulator.planning.profile import Profile
from workloads.table import Column

# With more changes than this in the count profile, walking it costs more than its windows save.
_MOST_CHANGES_TO_WALK = 400


class _Booking(NamedTuple):
    place: Place
    whole_nodes: bool
    claim: Claim


class NodePlanner:
    """Starts and bookings hold real nodes. A count profile holds their slots, and enforces the ceiling.

    The count leaves out blocks that spare some nodes or users, so it may overstate the room but never understates it.
    """

    def __init__(self, cluster: Cluster, capacity: int, cpu_load: Callable[[], Column | None]) -> None:
        self.now = 0.0
        self.plans_nodes = True
        self.bookings: dict[JobView, float] = {}
        self._profile = Profile(capacity)
        self._capacity = capacity
        self._machine = Machine(cluster)
        self._timeline = Timeline(self._machine.totals)
        self._blocks = Blocks(cluster.node_count)
        self._finder = Finder(cluster, self._machine, self._timeline, self._blocks, cpu_load)
        self._record = Record(self._machine.resources)
        self._has_ceiling = capacity < cluster.slot_count
        self._nodes_are_shared = bool(cluster.shared)
        self._running: dict[int, tuple[Place, Lanes, int]] = {}
        self._booked: dict[JobView, _Booking] = {}

    @property
    def free(self) -> int:
        return self._profile.free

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
        if self._due_place(job) is not None:
            return True
        with self._without_booking(job):
            return self._fits_until(job, end)

    def room(self, job: JobView) -> float:
        if job.claim > self.free:
            return self.now
        ends = sorted({time for time in (*self.bookings.values(), *self._blocks.starts(), inf) if time > self.now})
        too_late = bisect_left(ends, True, key=lambda end: not self._fits_until(job, end))
        return ends[too_late - 1] if too_late else self.now

    def windows(self) -> list[tuple[int, float]]:
        return self._profile.windows() if len(self._profile) <= _MOST_CHANGES_TO_WALK else [(self.free, inf)]

    def book(self, job: JobView, *, after: float = -inf, whole_nodes: bool = False) -> float:
        after = max(after, self.now)
        start, old = self.bookings.get(job, inf), self._booked.get(job)
        self.cancel(job)
        # Among other bookings it keeps its nodes unless it can start sooner. Alone, it takes the best nodes afresh.
        found = self._earliest_place(job, after, start if start >= after and self.bookings else inf)
        if found is None:
            assert old is not None, "jobs that can never run are rejected before the run"
            found = start, old.place
        self._add_place(job, *found, whole_nodes)
        return found[0]

    def cancel(self, job: JobView) -> None:
        if job not in self.bookings:
            return
        start, (place, _, claim) = self.bookings.pop(job), self._booked.pop(job)
        self._timeline.cancel(claim)
        self._profile.remove_span(self._charge(place), start, start + job.limit)

    def clear(self) -> None:
        for job in [*self.bookings]:
            self.cancel(job)

    def why_not(self, job: JobView) -> Obstacle | None:
        blocks = blocks_ahead(self, self._blocks, job, self.now)
        return self._finder.why_not(job, self.now, blocks) or plan_obstacle(self, job, self.now, self._has_ceiling)

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        end = self.now + limit
        if extra and nodes is None:
            raise RefusalError("an extra job needs `nodes`")
        order = None if nodes is None else checked_nodes(nodes, len(self._machine.slots))
        if job not in self.bookings:
            place = self._place_now(job, end, order, extra)
        elif order is None and (due := self._due_place(job)) is not None:
            place = due
        else:
            with self._without_booking(job):
                place = self._place_now(job, end, order, extra)
        self.cancel(job)
        ids, amounts = place
        self._record.add(row, ids, amounts)
        cores = amounts[0].astype(np.int64)
        ids.setflags(write=False)
        cores.setflags(write=False)
        if extra:
            amounts[0] = 0
            self._nodes_are_shared = True
        run = RunView(job, row, self.now, end, len(ids), sum(cores.tolist()), nice, extra, ids, cores)
        charge = 0 if extra else min(run.cores, self._capacity)
        self._running[run.row] = place, self._timeline.hold(place, end), charge
        self._profile.take(charge, end)
        return run

    def give_back(self, run: RunView) -> None:
        place, lanes, charge = self._running.pop(run.row)
        self._timeline.release(place, lanes)
        self._profile.give_back(charge, run.limit_end)

    def request_class(self, job: JobView) -> int:
        size = (job.nodes, job.cores, job.memory > 0 and job.memory, job.gpus, job.exclusive, job.any_nodes)
        return hash((*size, job.queue, job.features, job.user))

    def expect(self, run: RunView, until: float) -> None:
        raise RefusalError("this planner cannot move an expected end")

    def suspend(self, run: RunView) -> None:
        raise RefusalError("this planner cannot suspend")

    def resume(self, run: RunView, row: int, limit: float) -> RunView:
        raise RefusalError("this planner cannot suspend")

    def announce(self, block: Block) -> None:
        self._blocks.add(block)
        if _stops_everything(block):
            self._profile.add_span(self._capacity, block.start, block.end)
        if any(
            self._blocks.first_bar(job.user, start, start + job.limit, self._booked[job].place[0])
            for job, start in self.bookings.items()
        ):
            self.clear()

    def in_the_way(self, block: Block, running: Collection[RunView]) -> list[RunView]:
        covered = self._blocks.covered(block)
        return [run for run in running if run.job.user not in block.users and covered[run.node_ids].any()]

    def begin_block(self, block: Block) -> None:
        if _stops_everything(block):
            self._profile.remove_span(self._capacity, block.start, block.end)
            self._profile.take(self._capacity, block.end)

    def end_block(self, block: Block) -> None:
        self._blocks.remove(block)
        if _stops_everything(block):
            self._profile.give_back(self._capacity, block.end)

    def allocations(self) -> Allocations:
        return self._record.allocations(whole_nodes=not self._nodes_are_shared)

    def _fits_until(self, job: JobView, end: float) -> bool:
        fits = self._finder.fits(job, self.now, end)
        if not (fits and self._has_ceiling):
            return fits
        return self._under_ceiling(self._finder.place_now(job, self.now, end, None), end)

    def _under_ceiling(self, place: Place, end: float) -> bool:
        charge = self._charge(place)
        return charge <= self.free and end <= self._profile.first_shortage(charge, end)

    def _place_now(self, job: JobView, end: float, order: Column | None, extra: bool) -> Place:
        place = self._finder.place_now(job, self.now, end, order, extra)
        if self._has_ceiling and not extra and order is not None and not self._under_ceiling(place, end):
            judged = self._finder.place_now(job, self.now, end, None)  # by `fits`, maybe on smaller nodes
            place = judged if np.isin(judged[0], order).all() else place
        if self._has_ceiling and not extra and (charge := self._charge(place)) > self.free:
            raise RefusalError(f"it needs {charge} slots and {max(self.free, 0)} are free under the policy's ceiling")
        return place

    def _due_place(self, job: JobView) -> Place | None:
        """A booked job's place, if its time has come and nothing is in the way."""
        place = self._booked[job].place
        due = self.bookings[job] == self.now and self._charge(place) <= self.free and self._finder.is_free(place)
        return place if due else None

    def _earliest_place(self, job: JobView, after: float, before: float) -> tuple[float, Place] | None:
        held_back = job.claim > self.free
        while (found := self._finder.earliest(job, self.now, after, before, held_back)) and self._has_ceiling:
            after = self._profile.earliest(self._charge(found[1]), job.limit, found[0], inf)
            if after == found[0]:
                break
        return found

    def _charge(self, place: Place) -> int:
        """What a place takes from the count profile."""
        return min(int(place[1][0].sum()), self._capacity)

    def _add_place(self, job: JobView, start: float, place: Place, whole_nodes: bool) -> None:
        nodes, amounts = place
        if whole_nodes:
            amounts = np.vstack([self._machine.slots[nodes], amounts[1:]])
        charge, end = self._charge(place), start + job.limit
        self._booked[job] = _Booking(place, whole_nodes, self._timeline.book((nodes, amounts), start, end))
        self.bookings[job] = start
        self._profile.add_span(charge, start, end)

    @contextmanager
    def _without_booking(self, job: JobView) -> Iterator[None]:
        start, booking = self.bookings[job], self._booked[job]
        self.cancel(job)
        try:
            yield
        finally:
            self._add_place(job, start, booking.place, booking.whole_nodes)


def _stops_everything(block: Block) -> bool:
    return block.node_ids is None and not block.users
