# cython: annotation_typing=False
"""The life of a job: its states, the moves between them, its remaining work and its attempts.

unsubmitted -> waiting <-> held        A waiting or held job starts, or is rejected and so ends.
               running <-> suspended   A running job ends, or is stopped and submitted again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum
from heapq import heappush
from math import inf

from msgspec.structs import replace

from simulator.core.attempts import Attempts, Ending
from simulator.core.errors import StallError
from simulator.core.planner import Allocator
from simulator.core.sleep import Sleep
from simulator.core.slowdown import ProgressTracker
from simulator.core.views import JobView, RunView

_MAX_ATTEMPTS = 10_000


class JobState(Enum):
    """Where a job is in its life."""

    UNSUBMITTED = "unsubmitted"
    HELD = "held"
    WAITING = "waiting"
    RUNNING = "running"
    SUSPENDED = "suspended"
    ENDED = "ended"


UNSUBMITTED, HELD, WAITING, RUNNING, SUSPENDED, ENDED = JobState


class Listeners:
    """Who hears of each move. The outermost policy passes submissions and ends on; the others go to every layer."""

    def __init__(self, on_submit: Callable[[JobView], None], on_end: Callable[[JobView], None]) -> None:
        self.on_submit = on_submit
        self.on_end = on_end
        self.on_start: list[Callable[[RunView], None]] = []
        self.on_withdraw: list[Callable[[JobView], None]] = []
        self.on_release: list[Callable[[JobView], None]] = []


class Job:
    """What the engine knows of a job from its submission to its end."""

    def __init__(self, view: JobView, work: float) -> None:
        self.view = view
        self.index, self.limit = view.index, view.limit
        self.row = -1
        self.state = UNSUBMITTED
        self.run: RunView = None  # type: ignore[assignment]
        """Its latest attempt, once it has one."""
        self.work = work
        """The undisturbed seconds that its next or present attempt has to do, `overhead` included."""
        self.overhead = 0.0
        self.cut_at_limit = False
        self.boot = 0.0
        """How long the present attempt waits for its nodes to boot, before its work and its limit begin."""
        self.finish_time = inf
        """When the running attempt will have done its work."""
        self.stop_time = inf
        """When the running attempt is stopped if it has not, as `stop_state`."""
        self.slack = 0.0
        self.stop_state = "timeout"
        self.requeue = False

    def end_time(self) -> float:
        return self.stop_time if self.finish_time > self.stop_time + self.slack else self.finish_time


class End:
    """When an attempt was expected to end. Ends sort by time, and then in the order of their starts."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.time, self.row = self.job.end_time(), self.job.row

    def __lt__(self, other: End) -> bool:
        return _before(self, other)

    def stands(self) -> bool:
        return self.job.state is RUNNING and self.job.row == self.row and self.job.end_time() == self.time


def _before(end: End, other: End) -> bool:
    return end.time < other.time or (end.time == other.time and end.row < other.row)


