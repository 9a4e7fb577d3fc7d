"""Starts jobs in queue order, and fills in behind those that must wait."""

from heapq import heapify, heappop, heappush
from operator import itemgetter

from policies.queueing.intake import QueuePolicy
from policies.queueing.job_queue import Entry, JobQueue
from simulator import JobView, Order, SystemView

_first = itemgetter(0)


class Backfill(QueuePolicy):
    """Books a start for the first `depth` jobs that cannot start, afresh in each pass; others may not delay them.

    A depth of 1 is EASY. At 0 there is no backfill: the first job that does not fit stops the pass.
    """

    def __init__(self, order: Order, fixed: bool, depth: int, backfill_order: Order | None = None) -> None:
        self._order = order
        self._fixed = fixed
        self._depth = depth
        self._backfill_order = backfill_order
        self._sorted_backfill = fixed and backfill_order is None

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        self._queue = JobQueue(self._order, self._fixed)
        self._arrivals: dict[JobView, None] = {}
        self._disturbed = False  # a layer has changed the queue within this pass
        cluster = system.cluster
        # A pass stands until the next end only if nothing else can reorder the queue or free a node.
        self._passes_last = self._fixed and not (cluster.reservations or cluster.outages or cluster.load_threshold)
        # Of the last full pass, while it stands: its last booked job and the shadow time, its first booked start.
        self._last_booked: Entry | None = None
        self._shadow_time = 0.0

    def has(self, job: JobView) -> bool:
        return job in self._queue or job in self._arrivals

    def enqueue(self, job: JobView) -> None:
        self._arrivals[job] = None
        self._disturbed = True

    def dequeue(self, job: JobView) -> None:
        if self._arrivals.pop(job, True):
            self._queue.remove(job)
        self._last_booked, self._disturbed = None, True

    def on_end(self, job: JobView) -> None:
        self._last_booked = None

    def schedule(self, system: SystemView) -> None:
        queue, planner, arrivals = self._queue, system.planner, self._arrivals
        self._disturbed = False
        if arrivals:
            if len(arrivals) == 1 and self._settle_arrival(arrivals.popitem()[0], system):
                return
            for job in arrivals:
                queue.add(queue.entry(job, system.now))
            arrivals.clear()
        self._last_booked = None
        if not queue.claims or queue.claims[0] > planner.free:
            return
        head = queue.in_order[0] if self._fixed else None
        if self._depth == 1 and head and head[2].claim > planner.free and head[2] in planner.bookings:
            # The same job still waits, and moving its booking is cheaper than making a new one.
            self._shadow_time = planner.book(head[2])
            last_booked: Entry | None = head
        else:
            if planner.bookings:
                planner.clear()
            last_booked = self._start_in_order(system)
        if last_booked:
            self._fill_in(system)
            if self._passes_last and not self._disturbed:
                self._last_booked = last_booked

    def plan(self, system: SystemView) -> None:
        if self._last_booked is not None and system.planner.bookings:
            return  # the last pass stands, and the next arrival relies on its bookings
        system.planner.clear()
        for _, _, job in self._queue.ranked(system.now)[: max(self._depth, 1)]:
            system.planner.book(job)

    def _settle_arrival(self, job: JobView, system: SystemView) -> bool:
        """Start or queue a lone arrival. Returns whether that is all that a full pass would have done."""
        queue, planner = self._queue, system.planner
        if not queue.claims and planner.fits(job):
            system.start(job, reason="in order")
            return True
        entry = queue.entry(job, system.now)
        nothing_else_can_start = (
            self._last_booked is not None
            and entry > self._last_booked
            and system.now < self._shadow_time
            and bool(planner.bookings)
        )
        if nothing_else_can_start and planner.fits(job):
            system.start(job, reason="backfill")
        else:
            queue.add(entry)
        return nothing_else_can_start

    def _start_in_order(self, system: SystemView) -> Entry | None:
        """Start and book the jobs at the front. Returns the last booked, if any behind it might still start."""
        queue, planner = self._queue, system.planner
        booked = 0
        for entry in queue.in_turn(system.now):
            job = entry[2]
            if planner.fits(job):
                queue.remove(job)
                system.start(job, reason="backfill" if booked else "in order")
                if self._disturbed:
                    break
                continue
            if not self._depth or queue.claims[0] > planner.free:
                break
            start = planner.book(job)
            if not booked or start < self._shadow_time:
                self._shadow_time = start
            booked += 1
            if booked == self._depth:
                return entry
        return None

    def _fill_in(self, system: SystemView) -> None:
        queue, planner = self._queue, system.planner
        candidates = self._candidates(system)
        tried: tuple[object, ...] = ()
        windows_shrank = False
        while candidates:
            entry = heappop(candidates)
            if self._sorted_backfill and (behind := queue.next_alike(entry)):
                heappush(candidates, behind)
            if entry <= tried:
                continue
            job, tried = entry[2], entry
            if job not in planner.bookings and planner.fits(job):
                queue.remove(job)
                system.start(job, reason="backfill")
                if self._disturbed or queue.claims[0] > planner.free:
                    return
                windows_shrank = True
            elif windows_shrank:
                candidates = self._candidates(system)
                windows_shrank = False

    def _candidates(self, system: SystemView) -> list[Entry]:
        """A heap of the jobs worth trying. Where they are sorted, the first of a size and limit stands for the rest."""
        windows = system.planner.windows()
        if self._sorted_backfill:
            heap = [*map(_first, self._queue.alike_within(windows, system.now))]
        else:
            heap = self._queue.within(windows, system.now, self._backfill_order)
        heapify(heap)
        return heap
