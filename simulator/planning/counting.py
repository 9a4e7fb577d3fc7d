"""The planner of a machine on which any free node is as good as any other, so that counting slots is exact."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from math import inf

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
        self.gate: Callable[[JobView, float], bool] | None = None
        self.sleeps_at: Column | None = None
        self.bookings: dict[JobView, float] = {}
        self._profile = Profile(capacity)
        self._capacity = capacity
        self._has_ceiling = capacity < slots
        self._idle_slots = slots
        self._blocks_to_come: list[Block] = []
        self._blocks_in_force: list[Block] = []

    @property
    def free(self) -> int:
        return self._profile.free

    def fits(self, job: JobView, limit: float | None = None) -> bool:
        if job.claim > self._profile.free:
            return False
        limit = job.limit if limit is None else limit
        if job in self.bookings:
            fits = self.bookings[job] == self.now
        else:
            fits = self.now + limit <= self._profile.first_shortage(job.claim, self.now + limit)
        return fits and (self.gate is None or self.gate(job, limit))

    def room(self, job: JobView) -> float:
        until = self.now if job.claim > self.free else max(self.now, self._profile.first_shortage(job.claim, inf))
        return until if self.gate is None or until == self.now or self.gate(job, job.limit) else self.now

    def windows(self) -> list[tuple[int, float]]:
        return self._profile.windows()

    def book(self, job: JobView, *, after: float = -inf, whole_nodes: bool = False) -> float:
        after = max(after, self.now)
        if self.bookings.get(job, inf) < after:
            self.cancel(job)
        booked = self.bookings.get(job, inf)
        # From its booked start on, the job has its own slots, so only the time before that needs a look.
        start = self._profile.earliest(job.claim, job.limit, after, booked)
        if start < booked:
            self.cancel(job)
            self.bookings[job] = start
            self._profile.add_span(job.claim, start, start + job.limit)
        return start

    def cancel(self, job: JobView) -> None:
        if job in self.bookings:
            start = self.bookings.pop(job)
            self._profile.remove_span(job.claim, start, start + job.limit)

    def clear(self) -> None:
        for job in [*self.bookings]:
            self.cancel(job)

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
        end = self.now + limit
        if nodes is not None or extra:
            raise RefusalError(_NEEDS_NODES)
        if job.claim > self._profile.free:
            raise RefusalError(f"it needs {job.claim} slots and {max(self.free, 0)} are free")
        if self._blocks_to_come and end > self._blocks_to_come[0].start:
            raise RefusalError(f"its limit runs into the reservation at {self._blocks_to_come[0].start:.15g}")
        if self.gate is not None and not self.gate(job, limit):
            raise RefusalError("it is held back by the power cap")
        self.cancel(job)
        self._profile.take(job.claim, end)
        self._idle_slots -= job.cores
        return RunView(job, row, self.now, end, job.nodes, job.cores, nice)

    def give_back(self, run: RunView) -> None:
        self._profile.give_back(run.job.claim, run.limit_end)
        self._idle_slots += run.cores

    def suspend(self, run: RunView) -> None:
        raise RefusalError(_NEEDS_NODES)

    def resume(self, run: RunView, row: int, limit: float) -> RunView:
        raise RefusalError(_NEEDS_NODES)

    def announce(self, block: Block) -> None:
        if any(start + job.limit > block.start for job, start in self.bookings.items()):
            self.clear()
        self._profile.add_span(self._capacity, block.start, block.end)
        self._blocks_to_come.append(block)

    def in_the_way(self, block: Block, running: Collection[RunView]) -> list[RunView]:
        return list(running)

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
