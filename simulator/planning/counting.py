"""The planner of a machine on which any free node is as good as any other, so that counting slots is exact."""

from __future__ import annotations

from bisect import insort
from collections import deque
from collections.abc import Callable, Collection, Sequence
from math import inf
from operator import attrgetter

import cython
from msgspec.structs import replace

from simulator.cluster.allocations import Allocations
from simulator.cluster.reservations import Block
from simulator.core.errors import RefusalError
from simulator.core.planner import Obstacle
from simulator.core.views import JobView, RunView
from simulator.planning.obstacles import block_obstacle, blocks_ahead, plan_obstacle
from simulator.planning.profile import Profile
from workloads.table import Column

_NEEDS_NODES = "to see or choose nodes, or to start extra jobs, its class needs `uses_nodes = True`"


class CountPlanner:
    """An `Allocator` whose jobs and blocks are amounts in one profile. The ceiling leaves `capacity` of `slots`."""

    def __init__(self, slots: int, capacity: int) -> None:
        self.now = 0.0
        self.plans_nodes = False
        self.replan_at = inf
        self.gate: Callable[[JobView, float], bool] | None = None
        self.sleeps_at: Column | None = None
        self._profile = Profile(capacity)
        self._capacity = capacity
        self._has_ceiling = capacity < slots
        self._idle_slots = slots
        self._bookings: dict[JobView, float] = {}
        self._deferred: deque[tuple[JobView, float, float]] = deque()
        self._withheld: list[tuple[int, float, float]] = []
        self._closed = False
        self._expected_ends: dict[int, float] = {}  # by row, where that is not the end of the limit
        self._blocks_to_come: list[Block] = []
        self._blocks_in_force: list[Block] = []

    @property
    def free(self) -> int:
        return self._profile.free

    @property
    def bookings(self) -> dict[JobView, float]:
        while self._deferred:
            self._book_deferred()
        return self._bookings

    def request_class(self, job: JobView) -> int:
        return job.cores

    def fits(self, job: JobView, limit: float | None = None) -> bool:
        claim: cython.longlong = job.claim
        if claim > self._profile.free or self._closed:
            return False
        granted: float = job.limit if limit is None else limit
        if self.gate is not None and not self.gate(job, granted):
            return False
        if job in self._bookings:
            return self._bookings[job] == self.now
        if self.now + granted > self._next_block():
            return False
        end: float = self.now + _duration(job, granted)
        while end <= self._profile.first_shortage(claim, end):
            if not self._deferred:
                return True
            self._book_deferred()
        return False

    def room(self, job: JobView) -> float:
        while self._deferred:
            self._book_deferred()
        if job.claim > self._profile.free or self._closed or (self.gate and not self.gate(job, job.limit)):
            return self.now
        return max(self.now, self._profile.first_shortage(job.claim, inf))

    def windows(self) -> list[tuple[int, float]]:
        return self._profile.windows()

    def book(self, job: JobView, *, after: float = -inf, whole_nodes: bool = False) -> float:
        while self._deferred:
            self._book_deferred()
        return self._book(job, max(after, self.now))

    def book_later(
        self, job: JobView, limit: float, window: float, licenses: bool = False, without: Collection[RunView] = ()
    ) -> None:
        if without:
            raise RefusalError(_NEEDS_NODES)
        self._deferred.append((job, limit, window))

    def cancel(self, job: JobView) -> None:
        if self._deferred:
            self._deferred = deque([entry for entry in self._deferred if entry[0] is not job])
        self._cancel(job)

    def clear(self) -> None:
        self.replan_at, self._closed = inf, False
        if self._deferred:
            self._deferred.clear()
        while self._withheld:
            slots, start, until = self._withheld.pop()
            self._profile.remove_span(slots, start, until)
        for job in list(self._bookings):
            self._cancel(job)

    def close(self, queue: str) -> None:
        self._closed = True

    def close_nodes(self, node_ids: Column) -> None:
        raise RefusalError(_NEEDS_NODES)

    def withhold(self, slots: cython.longlong, until: float) -> None:
        self._withheld.append((slots, self.now, until))
        self._profile.add_span(slots, self.now, until)

    def short_of_licenses(self, job: JobView) -> bool:
        return False

    def nodes_without(
        self,
        job: JobView,
        runs: Collection[RunView],
        limit: float | None = None,
        suspend: bool = False,
        among: Column | None = None,
        licenses: bool = False,
    ) -> Column | None:
        raise RefusalError(_NEEDS_NODES)

    def why_not(self, job: JobView) -> Obstacle | None:
        for block in blocks_ahead(self, self._blocks_in_force + self._blocks_to_come, job, self.now):
            return block_obstacle(block, self.now)
        if job.cores > self._idle_slots:
            return Obstacle("resource", "nodes")
        if self.gate is not None and not self.gate(job, job.limit):
            return Obstacle("resource", "power")
        return plan_obstacle(self, job, self.now, self._has_ceiling)

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        claim: cython.longlong = job.claim
        end: float = self.now + limit
        if nodes is not None or extra:
            raise RefusalError(_NEEDS_NODES)
        if claim > self._profile.free:
            raise RefusalError(f"it needs {claim} slots and {max(self.free, 0)} are free")
        if end > self._next_block():
            raise RefusalError(f"its limit runs into the reservation at {self._next_block():.15g}")
        if self.gate is not None and not self.gate(job, limit):
            raise RefusalError("it is held back by the power cap")
        self._cancel(job)
        expected_end: float = self.now + _duration(job, limit)
        if expected_end != end:
            self._expected_ends[row] = expected_end
        self._profile.take(claim, expected_end)
        cores: cython.longlong = job.cores
        self._idle_slots -= cores
        return RunView(job, row, self.now, end, job.nodes, cores, nice)

    def give_back(self, run: RunView) -> None:
        cores: cython.longlong = run.cores
        end = self._expected_ends.pop(run.row, run.limit_end) if self._expected_ends else run.limit_end
        self._profile.give_back(min(cores, self._capacity), end)
        self._idle_slots += cores

    def expect(self, run: RunView, until: float) -> None:
        before = self._expected_ends.get(run.row, run.limit_end)
        self._expected_ends[run.row] = until
        self._profile.give_back(run.job.claim, before)
        self._profile.take(run.job.claim, until)
        if until > before:
            self.clear()

    def suspend(self, run: RunView) -> None:
        raise RefusalError(_NEEDS_NODES)

    def can_resume(self, run: RunView) -> bool:
        return False

    def resume(self, run: RunView, row: int, limit: float) -> RunView:
        raise RefusalError(_NEEDS_NODES)

    def announce(self, block: Block) -> None:
        if any(start + job.limit > block.start for job, start in self.bookings.items()):
            self.clear()
        self._profile.add_span(self._capacity, block.start, block.end)
        insort(self._blocks_to_come, block, key=attrgetter("start"))

    def in_the_way(self, block: Block, running: Collection[RunView]) -> list[RunView]:
        return [] if block.drain else list(running)

    def begin_block(self, block: Block) -> None:
        self._blocks_to_come.remove(block)
        self._blocks_in_force.append(block)
        self._profile.remove_span(self._capacity, block.start, block.end)
        self._profile.take(self._capacity, block.end)

    def end_block(self, block: Block) -> None:
        self._blocks_in_force.remove(block)
        self._profile.give_back(self._capacity, block.end)

    def free_on_nodes(self, resource: str = "slots") -> Column:
        raise RefusalError(_NEEDS_NODES)

    def usable_nodes(self, job: JobView) -> Column:
        raise RefusalError(_NEEDS_NODES)

    def allocations(self) -> Allocations | None:
        return None

    def _next_block(self) -> float:
        return self._blocks_to_come[0].start if self._blocks_to_come else inf

    def _book(self, job: JobView, after: float) -> float:
        booked: float = self._bookings.get(job, inf)
        if booked < after:
            self._cancel(job)
            booked = inf
        duration: float = _duration(job, job.limit)
        # From its booked start on, the job has its own slots, so only the time before that needs a look.
        start: float = self._profile.earliest(job.claim, duration, after, booked)
        if duration < job.limit:  # an estimate is good enough for other jobs, but not for a reservation
            for block in self._blocks_to_come:
                if start < booked and start < block.end and start + job.limit > block.start:
                    start = self._profile.earliest(job.claim, duration, block.end, booked)
        if start >= booked:
            return booked
        self._cancel(job)
        self._bookings[job] = start
        self._profile.add_span(job.claim, start, start + duration)
        return start

    def _book_deferred(self) -> None:
        job, limit, window = self._deferred.popleft()
        planned = job if limit == job.limit else replace(job, limit=limit)
        start: float = self._book(planned, self.now)
        if start - window > self.now:
            self._cancel(planned)
            start -= window
        self.replan_at = min(self.replan_at, start)

    def _cancel(self, job: JobView) -> None:
        if job in self._bookings:
            start: float = self._bookings.pop(job)
            self._profile.remove_span(job.claim, start, start + _duration(job, job.limit))


def _duration(job: JobView, limit: float) -> float:
    """How long the job is planned to take."""
    estimate: float = job.estimate
    return min(limit, estimate)
