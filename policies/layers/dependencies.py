"""Keeps jobs from any policy until they are eligible and their dependencies are met."""

from heapq import heappop, heappush
from math import inf

from policies.layers.conditions import NEVER, Conditions, Term, terms_of
from policies.layers.gate import Gate
from policies.layers.throttle import Throttle
from policies.queueing.classic import easy
from simulator import JobState, JobView, Layer, Policy, RunView, SystemView

_NOT_ELIGIBLE = "not eligible"


class Dependencies(Gate):
    """Holds each job until its eligible time, or until the jobs that it depends on allow it; then `base` has it.

    Array throttles apply as well.
    A job's recorded eligible time is what its dependencies led to, so it counts only if they are not known.
    """

    def __init__(self, base: Policy | None = None) -> None:
        base = base or easy()
        super().__init__(base if _applies_throttles(base) else Throttle(base))

    def begin(self, system: SystemView) -> None:
        self._conditions = Conditions(system)
        self._terms: dict[JobView, list[Term]] = {}  # those not yet met
        self._not_before: dict[JobView, float] = {}
        self._to_check: list[JobView] = []
        self._due: list[tuple[float, int, JobView]] = []
        self._in_pass = False
        super().begin(system)

    def admit(self, job: JobView) -> None:
        if job.depends and job.attempt == 1:
            self._terms[job] = terms_of(job, self._system)
            self._to_check.append(job)
            self.keep(job, "dependency")
        elif job.eligible > self._system.now and job.attempt == 1:
            self._keep_until(job, job.eligible)
        else:
            self.base.on_submit(job)

    def forget(self, job: JobView) -> None:
        self._terms.pop(job, None)

    def on_start(self, run: RunView) -> None:
        super().on_start(run)
        if run.job.index in self._conditions.watched:
            self._note(run.job, between_passes=not self._in_pass)

    def on_withdraw(self, job: JobView) -> None:
        super().on_withdraw(job)
        if job.index in self._conditions.watched and self._system.state(job) is JobState.ENDED:
            self._note(job, between_passes=not self._in_pass)

    def on_end(self, job: JobView) -> None:
        if job.index in self._conditions.watched and self._system.state(job) is JobState.ENDED:
            self._note(job, between_passes=False)
        self.base.on_end(job)

    def schedule(self, system: SystemView) -> None:
        self._in_pass = True
        while self._in_pass:
            if self._to_check or self._due:
                self._release(system)
            self.base.schedule(system)
            if self._terms and not self._to_check and self._only_dependents_remain(system):
                self._reject_circle(system)
            self._in_pass = bool(self._to_check)

    def explain(self, job: JobView, system: SystemView) -> str | None:
        if job in self._terms:
            return "dependency: " + ", ".join(f"{term.kind}:{term.target}" for term in self._terms[job][:5])
        return _NOT_ELIGIBLE if job in self._kept else self.base.explain(job, system)

    def _note(self, job: JobView, between_passes: bool) -> None:
        self._to_check += self._conditions.note(job, ended=self._system.state(job) is JobState.ENDED)
        if self._to_check and between_passes:
            self._system.repeat_pass()

    def _keep_until(self, job: JobView, time: float) -> None:
        self.keep(job, _NOT_ELIGIBLE)
        if time > self._system.now:
            self._system.wake_at(time)
        heappush(self._due, (max(time, self._system.now), job.index, job))

    def _release(self, system: SystemView) -> None:
        while self._to_check:
            jobs, self._to_check = self._to_check, []
            for job in filter(self._terms.__contains__, jobs):
                ready = self._any_met(job) if "?" in job.depends and self._terms[job] else self._all_met(job)
                if ready == NEVER:
                    system.reject(job, "its dependency can never be met")
                elif ready < inf:
                    del self._terms[job]
                    self._keep_until(job, ready)
        while self._due and self._due[0][0] <= system.now:
            if (job := heappop(self._due)[2]) in self._kept:
                self.let_through(job)

    def _all_met(self, job: JobView) -> float:
        """Only one term is watched at a time, so that a long list of them costs little."""
        terms = self._terms[job]
        while terms:
            time = self._met_at(terms[-1], job)
            if time in (inf, NEVER):
                return time
            self._not_before[job] = max(time, self._not_before.get(job, 0.0))
            terms.pop()
        return self._not_before.pop(job, 0.0)

    def _any_met(self, job: JobView) -> float:
        times = [self._met_at(term, job) for term in self._terms[job]]
        return min((time for time in times if time != NEVER), default=NEVER)

    def _met_at(self, term: Term, job: JobView) -> float:
        """When the term is met, or `NEVER`. If that is open, infinity, and the job is looked at again later."""
        condition = self._conditions.of(term, job)
        if condition is None:
            return job.eligible if job.eligible >= 0 else 0.0
        if condition.pending:
            condition.dependents[job] = None
        time = condition.met_at()
        return NEVER if time == NEVER else time + term.delay + (job.think_time if job.think_time > 0 else 0.0)

    def _only_dependents_remain(self, system: SystemView) -> bool:
        return not system.waiting_count and len(system.held) == len(self._terms) and not system.running

    def _reject_circle(self, system: SystemView) -> None:
        """Each remaining job waits for another, so following them leads into a circle."""
        by_index = {job.index: job for job in self._terms}
        path: dict[JobView, int] = {}
        job: JobView | None = next(iter(self._terms))
        while job not in path:
            if job is None:  # the target has just been stopped, and will run again
                return
            path[job] = len(path)
            conditions = (self._conditions.of(term, job) for term in reversed(self._terms[job]))
            job = by_index.get(next((min(one.pending) for one in conditions if one and one.pending), -1))
        for member in list(path)[path[job] :]:
            system.reject(member, "its dependency is circular")


def _applies_throttles(policy: Policy) -> bool:
    return getattr(policy, "applies_throttles", False) or (
        isinstance(policy, Layer) and _applies_throttles(policy.base)
    )
