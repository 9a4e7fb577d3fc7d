"""The engine: it delivers ends and arrivals, lets the policy decide, and carries out its decisions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from math import inf
from typing import TYPE_CHECKING

from msgspec.structs import replace

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Calendar
from simulator.core.attempts import Attempts, Ending
from simulator.core.clock import Clock
from simulator.core.errors import PolicyError
from simulator.core.policy import Policy
from simulator.core.slowdown import Pacer
from simulator.core.system import SystemView
from simulator.core.views import JobView, RunView
from workloads import Workload

if TYPE_CHECKING:
    from simulator.planning.counting import CountPlanner

Progress = Callable[[int, int], None]

# Beyond these a run is taken never to end.
_MOST_ATTEMPTS = 10_000
_MOST_FRUITLESS_ALARMS = 1_000_000
_MOST_FRUITLESS_BLOCKS = 2_000
_JOBS_PER_PROGRESS_CALL = 1024


class Engine:
    """One run. At an instant come all ends, then reservations and outages, then arrivals, then one pass."""

    def __init__(
        self,
        *,
        jobs: Workload,
        views: Iterator[JobView],
        cluster: Cluster,
        planner: CountPlanner,
        calendar: Calendar,
        pacer: Pacer | None,
        policy: Policy,
        policy_name: str,
        kill_at_limit: bool,
        seed: int,
        progress: Progress | None,
    ) -> None:
        self.now = 0.0
        self.planner = planner
        self.calendar = calendar
        self.pacer = pacer
        self.policy_name = policy_name
        self.queued: dict[int, JobView] = {}
        self.running: dict[int, RunView] = {}
        self.attempts = Attempts()
        self.rejected: Counter[str] = Counter()
        self._jobs = jobs
        self._policy = policy
        self._progress = progress
        self._kill_at_limit = kill_at_limit
        self._system = SystemView(self, policy, cluster, seed)
        self._clock: Clock[RunView] = Clock(self._on_instant)
        self._views = views
        self._next_job = next(views, None)
        self._alarms: set[float] = set()
        self._fruitless_alarms = self._fruitless_blocks = 0
        # By job index.
        self._work: list[float] = jobs["run"].tolist()  # what its next attempt has to do, overhead included
        self._overhead: dict[int, float] = {}
        self._states: dict[int, str] = {}
        # Attempts that will be stopped at their limit if they get there, and whether they now would.
        self._stopped_at_limit: dict[RunView, bool] = {}
        self._moved: list[tuple[float, int, RunView]] = []  # a heap of the ends that a change of rate has moved
        self._unreported: list[tuple[JobView, JobView | None]] = []  # ended early, and what is queued again

    def run(self) -> None:
        """Simulate until every job has ended or been rejected."""
        if self._next_job is not None:
            self.now = self._system.now = self.planner.now = self._next_job.submit
            self._clock.at(self.now)
        self._policy.begin(self._system)
        self._clock.run()
        if self.queued:
            raise self._stalled("nothing runs and nothing more will happen")

    def launch(
        self, job: JobView, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool, reason: str
    ) -> RunView:
        attempts, index, now = self.attempts, job.index, self.now
        run = self.planner.take(job, len(attempts.ends), limit, nodes, nice, extra)
        del self.queued[index]
        self.running[index] = run
        self._fruitless_alarms = self._fruitless_blocks = 0
        end = now + self._work[index]
        attempts.starts.extend((index, now, limit, run.nodes, run.cores, reason))
        attempts.ends.append(end)
        if extra:
            attempts.extra.append(run.row)
        if self._kill_at_limit or limit < job.limit or job.checkpoint >= 0:
            self._stopped_at_limit[run] = False
            end = self._set_end(run, end)
        self._clock.at(end).append(run)
        if self.pacer:
            self.pacer.on_start(run, self._work[index])
        if self._progress and not run.row % _JOBS_PER_PROGRESS_CALL:
            self._progress(min(run.row, len(self._work)), len(self._work))
        return run

    def interrupt(self, run: RunView, state: str, requeue: bool) -> None:
        """End an attempt now, with its work lost. The policy hears of it before its next pass."""
        self._stopped_at_limit.pop(run, None)
        done = self._vacate(run)
        self._note_ending(run, Ending(state, done, 0.0))
        self._unreported.append((run.job, self._next_attempt(run.job, run.job.limit) if requeue else None))
        self._clock.at(self.now)

    def reject(self, job: JobView, reason: str) -> None:
        self.planner.cancel(job)
        del self.queued[job.index]
        self.rejected[reason] += 1
        self._states[job.index] = "rejected"

    def set_alarm(self, time: float) -> None:
        self._alarms.add(time)
        self._clock.at(time)

    def outcome(self, job: JobView) -> str:
        state = self._states.get(job.index, "completed")
        if job.index in self.running or job.index in self.queued:
            return "" if job.index not in self._states else state
        recorded = self._jobs.columns.get("recorded_state")
        return (recorded[job.index] or state) if state == "completed" and recorded is not None else state

    def _on_instant(self, now: float, ending: list[RunView]) -> None:
        system, policy = self._system, self._policy
        self.now = system.now = self.planner.now = now
        eventful = False
        while self._moved and self._moved[0][0] <= now:
            ending.append(heappop(self._moved)[2])
        for run in ending:
            # A timeout cannot be cancelled, so an end that has since moved still comes by.
            if self.attempts.ends[run.row] == now and self.running.get(run.job.index) is run:
                eventful = True
                if self._stopped_at_limit or self.pacer or self._states:
                    self._finish(run)
                else:
                    del self.running[run.job.index]
                    self.planner.give_back(run)
                    policy.on_end(run.job)
        if self.calendar.next_time == now or self._unreported or self.pacer:
            eventful |= self._deliver_changes(now)
        job = self._next_job
        if job is not None and job.submit == now:
            eventful = True
            while job is not None and job.submit == now:
                self.queued[job.index] = job
                policy.on_submit(job)
                job = next(self._views, None)
            self._next_job = job
            if job is not None:
                self._clock.at(job.submit)
        if self._alarms and now in self._alarms:
            eventful = self._ring(now, eventful)
        if eventful:
            policy.schedule(system)
            if self.pacer:
                self._update_rates(self.pacer)

    def _finish(self, run: RunView) -> None:
        job = run.job
        overhead = self._overhead.get(job.index, 0.0)
        work = self._work[job.index]
        if not self._stopped_at_limit.pop(run, False):
            self._vacate(run)
            if job.attempt > 1:
                self._note_ending(run, Ending("completed", work, work - overhead))
            self._policy.on_end(job)
            return
        done = self._vacate(run)
        useful = max(0.0, done - overhead)
        again = None
        if job.checkpoint >= 0 and useful > 0:  # one that is slowed so far that it only resumes would never end
            self._overhead[job.index] = job.checkpoint
            self._work[job.index] = work - overhead - useful + job.checkpoint
            unspent = job.limit - (self.now - run.start) + job.checkpoint
            again = self._next_attempt(job, max(unspent, min(job.limit, job.min_limit)))
        self._note_ending(run, Ending("timeout" if again is None else "checkpointed", done, useful))
        self._unreported.append((job, again))

    def _vacate(self, run: RunView) -> float:
        """Free the attempt's resources now, and return the work that it has done."""
        del self.running[run.job.index]
        self.planner.give_back(run)
        self.attempts.ends[run.row] = self.now
        work = self._work[run.job.index]
        return work - self.pacer.on_end(run, self.now) if self.pacer else min(work, self.now - run.start)

    def _note_ending(self, run: RunView, ending: Ending) -> None:
        self.attempts.endings[run.row] = ending
        self._states[run.job.index] = ending.state

    def _next_attempt(self, job: JobView, limit: float) -> JobView:
        if job.attempt >= _MOST_ATTEMPTS:
            raise PolicyError(
                f"Policy {self.policy_name}: job {job.id} has been stopped {_MOST_ATTEMPTS:,} times by time "
                f"{self.now:.15g} and will never finish. Check what preempts it, and the outages."
            )
        return replace(job, attempt=job.attempt + 1, limit=limit)

    def _deliver_changes(self, now: float) -> bool:
        """Everything but plain ends and arrivals. Returns whether a pass is due."""
        eventful = False
        if self.calendar.next_time == now and (self.queued or self.running or self._next_job or self._unreported):
            self._advance_calendar(now)
            eventful = True
        if self.pacer and self.pacer.next_change == now:
            self.pacer.advance(now)
            eventful = True
        reports, self._unreported = self._unreported, []
        for job, again in reports:
            self._policy.on_end(job)
            if again is not None:
                self.queued[again.index] = again
                self._policy.on_submit(again)
        return eventful or bool(reports)

    def _advance_calendar(self, now: float) -> None:
        ended, announced, beginning = self.calendar.advance(now)
        for block in ended:
            self.planner.end_block(block)
        for block in announced:
            self.planner.announce(block)
        for block in beginning:
            for run in self.planner.in_the_way(block, self.running.values()):
                if block.kind == "reservation":  # only a job past its limit can be here
                    self.interrupt(run, "timeout", requeue=False)
                else:
                    self.interrupt(run, "node_fail", block.requeue)
            self.planner.begin_block(block)
        if self.calendar.next_time < inf:
            self._clock.at(self.calendar.next_time)
        if self.queued and not self.running and self._next_job is None:
            self._fruitless_blocks += 1
            if self._fruitless_blocks > _MOST_FRUITLESS_BLOCKS:
                raise self._stalled("no gap between the reservations seems long enough")

    def _ring(self, now: float, eventful: bool) -> bool:
        self._alarms.remove(now)
        self._fruitless_alarms = 0 if eventful else self._fruitless_alarms + 1
        if self._fruitless_alarms > _MOST_FRUITLESS_ALARMS:
            raise self._stalled(f"it has been woken {_MOST_FRUITLESS_ALARMS:,} times in a row to no effect")
        return bool(eventful or self.queued or self.running or self._next_job)

    def _update_rates(self, pacer: Pacer) -> None:
        moved = self._moved
        for run, end in pacer.moved_ends(self.now).items():
            heappush(moved, (self._set_end(run, end), run.row, run))
        while moved and self.attempts.ends[moved[0][1]] != moved[0][0]:
            heappop(moved)
        if moved:  # only the earliest goes on the clock, as most will move again
            self._clock.at(moved[0][0])
        if pacer.next_change < inf and self.running:
            self._clock.at(pacer.next_change)

    def _set_end(self, run: RunView, end: float) -> float:
        """Record when the attempt will end, given when its work would be done."""
        if run in self._stopped_at_limit:
            self._stopped_at_limit[run] = end > run.limit_end
            end = min(end, run.limit_end)
        self.attempts.ends[run.row] = end
        return end

    def _stalled(self, why: str) -> PolicyError:
        first = f", the first being job {self.queued[min(self.queued)].id}" if self.queued else ""
        return PolicyError(
            f"Policy {self.policy_name} has stalled at time {self.now:.15g}: {why}. "
            f"{len(self.queued)} jobs are still waiting{first}. Its schedule() must start or reject every job."
        )
