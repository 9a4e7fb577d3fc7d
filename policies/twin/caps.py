"""Caps on what the running jobs of a user, a queue or a QOS may hold."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from math import inf

from policies.layers.gate import Gate
from policies.twin.options import Cap
from policies.twin.ranking import Tally
from simulator import JobState, JobView, Policy, RunView, SystemView

Group = tuple[str, str, str]
"""A user, a queue and a QOS. An empty one stands for any."""


class Caps:
    """Keeps a tally for each capped group, with the limits that are in force."""

    def __init__(self, caps: Sequence[Cap]) -> None:
        self._of_each_user: dict[Group, list[Cap]] = defaultdict(list)
        self._of_group: dict[Group, list[Cap]] = defaultdict(list)
        for cap in caps:
            (self._of_each_user if cap.each_user else self._of_group)[cap.user, cap.queue, cap.qos].append(cap)
        self._tallies: dict[Group, tuple[Tally, list[Cap]]] = {}
        self._of_jobs: dict[Group, list[Tally]] = {}
        self._changes = sorted({inf, *(time for cap in caps for time in (cap.start, cap.end))}, reverse=True)
        self._now = -inf

    def tallies(self, job: JobView) -> list[Tally]:
        """Those of the capped groups that the job belongs to."""
        own = (job.user, job.queue, job.qos)
        if own not in self._of_jobs:
            groups = dict.fromkeys(product((job.user, ""), (job.queue, ""), (job.qos, "")))
            self._of_jobs[own] = [tally for group in groups if (tally := self._tally(group)) is not None]
        return self._of_jobs[own]

    def advance(self, now: float) -> float:
        """Put into force the caps of this time, and return when they next change."""
        if self._changes[-1] <= now:
            self._now = now
            while self._changes[-1] <= now:
                self._changes.pop()
            for tally, caps in self._tallies.values():
                self._set_limits(tally, caps)
        return self._changes[-1]

    def _tally(self, group: Group) -> Tally | None:
        if group not in self._tallies:
            user, queue, qos = group
            caps = self._of_group.get(group, []) + (self._of_each_user.get(("", queue, qos), []) if user else [])
            if not caps:
                return None
            names = [f"{kind} {name}" for kind, name in zip(("user", "queue", "QOS"), group, strict=True) if name]
            self._tallies[group] = (Tally(f"cap on {', '.join(names) or 'all jobs'}"), caps)
            self._set_limits(*self._tallies[group])
        return self._tallies[group][0]

    def _set_limits(self, tally: Tally, caps: list[Cap]) -> None:
        in_force = [cap for cap in caps if cap.start <= self._now < cap.end]
        tally.max_jobs = min((cap.jobs or inf for cap in in_force), default=inf)
        tally.max_cores = min((cap.cores or inf for cap in in_force), default=inf)
        tally.max_gpus = min((cap.gpus or inf for cap in in_force), default=inf)


class Admission(Gate):
    """Caps around any policy: it sees only as many of a group's jobs, oldest first, as could run together."""

    def __init__(self, base: Policy, caps: Sequence[Cap]) -> None:
        super().__init__(base)
        self._rules = caps

    def begin(self, system: SystemView) -> None:
        self._caps = Caps(self._rules)
        self._admitted: dict[int, JobView] = {}
        self._blocker: dict[JobView, Tally] = {}
        self._blocked: dict[Tally, dict[JobView, None]] = defaultdict(dict)
        self._eased: dict[Tally, None] = {}
        self._next_change = self._caps.advance(system.now)
        super().begin(system)

    def admit(self, job: JobView) -> None:
        if self._try_to_count(job):
            self.base.on_submit(job)
        else:
            self.keep(job, "cap")

    def forget(self, job: JobView) -> None:
        if job in self._blocker:
            del self._blocked[self._blocker.pop(job)][job]

    def on_start(self, run: RunView) -> None:
        super().on_start(run)
        if run.job.index not in self._admitted:
            self._count(run.job)

    def on_withdraw(self, job: JobView) -> None:
        super().on_withdraw(job)
        if job.index in self._admitted and self._system.state(job) is JobState.ENDED:
            self._discount(job)
            self._system.repeat_pass()

    def on_end(self, job: JobView) -> None:
        self._discount(job)
        self.base.on_end(job)

    def schedule(self, system: SystemView) -> None:
        if system.now >= self._next_change:
            self._next_change = self._caps.advance(system.now)
            self._eased = dict.fromkeys(self._blocked)
        while self._eased:
            self._admit_behind(self._eased.popitem()[0])
        self.base.schedule(system)
        if self._blocker and self._next_change < inf:
            system.wake_at(self._next_change)

    def explain(self, job: JobView, system: SystemView) -> str | None:
        return self._blocker[job].name if job in self._blocker else self.base.explain(job, system)

    def _admit_behind(self, tally: Tally) -> None:
        for job in list(self._blocked[tally]):
            if tally.jobs >= tally.max_jobs:
                return
            if not tally.blocks(job.cores, job.gpus):
                self.forget(job)
                if self._try_to_count(job):
                    self.let_through(job)

    def _try_to_count(self, job: JobView) -> bool:
        """Count the job against its caps, or else note the one that is in its way."""
        for tally in self._caps.tallies(job):
            if tally.blocks(job.cores, job.gpus):
                self._blocker[job] = tally
                self._blocked[tally][job] = None
                return False
        self._count(job)
        return True

    def _count(self, job: JobView) -> None:
        self._admitted[job.index] = job
        for tally in self._caps.tallies(job):
            tally.add(1, job.cores, job.gpus)

    def _discount(self, job: JobView) -> None:
        if admitted := self._admitted.pop(job.index, None):
            for tally in self._caps.tallies(admitted):
                tally.add(-1, -admitted.cores, -admitted.gpus)
                self._eased[tally] = None
