"""Slurm's two schedulers: the main pass in strict priority order, and periodic backfill."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import floor, inf

from policies.queueing.intake import QueuePolicy
from policies.slurm.accounts import Accounts
from policies.slurm.fair_tree import FairTree
from policies.slurm.limits import Limits
from policies.slurm.lookahead import Lookahead
from policies.slurm.options import Association, Limit
from policies.slurm.partitions import Partitions
from policies.slurm.priority import Formula, PriorityQueue
from policies.slurm.timer import Timer
from policies.units import MINUTE
from simulator import Block, JobState, JobView, SystemView


@dataclass(frozen=True)
class Passes:
    """How often the passes run, and how far they look."""

    main_timer: Timer
    default_queue_depth: int
    backfill_timer: Timer | None
    bf_window: float
    bf_resolution: float
    bf_max_job_test: int
    bf_max_job_user: float
    bf_max_job_part: float
    grants_gap: bool


@dataclass
class _TimedPass:
    """A pass that started nothing will start nothing again until a job comes or goes, or one of these times."""

    timer: Timer
    run: Callable[[SystemView, list[JobView]], float]
    valid_until: float = -inf
    order: list[JobView] = field(default_factory=list)
    order_until: float = -inf


class Scheduler(QueuePolicy):
    """Schedules jobs that are already eligible."""

    skips_idle_passes = True

    def __init__(self, passes: Passes, formula: Formula, associations: Sequence[Association], per_user: Limit) -> None:
        self._passes = passes
        self._formula = formula
        self._accounts = Accounts(associations)
        self._per_user = per_user

    def begin(self, system: SystemView) -> None:
        formula, passes, cluster = self._formula, self._passes, system.cluster
        super().begin(system)
        self._partitions = Partitions(cluster)
        self._queue = PriorityQueue(formula, FairTree(self._accounts), cluster)
        self._limits = Limits(self._per_user, formula.partitions, formula.qos, self._accounts)
        self._claims: list[int] = []  # of the queued jobs, rising
        self._refused: list[tuple[JobView, str]] = []
        self._timed = [_TimedPass(passes.main_timer, self._main_pass)]
        if passes.backfill_timer:
            self._timed.append(_TimedPass(passes.backfill_timer, self._backfill_pass))
        self._has_blocks = bool(cluster.reservations or cluster.outages)
        self._blocks: list[Block] = []
        self._jobs_changed = False
        self._starts = 0
        self._alarms: set[float] = set()

    def has(self, job: JobView) -> bool:
        return job in self._queue

    def dequeue(self, job: JobView) -> None:
        self._queue.remove(job)
        del self._claims[bisect_left(self._claims, job.claim)]
        self._eventful = True

    def enqueue(self, job: JobView) -> None:
        partition = self._partitions.name(job)
        if limit := self._limits.add(job, partition):
            self._refused.append((job, limit))
            return
        self._queue.add(job, partition, self._system.now)
        insort(self._claims, job.claim)
        self._jobs_changed = True

    def on_end(self, job: JobView) -> None:
        self._queue.end(job, self._system.now)
        self._limits.end(job)
        self._jobs_changed = True

    def schedule(self, system: SystemView) -> None:
        now = system.now
        self._alarms.discard(now)
        while self._refused:
            job, limit = self._refused.pop()
            if system.state(job) is JobState.WAITING:
                system.reject(job, f"over a limit by itself: {limit}")
        jobs_changed, self._jobs_changed = self._jobs_changed, False
        if self._machine_changed(system) or jobs_changed:
            self._forget_passes()
        if not self._might_start(system):
            return
        if jobs_changed:
            order = self._queue.ranked(now)
            if len(order) <= self._passes.default_queue_depth:
                self._run(self._timed[0], system, order)
            else:
                self._main_pass(system, order, self._passes.default_queue_depth)
        for timed in self._timed:
            if timed.timer.last(now) == now:
                self._run_if_needed(timed, system)
        if self._might_start(system):
            self._set_alarm(system)

    def plan(self, system: SystemView) -> None:
        """Books the first job, and only as many more as decide whether some job could start now."""
        lookahead = Lookahead(system, self._passes.bf_window)
        order = self._queue.ranked(system.now)
        tested = list(self._tested(order))
        if not tested:
            return
        system.planner.book(tested[0], whole_nodes=True)  # the main pass protects it, however far off its start is
        for job in tested[1:]:
            if lookahead.admits(job, job.limit):
                lookahead.book(job, job.limit)
            else:
                lookahead.leave_waiting(job, job.limit)
        # Asking about the remaining jobs books what is in their way.
        was_tested = set(tested)
        for job in order:
            if job not in was_tested and not self._limits.reached(job):
                lookahead.admits(job, job.limit)
        for job in system.held:
            if job.min_limit >= 0:  # a layer around this one may fit it into a gap
                lookahead.admits(job, min(job.min_limit, job.limit))

    def explain(self, job: JobView, system: SystemView) -> str | None:
        return self._limits.reached(job)

    def _machine_changed(self, system: SystemView) -> bool:
        if self._has_blocks and (blocks := system.reservations) != self._blocks:
            self._blocks = blocks
            return True
        return system.cluster.load_threshold is not None

    def _might_start(self, system: SystemView) -> bool:
        return bool(self._claims) and (self._claims[0] <= system.planner.free or not self.skips_idle_passes)

    def _forget_passes(self) -> None:
        for timed in self._timed:
            timed.valid_until = -inf

    def _run_if_needed(self, timed: _TimedPass, system: SystemView) -> None:
        if not self._might_start(system):
            return
        order = self._queue.ranked(system.now)
        if system.now >= timed.valid_until or order != timed.order:
            self._run(timed, system, order)
        else:
            timed.order_until = self._queue.next_change(system.now)

    def _run(self, timed: _TimedPass, system: SystemView, order: list[JobView]) -> None:
        starts = self._starts
        valid_until = timed.run(system, order)
        if self._starts == starts and self.skips_idle_passes:
            timed.valid_until, timed.order, timed.order_until = valid_until, order, self._queue.next_change(system.now)

    def _set_alarm(self, system: SystemView) -> None:
        now, alarm = system.now, inf
        for timed in self._timed:
            due = min(timed.valid_until, timed.order_until)
            alarm = min(alarm, timed.timer.first_from(due) if due > now else timed.timer.after(now))
        if alarm < inf and alarm not in self._alarms:
            self._alarms.add(alarm)
            system.wake_at(alarm)

    def _main_pass(self, system: SystemView, order: list[JobView], depth: float = inf) -> float:
        """Start jobs in order, until one in each partition must wait. Return how long this result stays valid."""
        partitions, lookahead = self._partitions, Lookahead(system)
        valid_until, stopped, tried = inf, 0, 0
        for job in order:
            groups = partitions.groups(job)
            if not groups & ~stopped or job not in self._queue or self._limits.reached(job):
                continue
            if tried == depth:
                break
            tried += 1
            if lookahead.admits(job, job.limit):
                self._start(system, job, job.limit, "main")
                continue
            # A job that waits for a reservation to pass, and not for other jobs, holds up no one.
            reserved_from = partitions.reserved_from(job, self._blocks, system.now) if self._blocks else inf
            if reserved_from == system.now:
                continue
            valid_until = min(valid_until, reserved_from)
            stopped |= groups
            if stopped == partitions.all_groups:
                break
            lookahead.leave_waiting(job, job.limit)
        return min(valid_until, lookahead.valid_until)

    def _backfill_pass(self, system: SystemView, order: list[JobView]) -> float:
        """Start each job that delays none before it. Return how long this result stays valid."""
        lookahead = Lookahead(system, self._passes.bf_window, self._passes.bf_resolution)
        for job in self._tested(order):
            least = job.min_limit if job.min_limit < job.limit else job.limit
            if not lookahead.admits(job, least):
                lookahead.leave_waiting(job, least)
                continue
            self._start(system, job, least if least == job.limit else self._grant(system, job), "backfill")
            if not self._might_start(system):
                break
        return lookahead.valid_until

    def _tested(self, order: list[JobView]) -> Iterator[JobView]:
        """The jobs that backfill looks at. Limits are checked as each comes up, so earlier starts count."""
        passes, tested = self._passes, 0
        has_quotas = min(passes.bf_max_job_user, passes.bf_max_job_part) < inf
        users: Counter[str] = Counter()
        queues: Counter[str] = Counter()
        for job in order:
            if job not in self._queue or self._limits.reached(job):
                continue
            if has_quotas:
                if users[job.user] >= passes.bf_max_job_user or queues[job.queue] >= passes.bf_max_job_part:
                    continue
                users[job.user] += 1
                queues[job.queue] += 1
            yield job
            tested += 1
            if tested == passes.bf_max_job_test:
                return

    def _grant(self, system: SystemView, job: JobView) -> float:
        """The time that a job with a minimum gets: up to its nodes' next planned use, in whole minutes."""
        if not self._passes.grants_gap:
            return job.min_limit
        if system.planner.fits(job):
            return job.limit
        gap = MINUTE * floor((system.planner.room(job) - system.now) / MINUTE)
        return gap if job.min_limit < gap < job.limit and system.planner.fits(job, gap) else job.min_limit

    def _start(self, system: SystemView, job: JobView, limit: float, reason: str) -> None:
        self.starting = job
        run = system.start(job, limit=limit, reason=reason)
        self._queue.start(run)
        self._limits.start(run)
        del self._claims[bisect_left(self._claims, job.claim)]
        self._starts += 1
        self._forget_passes()
