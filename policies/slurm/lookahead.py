"""The starts that one pass plans for the jobs that it leaves waiting."""

from collections import deque
from math import ceil, inf

from msgspec.structs import replace

from simulator import JobView, SystemView


class Lookahead:
    """Books lazily: a job that does not fit around the first few bookings will not fit around them all."""

    def __init__(self, system: SystemView, window: float = inf, resolution: float = 0.0) -> None:
        self._planner = system.planner
        self._now = system.now
        self._window = window
        self._resolution = resolution
        self._unbooked: deque[tuple[JobView, float]] = deque()
        self._beyond_window: dict[tuple[object, ...], float] = {}
        self.valid_until = inf
        """Before this time the same jobs would be planned alike, unless something starts or ends."""
        if self._planner.bookings:
            self._planner.clear()

    def admits(self, job: JobView, limit: float) -> bool:
        """Whether the job can run for `limit` from now, and delay none that was left waiting before it."""
        planner = self._planner
        while planner.fits(job, self._rounded(limit) if planner.bookings else limit):
            if not self._unbooked:
                return True
            self.book(*self._unbooked.popleft())
        return False

    def leave_waiting(self, job: JobView, limit: float) -> None:
        self._unbooked.append((job, limit))

    def book(self, job: JobView, limit: float) -> None:
        """Hold whole nodes for the job, unless its start lies beyond the window."""
        # With more booked, the same request for as long or longer can only start later still.
        request = (job.nodes, job.cores, job.memory > 0 and job.memory, job.gpus, job.exclusive, job.any_nodes)
        kind = (*request, job.queue, job.features, job.user)
        if limit >= self._beyond_window.get(kind, inf):
            return
        planned = job if limit == job.limit else replace(job, limit=limit)
        start = self._planner.book(planned, whole_nodes=True)
        if start - self._window > self._now:
            self._planner.cancel(planned)
            self._beyond_window[kind] = limit
            start -= self._window
        self.valid_until = min(self.valid_until, start)

    def _rounded(self, limit: float) -> float:
        """Slurm rounds planned starts down to its resolution, which comes to rounding this job's end up."""
        if not self._resolution:
            return limit
        return max(limit, ceil((self._now + limit) / self._resolution) * self._resolution - self._now)
