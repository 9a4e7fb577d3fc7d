"""The sources of events. At an instant the engine fires those that are due, in a fixed order, and then runs a pass."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf

from simulator.cluster.reservations import Calendar
from simulator.core.errors import StallError
from simulator.core.jobs import End, Job, Jobs
from simulator.core.slowdown import ProgressTracker

# After this many events of one source with no job coming or going, a run is taken never to end.
_MAX_IDLE_TIMERS = 1_000_000
_MAX_IDLE_BLOCKS = 2_000


class EventSource:
    """Something that changes the run at times of its own. A source is no longer asked once every job has ended."""

    def __init__(self, jobs: Jobs) -> None:
        self.jobs = jobs
        self._moves_seen = self._idle_events = 0

    def peek(self) -> float:
        """The time of the next event, or infinity. It is asked again after each pass."""
        raise NotImplementedError

    def fire(self, now: float) -> None:
        """Carry out the events that are due now. A scheduling pass follows."""
        raise NotImplementedError

    def settle(self, now: float) -> None:
        """Take account of the decisions of a pass."""

    def count_idle_event(self) -> int:
        """Return how many calls in a row have seen no job come or go."""
        self._idle_events = self._idle_events + 1 if self.jobs.moves == self._moves_seen else 0
        self._moves_seen = self.jobs.moves
        return self._idle_events


class Ends(EventSource):
    """Attempts that have done their work, or reach the time at which they are stopped; in the order of their starts."""

    def peek(self) -> float:
        ends = self.jobs.ends
        while ends:
            end: End = ends[0]
            if end.stands():
                return max(end.time, self.jobs.now)  # one that was running at the outset may be past its limit
            heappop(ends)
        return inf

    def fire(self, now: float) -> None:
        while self.peek() <= now:
            end: End = heappop(self.jobs.ends)
            self.jobs.finish(end.job)


class Stops(EventSource):
    """Attempts that ended early. The policy hears of them between passes, never within the pass that stopped them."""

    def peek(self) -> float:
        return self.jobs.now if self.jobs.stopped else inf

    def fire(self, now: float) -> None:
        self.jobs.report_stopped()


class Blocks(EventSource):
    """Reservations and outages that are announced, begin and end."""

    def __init__(self, jobs: Jobs, calendar: Calendar) -> None:
        super().__init__(jobs)
        self._calendar = calendar

    def peek(self) -> float:
        return self._calendar.next_time

    def fire(self, now: float) -> None:
        jobs, planner = self.jobs, self.jobs.planner
        ended, announced, beginning = self._calendar.advance(now)
        for block in ended:
            planner.end_block(block)
        for block in announced:
            planner.announce(block)
        for block in beginning:
            outage = block.kind == "outage"  # only a job past its limit can be in a reservation's way
            for run in planner.in_the_way(block, jobs.running.values()):
                job = jobs.live[run.job.index]
                jobs.stop(job, "node_fail" if outage else "timeout", outage and block.requeue, False)
            planner.begin_block(block)
        only_waiting = len(jobs.waiting) + len(jobs.held) == jobs.unfinished
        if only_waiting and self.count_idle_event() > _MAX_IDLE_BLOCKS:
            raise StallError("no gap between the reservations seems long enough")


class RateChanges(EventSource):
    """Slowdown models' factors, which move the ends of running attempts."""

    def __init__(self, jobs: Jobs, tracker: ProgressTracker) -> None:
        super().__init__(jobs)
        self._tracker = tracker

    def peek(self) -> float:
        return self._tracker.next_change

    def fire(self, now: float) -> None:
        self._tracker.advance(now)

    def settle(self, now: float) -> None:
        job: Job
        for run, time in self._tracker.moved_ends(now).items():
            job = self.jobs.live[run.job.index]
            job.finish_time = time
            self.jobs.expect_end(job)


class Timers(EventSource):
    """The passes that the policy has asked for."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._times: list[float] = []
        self._last_repeat = (-inf, 0)

    def set(self, time: float) -> None:
        heappush(self._times, time)

    def repeat_pass(self) -> None:
        """Ask for another pass now, but only once unless a job comes or goes: a layer may ask in every pass."""
        if self._last_repeat != (self.jobs.now, self.jobs.moves):
            self._last_repeat = (self.jobs.now, self.jobs.moves)
            self.set(self.jobs.now)

    def peek(self) -> float:
        return self._times[0] if self._times else inf

    def fire(self, now: float) -> None:
        while self.peek() <= now:
            heappop(self._times)
        if self.count_idle_event() > _MAX_IDLE_TIMERS:
            raise StallError(f"it has been woken {_MAX_IDLE_TIMERS:,} times in a row to no effect")
