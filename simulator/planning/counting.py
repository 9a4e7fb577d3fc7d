"""Free slots over time: the one planner behind every kind of backfill."""

from bisect import bisect_left, insort
from collections.abc import Collection, Sequence
from math import inf

from simulator.cluster.allocations import Allocations
from simulator.cluster.reservations import Block
from simulator.core.errors import RefusalError
from simulator.core.views import JobView, RunView
from workloads.table import Column

_NEEDS_NODES = "to see or choose nodes, or to start extra jobs, its class needs `uses_nodes = True`"


class CountPlanner:
    """The planner of a machine on which any free node is as good as any other, so that counting slots is exact.

    Beyond `Planner`, its methods are the engine's. The profile is a sorted list of (time, slots taken then). At one
    time the releases, being negative, sort first, so a walk never sees a dip that does not last.
    """

    def __init__(self, capacity: int) -> None:
        self.now = 0.0
        self.free = self._capacity = capacity
        self.bookings: dict[JobView, float] = {}
        self._changes: list[tuple[float, int]] = []
        self._block_starts: list[float] = []
        self._last_take = -inf  # slots only come back after this time, so a walk may stop there

    def fits(self, job: JobView, limit: float | None = None) -> bool:
        if job.claim > self.free:
            return False
        if self._last_take == -inf:
            return True
        if job in self.bookings:
            return self.bookings[job] == self.now
        end = self.now + (job.limit if limit is None else limit)
        return end <= self._first_shortage(job.claim, end)

    def room(self, job: JobView) -> float:
        return self.now if job.claim > self.free else max(self.now, self._first_shortage(job.claim, inf))

    def windows(self) -> list[tuple[int, float]]:
        windows = []
        level = least = self.free
        last_take = self._last_take
        for time, taken in self._changes:
            if time > last_take:
                break
            level -= taken
            if level < least:
                windows.append((least, time))
                if level <= 0:
                    return windows
                least = level
        windows.append((least, inf))
        return windows

    def book(self, job: JobView, *, after: float = -inf, whole_nodes: bool = False) -> float:
        booked = self.bookings.get(job, inf)
        if booked < self.now or booked < after:
            self.cancel(job)
            booked = inf
        # From its booked start on, the job has its own slots, so only the time before that needs a look.
        start = self._earliest(job.claim, job.limit, booked, after)
        if start < booked:
            if booked != inf:
                self.cancel(job)
            self._add_booking(job, start)
        return start

    def cancel(self, job: JobView) -> None:
        start = self.bookings.pop(job, None)
        if start is not None:
            changes = self._changes
            del changes[bisect_left(changes, (start, job.claim))]
            del changes[bisect_left(changes, (start + job.limit, -job.claim))]
            if not self.bookings:
                self._last_take = self._block_starts[-1] if self._block_starts else -inf

    def clear(self) -> None:
        for job in [*self.bookings]:
            self.cancel(job)

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        """Give the job its resources, or raise RefusalError and change nothing."""
        end = self.now + limit
        if nodes is not None or extra:
            raise RefusalError(_NEEDS_NODES)
        if job.claim > self.free:
            raise RefusalError(f"it needs {job.claim} slots and {max(self.free, 0)} are free")
        if self._block_starts and end > self._block_starts[0]:
            raise RefusalError(f"its limit runs into the reservation at {self._block_starts[0]:.15g}")
        if job in self.bookings:
            self.cancel(job)
        self.free -= job.claim
        insort(self._changes, (end, -job.claim))
        return RunView(job, row, self.now, end, job.nodes, job.cores, nice)

    def give_back(self, run: RunView) -> None:
        claim = run.job.claim
        self.free += claim
        del self._changes[bisect_left(self._changes, (run.limit_end, -claim))]

    def announce(self, block: Block) -> None:
        """Plan around a block from now on. An outage is announced as it begins."""
        if any(start + job.limit > block.start for job, start in self.bookings.items()):
            self.clear()
        insort(self._changes, (block.start, self._capacity))
        insort(self._changes, (block.end, -self._capacity))
        insort(self._block_starts, block.start)
        self._last_take = max(self._last_take, block.start)

    def in_the_way(self, block: Block, running: Collection[RunView]) -> list[RunView]:
        """The attempts that must stop for a block to begin."""
        return list(running)

    def begin_block(self, block: Block) -> None:
        self._changes.remove((block.start, self._capacity))
        self._block_starts.remove(block.start)
        self.free -= self._capacity

    def end_block(self, block: Block) -> None:
        self._changes.remove((block.end, -self._capacity))
        self.free += self._capacity

    def free_on_nodes(self, resource: str = "slots") -> Column:
        raise RefusalError(_NEEDS_NODES)

    def usable_nodes(self, job: JobView) -> Column:
        raise RefusalError(_NEEDS_NODES)

    def allocations(self) -> Allocations | None:
        """Where each attempt ran; None if nodes were only counted, and can be numbered afterwards."""
        return None

    def _add_booking(self, job: JobView, start: float) -> None:
        self.bookings[job] = start
        insort(self._changes, (start, job.claim))
        insort(self._changes, (start + job.limit, -job.claim))
        if start > self._last_take:
            self._last_take = start

    def _first_shortage(self, claim: int, before: float) -> float:
        """When fewer than `claim` slots are first left; infinity if not before `before`."""
        spare = self.free - claim
        last_take = self._last_take
        for time, taken in self._changes:
            if time >= before or time > last_take:
                break
            spare -= taken
            if spare < 0:
                return time
        return inf

    def _earliest(self, claim: int, limit: float, latest: float, after: float = -inf) -> float:
        """The earliest time from which `claim` slots stay free for `limit`, or until `latest`."""
        now = after if after > self.now else self.now
        spare = self.free - claim
        start = until = latest
        if spare >= 0:
            start, until = now, min(now + limit, latest)
        for time, taken in self._changes:
            if time >= until:
                break
            spare -= taken
            if spare < 0:
                start = until = latest
            elif start == latest:
                start = time if time > now else now
                if time > self._last_take:
                    break
                until = min(start + limit, latest)
        return start
