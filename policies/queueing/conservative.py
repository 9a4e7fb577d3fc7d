"""Conservative backfill: every job is promised a start when it arrives, and that start only ever moves earlier."""

from collections.abc import Collection
from math import inf

from policies.queueing import orders
from policies.queueing.intake import QueuePolicy
from policies.queueing.job_queue import JobQueue
from simulator import JobView, Order, SystemView

_LONG_QUEUE = 64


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
        next_due = min([start for start in planner.bookings.values() if start > system.now], default=inf)
        if next_due != self._next_due and next_due < inf:
            system.wake_at(next_due)
        self._next_due = next_due

    def plan(self, system: SystemView) -> None:
        if self._unplanned:
            self._book_all(system)

    def _serve_alike(self, system: SystemView) -> bool:
        """Like jobs on like nodes cannot pass each other, so a long queue of them needs no plan until another comes.

        Return whether that holds, and the pass is done.
        """
        queue, planner = self._queue, system.planner
        head = queue.first() or next(iter(self._arrivals), None)
        alike = (
            head is not None
            and len(queue) + len(self._arrivals) > _LONG_QUEUE
            and orders.is_fixed(self._order)
            and orders.serves_alike_in_turn(self._order)
            and not planner.plans_nodes
            and (queue.all_alike() or not len(queue))
            and all(
                (job.cores, job.limit, job.estimate) == (head.cores, head.limit, head.estimate)
                for job in self._arrivals
            )
        )
        if self._unplanned and not alike:
            self._book_all(system)
        self._unplanned = alike
        if alike:
            planner.clear()
            for job in self._arrivals:
                queue.add(queue.entry(job, system.now))
            self._arrivals.clear()
            while (head := queue.first()) is not None and planner.fits(head):
                queue.remove(head)
                system.start(head, reason="as planned")
        return alike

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
