"""Conservative backfill: every job is promised a start when it arrives, and that start only ever moves earlier."""

from collections.abc import Collection
from math import inf

from policies.queueing import orders
from policies.queueing.intake import QueuePolicy
from policies.queueing.job_queue import JobQueue
from simulator import JobView, Order, SystemView

_LARGE_ARRAY = 64


class Conservative(QueuePolicy):
    """Books every job. After an end each in turn takes the earliest start again; then the arrivals get theirs."""

    def __init__(self, order: Order, fixed: bool) -> None:
        self._order = order
        self._fixed = fixed

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        self._queue = JobQueue(orders.with_origin(self._order, system.origin), self._fixed)
        self._arrivals: dict[JobView, None] = {}
        self._ended = False
        self._next_due = inf
        self._unplanned = False
        self._in_turn = self._fixed and orders.serves_alike_in_turn(self._order) and not system.planner.plans_nodes

    def has(self, job: JobView) -> bool:
        return job in self._queue or job in self._arrivals

    def enqueue(self, job: JobView) -> None:
        self._arrivals[job] = None

    def dequeue(self, job: JobView) -> None:
        if self._arrivals.pop(job, True):
            self._queue.remove(job)
        self._ended = True  # its booking leaves a hole, as an end does

    def on_end(self, job: JobView) -> None:
        self._ended = True

    def schedule(self, system: SystemView) -> None:
        planner = system.planner
        if self._serve_alike(system):
            return
        lost_bookings = len(planner.bookings) < len(self._queue)
        if not (self._ended or self._arrivals or lost_bookings or system.now >= self._next_due):
            return
        if self._ended and not lost_bookings:
            self._book_all(system)
        for job in self._arrivals:
            self._queue.add(self._queue.entry(job, system.now))
            if not lost_bookings:
                planner.book(job)
        if lost_bookings:  # to an outage, whose victims keep their place in the queue
            self._book_all(system)
        self._arrivals.clear()
        self._ended = False
        if not self._start_due(system):
            planner.clear()
            self._book_all(system)
            self._start_due(system)
        self._wake_at(min([start for start in planner.bookings.values() if start > system.now], default=inf), system)

    def plan(self, system: SystemView) -> None:
        if self._unplanned:
            self._book_all(system)

    def _serve_alike(self, system: SystemView) -> bool:
        """Like jobs on like nodes cannot pass each other, so a large array needs no plan while it waits alone.

        That ends when another job comes, or an overrun is in the way. Return whether the pass is done.
        """
        queue, planner = self._queue, system.planner
        if not (self._unplanned or (self._in_turn and not queue and len(self._arrivals) > _LARGE_ARRAY)):
            return False
        requests = {(job.cores, job.limit, job.estimate) for job in (queue.first(), *self._arrivals) if job}
        self._unplanned = len(requests) == 1
        if self._unplanned:
            for job in self._arrivals:
                queue.add(queue.entry(job, system.now))
            self._arrivals.clear()
            while (head := queue.first()) and planner.fits(head):
                queue.remove(head)
                system.start(head, reason="as planned")
            due = planner.book(head) if head else -inf
            planner.clear()
            self._unplanned = due > system.now
            self._wake_at(due, system)
        if not self._unplanned:
            self._book_all(system)
        return self._unplanned

    def _wake_at(self, time: float, system: SystemView) -> None:
        if time != self._next_due and system.now < time < inf:
            system.wake_at(time)
        self._next_due = time

    def _book_all(self, system: SystemView) -> None:
        book = system.planner.book
        for _, _, job in self._queue.ranked(system.now):
            book(job)

    def _start_due(self, system: SystemView) -> bool:
        """Start the jobs whose time has come. Returns whether all could: an overrun may be in the way."""
        planner, now = system.planner, system.now
        due: Collection[JobView] = {job for job, start in planner.bookings.items() if start <= now}
        if len(due) > 1:
            due = [job for _, _, job in self._queue.ranked(now) if job in due]
        all_started = True
        for job in filter(self._queue.__contains__, due):
            if planner.fits(job):
                self._queue.remove(job)
                system.start(job, reason="as planned")
            else:
                all_started = False
        return all_started
