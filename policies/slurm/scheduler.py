"""Takes in the engine's events for the parts of the policy: which jobs enter the queue, and from when they age."""

from collections.abc import Mapping
from math import inf
from typing import Any

from msgspec.structs import replace

from policies.queueing.intake import QueuePolicy
from policies.slurm.controller import Controller
from policies.slurm.limits import Limits
from policies.slurm.node_limits import crowded
from policies.slurm.options import Site
from policies.slurm.owners import Owners
from policies.slurm.passes import Passes
from policies.slurm.places import Places
from policies.slurm.preemption import Preemptor
from policies.slurm.queue import Queue
from policies.slurm.ranking import Ranking
from policies.slurm.records import Owner, Record
from policies.slurm.rulebook import describe
from policies.slurm.running import Running
from policies.slurm.tres import Tres
from simulator import JobState, JobView, Metric, RunView, Schedule, SystemView

_DEFERRED = Metric("over_submit_limit", "", "Jobs that waited for a limit on submitted jobs")


class Scheduler(QueuePolicy):
    """Schedules jobs that are already eligible."""

    applies_throttles = True
    skips_idle_passes = True

    def __init__(self, site: Site) -> None:
        self._site = site
        self.uses_nodes = site.preemption.by is not None

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        self._began: float | None = None
        self._waiting: Mapping[int, Record] = {}
        self._submitted, self._accruing = Places(), Places()
        self._has_places = self._jobs_changed = False
        self._refused: list[tuple[JobView, str]] = []
        self._deferred = 0

    def has(self, job: JobView) -> bool:
        return job.index in self._waiting or job.index in self._submitted.waiting

    def enqueue(self, job: JobView) -> None:
        if self._began is None:
            self._set_up()
        owners = self._owners.of(job)
        if owners[0].counts_tres or len(owners) > 1:
            owners = self._possible(job, owners)
        if owners and (not owners[0].submit_limits.counted or self._submit(job, owners[0])):
            self._add(job, owners)

    def dequeue(self, job: JobView) -> None:
        if job.index in self._waiting:
            self._queue.withdraw(job)
        self._submitted.leave(job)
        self._accruing.leave(job)
        self._jobs_changed = True

    def on_start(self, run: RunView) -> None:
        if self._began is None:
            self._set_up()
        job, record = run.job, self._passes.starting
        if record is None or record.tasks[0] is not job:
            self._note_other_start(run)
            return
        self._queue.remove(job)
        self._running.start(run, record, record.owner)
        if self._has_places:
            self._accruing.leave(job)

    def on_end(self, job: JobView) -> None:
        self._jobs_changed = True
        if self._running.end(job) and self._has_places:
            self._submitted.leave(job)

    def schedule(self, system: SystemView) -> None:
        if self._began is None:
            return
        while True:
            if self._has_places:
                self._give_places()
            if self._refused:
                self._reject_refused()
            jobs_changed, self._jobs_changed = self._jobs_changed, False
            self._controller.schedule(system.now, jobs_changed)
            if self._limits.exhausted:
                self._refuse_exhausted()
            if self._preemptor.suspended and self._preemptor.resume():
                self._jobs_changed = True
            elif not self._refused and not self._accruing.freed:
                return

    def plan(self, system: SystemView) -> None:
        """Books the first job, and only as many more as decide whether some job could start now."""
        if self._began is not None:
            self._passes.plan(self._ranking.ranked(system.now), system.now)

    def explain(self, job: JobView, system: SystemView) -> str | None:
        if rules := self._submitted.waiting.get(job.index):
            return describe(self._submitted.full(rules) or rules.enforced[0])
        if (record := self._waiting.get(job.index)) is None:
            return None
        if record.eligible > system.now:
            return "requeue delay"
        if record.array is not None and record.array.running >= record.array.throttle:
            return f"array {job.array} may run {job.throttle} at once"
        limits = [one.blocker if self._limits.reached(one) else crowded(one) for one in record.siblings or [record]]
        return describe(limits[0]) if limits[0] and all(limits) else None

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        return {"slurm": {_DEFERRED: self._deferred}} if self._deferred else {}

    def _set_up(self) -> None:
        """Done at the first job, which is when the given usage holds."""
        site, system = self._site, self._system
        self._began = system.now
        self._preemptor = preemptor = Preemptor(site, system)
        self._owners = owners = Owners(site, system.cluster, preemptor, system.now)
        self._tres = tres = Tres(site, system.cluster)
        self._ranking = ranking = Ranking(site, system.cluster, owners.fair_share, tres)
        self._queue = queue = Queue(system, ranking, tres, owners.partitions.reservations)
        self._waiting = queue.records
        self._limits = limits = Limits(owners.rulebook.budgets)
        self._running = running = Running(site, system, queue, limits, tres, preemptor)
        self._passes = passes = Passes(site, system, owners.partitions, limits, preemptor)
        self._controller = Controller(
            site, system, owners.partitions, queue, ranking, limits, running, passes, self.skips_idle_passes
        )
        self._accrues_always = "accrue_always" in site.priority_flags

    def _possible(self, job: JobView, owners: list[Owner]) -> list[Owner]:
        """Those in whose partitions the job could ever start. If limits leave none, it is refused."""
        if len(owners) > 1:
            could_hold = self._owners.partitions.could_hold
            owners = [
                one for one in owners if could_hold(replace(job, queue=one.partition.name), self._system)
            ] or owners[:1]
        over = [self._limits.over_by_itself(one, self._tres.requested(job, one.partition), job.limit) for one in owners]
        if over[0] and all(over):
            self._refused.append((job, f"over a limit by itself: {describe(over[0])}"))
        return [owner for owner, tally in zip(owners, over, strict=True) if tally is None]

    def _submit(self, job: JobView, owner: Owner) -> bool:
        """Whether the limits on submitted jobs let it in now."""
        rules, self._has_places = owner.submit_limits, True
        full = self._submitted.full(rules)
        if job.attempt > 1:
            self._submitted.take(job, rules)
            return True
        if full and (self._site.over_submit_limit == "reject" or any(not one.maximum for one in rules.enforced)):
            self._refused.append((job, f"over a limit on submitted jobs: {describe(full)}"))
            return False
        admitted = self._submitted.ask(job, rules)
        self._deferred += not admitted
        return admitted

    def _add(self, job: JobView, owners: list[Owner]) -> None:
        submit, eligible = job.submit, self._system.now
        if job.attempt > 1:
            if job.index in self._preemptor.requeued:
                self._preemptor.requeued.remove(job.index)
                submit, eligible = eligible, eligible + self._site.preemption.requeue_delay + 1
        elif eligible == self._began:  # a run that begins in mid-log finds jobs that have waited already
            eligible = job.eligible if submit <= job.eligible <= eligible else min(submit, eligible)
        accrues_from = submit if self._accrues_always else eligible
        if owners[0].accrue_limits.counted:
            self._has_places = True
            if not self._accruing.ask(job, owners[0].accrue_limits):
                accrues_from = inf
        self._queue.add(job, owners, submit, eligible, accrues_from)
        self._jobs_changed = True

    def _note_other_start(self, run: RunView) -> None:
        """The job has resumed, was started by a layer, or was already running when the run began."""
        job = run.job
        if job.index in self._preemptor.suspended:
            self._running.resume(run)
            return
        # What a layer fits into gaps is neither charged nor limited.
        fills_gap = run.extra or (job.min_limit >= 0 and run.start == self._system.now and not self.has(job))
        super().on_start(run)
        if not fills_gap:
            self._running.start(run, None, self._owners.of(job)[0])

    def _give_places(self) -> None:
        for job in self._submitted.admit() if self._submitted.freed else ():
            self._add(job, self._possible(job, self._owners.of(job)))
        for job in self._accruing.admit() if self._accruing.freed else ():
            self._queue.start_accruing(job, self._system.now)
            self._jobs_changed = True

    def _refuse_exhausted(self) -> None:
        """Jobs whose minutes are spent for good would wait for ever."""
        exhausted = dict.fromkeys(self._limits.exhausted)
        self._limits.exhausted.clear()
        for record in exhausted:
            if record.blocker and all(one in exhausted for one in record.siblings or ()):
                self._refused += [(job, f"no minutes are left: {describe(record.blocker)}") for job in record.tasks]

    def _reject_refused(self) -> None:
        while self._refused:
            refused, self._refused = self._refused, []
            for job, reason in refused:
                if self._system.state(job) is JobState.WAITING:
                    self._system.reject(job, reason)