class Jobs:
    """All jobs of a run. Each method is one move, which its caller has checked to be legal."""

    def __init__(
        self, count: int, planner: Allocator, tracker: ProgressTracker | None, listeners: Listeners, kill_at_limit: bool
    ) -> None:
        self.now = 0.0
        self.unfinished = count
        self.submitted = bytearray(count)
        self.moves = 0
        """Submissions, starts and ends so far: while it stands still, the run makes no progress."""
        self.live: dict[int, Job] = {}
        # The live jobs by state.
        self.waiting: dict[int, JobView] = {}
        self.held: dict[JobView, str] = {}
        self.running: dict[int, RunView] = {}
        self.suspended: dict[int, RunView] = {}
        self.ends: list[End] = []
        """A heap. An end that has since moved stays in it until it comes up."""
        self.stopped: list[tuple[Job, JobState]] = []
        """Attempts that ended early and of which the policy has not heard yet, each with its job's next state."""
        self.followers: dict[int, list[tuple[JobView, float]]] = {}
        """By index, the jobs that are submitted after that job's end, each with its work."""
        self.led: list[Job] = []
        """Jobs that have just ended, and have followers."""
        self.attempts = Attempts()
        self.outcomes: dict[int, str] = {}
        """How each job's last attempt ended, unless that was its only one and ran its course."""
        self.rejected: Counter[str] = Counter()
        self.abandoned: Counter[str] = Counter()
        """Jobs that were rejected after an attempt."""
        self.planner = planner
        self.tracker = tracker
        self.sleep: Sleep | None = None
        self.listeners = listeners
        self.estimate: Callable[[JobView], JobView] | None = None
        self._kill_at_limit = kill_at_limit

    def expect_another(self) -> None:
        self.unfinished += 1
        self.submitted.append(False)

    def add(self, view: JobView, work: float) -> Job:
        """Take on a job that is about to be submitted."""
        if self.estimate is not None:
            view = self.estimate(view)
        job = Job(view, work)
        self.live[job.index], self.submitted[job.index] = job, True
        return job

    def discard(self, job: Job) -> None:
        """Undo `add`."""
        del self.live[job.index]
        self.submitted[job.index] = False

    def submit(self, job: Job) -> None:
        self._move(job, WAITING)
        self.listeners.on_submit(job.view)

    def hold(self, job: Job, reason: str) -> None:
        was_waiting = job.state is WAITING
        self._move(job, HELD)
        self.held[job.view] = reason
        for listener in self.listeners.on_withdraw if was_waiting else ():
            listener(job.view)

    def release(self, job: Job) -> None:
        self._move(job, WAITING)
        for listener in self.listeners.on_release:
            listener(job.view)

    def reject(self, job: Job, reason: str) -> None:
        view = job.view
        self.planner.cancel(view)
        if view.attempt == 1:
            self.rejected[reason] += 1
            self.outcomes[view.index] = "rejected"
        else:
            self.abandoned[reason] += 1
            if (ending := self.attempts.endings[job.row]).state == "checkpointed":
                self._record(job, ending._replace(state="timeout"))
        self._move(job, ENDED)
        for listener in self.listeners.on_withdraw:
            listener(view)

    def start(
        self,
        job: Job,
        limit: float,
        nodes: Sequence[int] | None,
        nice: int,
        extra: bool,
        reason: str,
        queue: str | None,
    ) -> RunView:
        """Raises RefusalError, with nothing changed, if the planner has no room."""
        view, row = job.view, len(self.attempts.ends)
        if queue is None:
            run = self.planner.take(view, row, limit, nodes, nice, extra)
        else:
            run = replace(self.planner.take(replace(view, queue=queue), row, limit, nodes, nice, extra), job=view)
            self.planner.cancel(view)
            self.attempts.queues[row] = queue
        job.cut_at_limit = self._kill_at_limit or limit < job.limit or view.checkpoint >= 0
        if self.sleep is not None:
            self.sleep.wake(run, self.now)
        return self._begin_attempt(job, run, limit, reason)

    def suspend(self, job: Job) -> None:
        """Free the job's slots. It keeps its other resources, its work so far and the rest of its limit."""
        self.planner.suspend(job.run)
        done = self._end_attempt(job, UNSUBMITTED)
        self._record(job, Ending("suspended", done, max(0.0, done - job.overhead)))
        job.work, job.overhead = job.work - done, max(0.0, job.overhead - done)
        self.stopped.append((job, SUSPENDED))

    def resume(self, job: Job, reason: str) -> RunView:
        """Raises RefusalError, with nothing changed, if its slots are taken."""
        before, row, attempts = job.run, len(self.attempts.ends), self.attempts
        limit = max(0.0, before.limit_end - max(before.start, attempts.ends[before.row] - job.boot))
        run = replace(self.planner.resume(before, row, limit), job=job.view)
        if before.row in attempts.queues:
            attempts.queues[row] = attempts.queues[before.row]
        return self._begin_attempt(job, run, limit, reason)

    def stop_at(self, job: Job, time: float, slack: float, state: str, requeue: bool) -> None:
        """Have the running attempt end then as `state`, unless it finishes within `slack` of that."""
        if time < job.stop_time:
            end = job.end_time()
            job.stop_time, job.slack, job.stop_state, job.requeue = time, slack, state, requeue
            if job.end_time() != end:
                self.expect_end(job)

    def expect_end(self, job: Job) -> None:
        heappush(self.ends, End(job))

    def finish(self, job: Job) -> None:
        """The attempt has come to its `end_time`."""
        if job.finish_time > self.now:
            self.stop(job, job.stop_state, job.requeue, True)
            return
        self._give_back(job.run)
        self._end_attempt(job, ENDED)
        if self.outcomes and job.index in self.outcomes:
            self._record(job, Ending("completed", job.work, job.work - job.overhead))
        self.listeners.on_end(job.view)

    def stop(self, job: Job, state: str, requeue: bool, warned: bool) -> None:
        """End the attempt now, unfinished. A job that can checkpoint keeps its work, if it was `warned`."""
        view, run = job.view, job.run
        self._give_back(run)
        done = self._end_attempt(job, UNSUBMITTED)
        at_limit, checkpoints = warned and state == "timeout", warned and view.checkpoint >= 0
        useful = max(0.0, done - job.overhead) if at_limit or checkpoints else 0.0
        limit = view.limit
        if checkpoints and useful > 0:  # one that is slowed so far that it only resumes would never end
            job.work = job.work - job.overhead - useful + view.checkpoint
            job.overhead = view.checkpoint
            limit = max(limit - (self.now - run.start - job.boot) + view.checkpoint, min(limit, view.min_limit))
            if at_limit and self.now >= run.limit_end:
                state, requeue = "checkpointed", True
        self._record(job, Ending(state, done, useful))
        if requeue and view.attempt >= _MAX_ATTEMPTS:
            raise StallError(
                f"job {view.id} has been stopped {_MAX_ATTEMPTS:,} times and will never finish. "
                "Check what preempts it, and the outages"
            )
        if requeue:
            job.view = replace(view, attempt=view.attempt + 1, limit=limit)
            job.limit = limit
        self.stopped.append((job, WAITING if requeue else ENDED))

    def report_stopped(self) -> None:
        """Tell the policy of the attempts that ended early, and move their jobs on."""
        stopped, self.stopped = self.stopped, []
        for job, state in stopped:
            if state is not WAITING:
                self._move(job, state)
            self.listeners.on_end(job.run.job)
            if state is WAITING:
                self.submit(job)

    def _begin_attempt(self, job: Job, run: RunView, limit: float, reason: str) -> RunView:
        job.run, job.row = run, len(self.attempts.ends)
        job.boot = 0.0 if self.sleep is None else self.sleep.delay(run, self.now)
        job.finish_time = self.now + job.boot + job.work
        job.stop_time = run.limit_end + job.boot if job.cut_at_limit else inf
        job.slack, job.stop_state, job.requeue = 0.0, "timeout", False
        self._move(job, RUNNING)
        self.attempts.add(job.index, self.now, limit, run, reason)
        self.expect_end(job)
        if self.tracker is not None:
            self.tracker.on_start(run, job.work, self.now + job.boot)
        for listener in self.listeners.on_start:
            listener(run)
        return run

    def _give_back(self, run: RunView) -> None:
        self.planner.give_back(run)
        if self.sleep is not None:
            self.sleep.release(run, self.now)

    def _end_attempt(self, job: Job, state: JobState) -> float:
        """Return the work that the attempt has done."""
        self.attempts.ends[job.row] = self.now
        self._move(job, state)
        if self.tracker is not None:
            return job.work - self.tracker.on_end(job.run, self.now)
        return min(job.work, max(0.0, self.now - job.run.start - job.boot))

    def _record(self, job: Job, ending: Ending) -> None:
        self.attempts.endings[job.row] = ending
        self.outcomes[job.index] = ending.state

    def _move(self, job: Job, state: JobState) -> None:
        index, before = job.index, job.state
        if before is WAITING:
            del self.waiting[index]
        elif before is RUNNING:
            del self.running[index]
        elif before is HELD:
            del self.held[job.view]
        elif before is SUSPENDED:
            del self.suspended[index]
        job.state = state
        if state is WAITING:
            self.waiting[index] = job.view
        elif state is RUNNING:
            self.running[index] = job.run
        elif state is SUSPENDED:
            self.suspended[index] = job.run
        elif state is ENDED:
            del self.live[index]
            self.unfinished -= 1
            if self.followers and index in self.followers:
                self.led.append(job)
        self.moves += state is not HELD and (before is not HELD or state is not WAITING)
