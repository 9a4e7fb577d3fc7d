"""The jobs that run: what they hold of their limits and arrays, what they are charged, and when they must stop."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf

from policies.slurm.limits import Limits
from policies.slurm.options import Site
from policies.slurm.preemption import Preemptor
from policies.slurm.queue import Queue
from policies.slurm.records import Attempt, Owner, Record
from policies.slurm.timer import Timer
from policies.slurm.tres import Tres
from simulator import JobView, RunView, SystemView

_TIME_LIMIT_CHECK = 30.0  # how often Slurm looks for jobs past their limits


class Running:
    """A suspended job keeps its place in the limits and is not charged."""

    def __init__(
        self, site: Site, system: SystemView, queue: Queue, limits: Limits, tres: Tres, preemptor: Preemptor
    ) -> None:
        self._system, self._queue, self._limits, self._tres, self._preemptor = system, queue, limits, tres, preemptor
        self._recalculation = Timer(site.calc_period, site.phase)
        self._kill_wait = site.kill_wait
        self._attempts: dict[int, Attempt] = {}
        self.overruns: list[tuple[float, int, Attempt]] = []
        """A heap of when each job that may run past its limit would begin to."""

    def start(self, run: RunView, record: Record | None, owner: Owner) -> None:
        """A job has started, from this record if it had one. It must have left the queue."""
        attempt: Attempt = Attempt(run, owner)
        self._attempts[run.job.index] = attempt
        if record is not None:
            attempt.array, attempt.priority = record.array, record.priority
        elif run.job.array:
            attempt.array = self._queue.join_array(run.job)
        if attempt.array is not None:
            attempt.array.running += 1
        if owner.counts_tres:
            attempt.amounts = self._tres.allocated(run, owner.partition)
            self._limits.hold(attempt, self._system.now)
        if owner.share is not None:
            attempt.billed = (attempt.amounts["billing"] if owner.counts_tres else run.cores) * owner.usage_factor
        self._begin(attempt)

    def resume(self, run: RunView) -> None:
        """A job that this policy suspended runs again."""
        attempt: Attempt = self._preemptor.suspended.pop(run.job.index)
        attempt.run, attempt.is_suspended = run, False
        self._begin(attempt)

    def end(self, job: JobView) -> bool:
        """An attempt has stopped. Return whether that is its end, and no suspension."""
        attempt: Attempt | None = self._attempts.get(job.index)
        if attempt is None:
            return True
        if attempt.is_charged:
            self._charge(attempt, -1.0)
        if attempt.is_suspended and self._system.outcome(job) == "suspended":
            return False
        del self._attempts[job.index]
        if attempt.owner.counts_tres:
            self._limits.release(attempt)
        if attempt.owner.preempt_mode != "off":
            self._preemptor.remove(attempt)
            self._preemptor.suspended.pop(job.index, None)
        if attempt.array is not None:
            attempt.array.running -= 1
            self._queue.leave_array(attempt.array)
        return True

    def note_overruns(self, now: float) -> bool:
        """Tell the planner when Slurm expects the jobs that are past their limits to end. Return whether any is."""
        attempt: Attempt
        found = False
        while self.overruns and self.overruns[0][0] <= now:
            _, row, attempt = heappop(self.overruns)
            run, over_time = attempt.run, attempt.owner.over_time
            if attempt.is_charged and run.row == row:
                until = run.limit_end + over_time + self._kill_wait if over_time < inf else now + run.job.limit
                self._system.planner.expect(run, until)
                if over_time == inf and until > now:
                    heappush(self.overruns, (until, row, attempt))
                found = True
        return found

    def _begin(self, attempt: Attempt) -> None:
        run, owner = attempt.run, attempt.owner
        self._charge(attempt, 1.0)
        if owner.preempt_mode != "off":
            self._preemptor.add(attempt)
        if 0 <= owner.over_time < inf:
            # The check comes half a period late on average. A job that ends no later than Slurm could have stopped
            # it is left alone, since a log's run times already contain that delay.
            limit_end: float = run.limit_end
            delay: float = _TIME_LIMIT_CHECK / 2
            self._system.stop_at(run.job, limit_end + owner.over_time + delay, delay + self._kill_wait)
        if owner.over_time > 0:
            heappush(self.overruns, (run.limit_end, run.row, attempt))

    def _charge(self, attempt: Attempt, sign: float) -> None:
        owner = attempt.owner
        attempt.is_charged = sign > 0
        if owner.share is None and not owner.counts_tres:
            return
        now: float = self._system.now
        recalculated = self._recalculation.last(now)
        if owner.share is not None:
            owner.share.usage.charge(sign * attempt.billed, now, recalculated)
        self._limits.charge(attempt, sign, now, recalculated)
