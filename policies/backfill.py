"""Starts jobs in queue order, and fills in behind those that must wait."""

from policies.job_queue import JobQueue
from simulator import JobView, Order, Policy, SystemView


class Backfill(Policy):
    """Books a start for the first `depth` jobs that cannot start, afresh in each pass; others may not delay them.

    A depth of 1 is EASY. At 0 there is no backfill: the first job that does not fit stops the pass.
    """

    def __init__(self, order: Order, fixed: bool, depth: int, backfill_order: Order | None = None) -> None:
        self._order = order
        self._fixed = fixed
        self._depth = depth
        self._backfill_order = backfill_order

    def begin(self, system: SystemView) -> None:
        self._queue = JobQueue(self._order, self._fixed)
        self._arrivals: list[JobView] = []

    def on_submit(self, job: JobView) -> None:
        self._arrivals.append(job)

    def schedule(self, system: SystemView) -> None:
        queue, planner, arrivals = self._queue, system.planner, self._arrivals
        if arrivals:
            if not queue.claims and len(arrivals) == 1 and planner.fits(arrivals[0]):
                system.start(arrivals.pop(), reason="in order")
                return
            for job in arrivals:
                queue.add(job, system.now)
            arrivals.clear()
        if not queue.claims or queue.claims[0] > planner.free:
            return
        if planner.bookings:
            planner.clear()
        if self._start_in_order(system):
            self._fill_in(system)

    def plan(self, system: SystemView) -> None:
        system.planner.clear()
        for _, _, job in self._queue.ranked(system.now)[: max(self._depth, 1)]:
            system.planner.book(job)

    def _start_in_order(self, system: SystemView) -> bool:
        """Start and book the jobs at the front. Returns whether any behind them might still start."""
        queue, planner = self._queue, system.planner
        started, booked, more = [], 0, False
        for _, _, job in queue.ranked(system.now):
            if planner.fits(job):
                system.start(job, reason="backfill" if booked else "in order")
                started.append(job)
                continue
            if not self._depth or queue.claims[0] > planner.free:
                break
            planner.book(job)
            booked += 1
            if booked == self._depth:
                more = True
                break
        for job in started:
            queue.remove(job)
        return more

    def _fill_in(self, system: SystemView) -> None:
        planner = system.planner
        for _, _, job in self._queue.within(planner.windows(), system.now, self._backfill_order):
            if job not in planner.bookings and planner.fits(job):
                system.start(job, reason="backfill")
                self._queue.remove(job)
