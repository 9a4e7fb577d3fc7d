"""Starts jobs in queue order, and fills in behind those that must wait."""

from __future__ import annotations

from policies.queueing import orders
from policies.queueing.intake import QueuePolicy
from policies.queueing.job_queue import JobQueue
from policies.queueing.line import Entry
from policies.queueing.turns import Turns
from simulator import JobView, Order, SystemView


class Backfill(QueuePolicy):
    """Books a start for the first `depth` jobs that cannot start, afresh in each pass; others may not delay them.

    A depth of 1 is EASY. At 0 there is no backfill: the first job that does not fit stops the pass.
    """

    def __init__(self, order: Order, fixed: bool, depth: int, backfill_order: Order | None = None) -> None:
        self._options = order, fixed, depth, backfill_order

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        self._passes = Passes(self, system, *self._options)

    def has(self, job: JobView) -> bool:
        passes: Passes = self._passes
        return job in passes.queue or job in passes.arrivals

    def enqueue(self, job: JobView) -> None:
        passes: Passes = self._passes
        passes.arrivals[job] = None
        passes.disturbed = True

    def dequeue(self, job: JobView) -> None:
        passes: Passes = self._passes
        if passes.arrivals.pop(job, True):
            passes.queue.remove(job)
        passes.last_booked, passes.disturbed = None, True

    def on_end(self, job: JobView) -> None:
        passes: Passes = self._passes
        passes.last_booked = None

    def schedule(self, system: SystemView) -> None:
        passes: Passes = self._passes
        passes.run(system.now)

    def plan(self, system: SystemView) -> None:
        passes: Passes = self._passes
        if passes.last_booked is not None and system.planner.bookings:
            return  # the last pass stands, and the next arrival relies on its bookings
        system.planner.clear()
        for _, _, job in passes.queue.ranked(system.now, max(passes.depth, 1)):
            system.planner.book(job)


class Passes:
    """The queue of one run, and the passes over it."""

    def __init__(
        self,
        policy: QueuePolicy,
        system: SystemView,
        order: Order,
        fixed: bool,
        depth: int,
        backfill_order: Order | None,
    ) -> None:
        cluster, self._policy, self._planner = system.cluster, policy, system.planner
        self._fits, self._system_start = system.planner.fits, system.start
        self.queue = JobQueue(orders.with_origin(order, system.origin), fixed, system.planner.request_class)
        self.arrivals: dict[JobView, None] = {}
        self.depth = depth
        self.disturbed = False
        """A layer has changed the queue within this pass. Another pass follows."""
        self.last_booked: Entry | None = None
        """The last job that the last full pass booked, while that pass stands."""
        self._shadow_time = 0.0  # its first booked start
        self._backfill_order = backfill_order and orders.with_origin(backfill_order, system.origin)
        # A pass stands until the next end only if nothing else can reorder the queue or free a node.
        self._passes_last = fixed and not (cluster.reservations or cluster.outages or cluster.load_threshold)
        self._lines_in_order = orders.serves_alike_in_turn(order)
        self._backfill_in_order = (
            fixed or self._lines_in_order
            if backfill_order is None
            else self._lines_in_order and orders.serves_alike_in_turn(backfill_order)
        )

    def run(self, now: float) -> None:
        queue, planner = self.queue, self._planner
        self.disturbed = False
        if len(self.arrivals) == 1 and self._settle_arrival(self.arrivals.popitem()[0], now):
            return
        if self.arrivals:
            for job in self.arrivals:
                queue.add(queue.entry(job, now))
            self.arrivals.clear()
        self.last_booked = None
        if self._nothing_fits():
            return
        head = queue.first()
        if self.depth == 1 and head is not None and head.claim > planner.free and head in planner.bookings:
            # The same job still waits, and moving its booking is cheaper than making a new one.
            self._shadow_time = planner.book(head)
            last_booked: Entry | None = queue.entry_of(head)
        else:
            planner.clear()
            last_booked = self._start_in_order(now)
        if last_booked is not None:
            self._fill_in(now)
            if self._passes_last and not self.disturbed:
                self.last_booked = last_booked

    def _start(self, job: JobView, reason: str) -> None:
        self._policy.starting = job
        self._system_start(job, reason=reason)

    def _nothing_fits(self) -> bool:
        return not self.queue.claims or self.queue.claims[0] > self._planner.free

    def _settle_arrival(self, job: JobView, now: float) -> bool:
        """Start or queue a lone arrival. Return whether that is all that a full pass would have done."""
        if not self.queue.claims and self._fits(job):
            self._start(job, "in order")
            return True
        entry = self.queue.entry(job, now)
        nothing_else_can_start = (
            self.last_booked is not None
            and entry > self.last_booked
            and now < self._shadow_time
            and bool(self._planner.bookings)
        )
        if nothing_else_can_start and self._fits(job):
            self._start(job, "backfill")
        else:
            self.queue.add(entry)
        return nothing_else_can_start

    def _start_in_order(self, now: float) -> Entry | None:
        """Start and book the jobs at the front. Return the last booked, if any behind it might still start."""
        turns: Turns = self.queue.turns(now, self._lines_in_order)
        booked = 0
        while not self.disturbed and (job := turns.next()) is not None:
            if self._fits(job):
                self.queue.remove(job)
                self._start(job, "backfill" if booked else "in order")
                continue
            if not self.depth or self._nothing_fits():
                break
            start: float = self._planner.book(job)
            self._shadow_time = min(start, self._shadow_time) if booked else start
            booked += 1
            if booked == self.depth:
                return self.queue.entry_of(job)
        return None

    def _fill_in(self, now: float) -> None:
        """Room only shrinks within a pass, so a job that does not fit stands for all that are like it."""
        planner, bookings = self._planner, self._planner.bookings
        turns: Turns = self.queue.backfill_turns(planner, now, self._backfill_order, self._backfill_in_order)
        while (job := turns.next()) is not None:
            if job in bookings:
                continue
            if not self._fits(job):
                turns.skip_line()
                continue
            self.queue.remove(job)
            self._start(job, "backfill")
            if self.disturbed or self._nothing_fits():
                return
