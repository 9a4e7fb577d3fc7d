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
        self._users_differ = any(reservation.users for reservation in system.cluster.reservations)
        self._unbooked: deque[tuple[JobView, float]] = deque()
        # The shortest limit that failed, by request. Room only shrinks within a pass, so any longer one fails too.
        self._refused: dict[tuple[object, ...], float] = {}
        self._beyond_window: dict[tuple[object, ...], float] = {}
        self.valid_until = inf
        """Before this time the same jobs would be planned alike, unless something starts or ends."""
        if self._planner.bookings:
            self._planner.clear()

    def admits(self, job: JobView, limit: float) -> bool:
        """Whether the job can run for `limit` from now, and delay none that was left waiting before it."""
        planner = self._planner
        if job.claim > planner.free or limit >= self._refused.get(request := self._request(job), inf):
            return False
        while planner.fits(job, self._rounded(limit) if planner.bookings else limit):
            if not self._unbooked:
                return True
            self.book(*self._unbooked.popleft())
        self._refused[request] = limit
        return False

    def leave_waiting(self, job: JobView, limit: float) -> None:
        self._unbooked.append((job, limit))

    def book(self, job: JobView, limit: float) -> None:
        """Hold whole nodes for the job, unless its start lies beyond the window."""
        request = self._request(job)
        if limit >= self._beyond_window.get(request, inf):
            return
        planned = job if limit == job.limit else replace(job, limit=limit)
        start = self._planner.book(planned, whole_nodes=True)
        if start - self._window > self._now:
            self._planner.cancel(planned)
            self._beyond_window[request] = limit
            start -= self._window
        self.valid_until = min(self.valid_until, start)

    def _request(self, job: JobView) -> tuple[object, ...]:
        """Equal for jobs that may use the same room."""
        size = (job.nodes, job.cores, job.memory > 0 and job.memory, job.gpus, job.exclusive, job.any_nodes)
        return *size, job.queue, job.features, self._users_differ and job.user

    def _rounded(self, limit: float) -> float:
        """Slurm rounds planned starts down to its resolution, which comes to rounding this job's end up."""
        if not self._resolution:
            return limit
        return max(limit, ceil((self._now + limit) / self._resolution) * self._resolution - self._now)
