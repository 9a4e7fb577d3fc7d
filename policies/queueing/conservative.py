"""Conservative backfill: every job is promised a start when it arrives, and that start only ever moves earlier."""

from collections.abc import Collection
from math import inf

from policies.queueing.intake import QueuePolicy
from policies.queueing.job_queue import JobQueue
from simulator import JobView, Order, SystemView


class Conservative(QueuePolicy):
    """Books every job. After an end each in turn takes the earliest start again; then the arrivals get theirs."""

    def __init__(self, order: Order, fixed: bool) -> None:
        self._order = order
        self._fixed = fixed

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        self._queue = JobQueue(self._order, self._fixed)
        self._arrivals: dict[JobView, None] = {}
        self._ended = False
        self._next_due = inf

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
        """Every job is booked already."""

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
