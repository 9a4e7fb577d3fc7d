"""Keeps jobs from any policy until they are eligible and their dependencies are met."""

import re
from collections import defaultdict
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from policies.queueing.classic import easy
from policies.units import MINUTE
from simulator import JobView, Layer, Policy, SystemView
from workloads import InputError

_KINDS = ("after", "afterany", "afterok", "afternotok")
_DELAYED = re.compile(r"(.+)\+([0-9]{1,9})")
# What a log may say of a job that did not succeed.
_FAILURES = {"failed", "cancelled", "timeout", "node_fail", "out_of_memory", "preempted", "deadline", "boot_fail"}
_NEVER = -1.0
_NOT_ELIGIBLE = "not eligible"
_DEPENDENCY = "dependency"


class _Term(NamedTuple):
    kind: str
    target: str
    delay: float = 0.0


class Dependencies(Layer):
    """Holds each job until its eligible time, or until the jobs that it depends on allow it; then `base` has it.

    A job's recorded eligible time is what its dependencies led to, so it counts only if they are not known.
    """

    def __init__(self, base: Policy | None = None) -> None:
        super().__init__(base or easy())

    def begin(self, system: SystemView) -> None:
        self._system = system
        self._unfinished: dict[str, JobView] = {}
        self._finished: dict[str, JobView] = {}
        self._starts: dict[str, float] = {}  # of the targets of `after`
        self._terms: dict[JobView, list[_Term]] = {}  # those not yet met
        self._not_before: dict[JobView, float] = {}
        self._watchers: dict[str, list[JobView]] = defaultdict(list)
        self._awaited_starts: set[str] = set()
        self._to_check: list[JobView] = []
        self._passed_on: list[JobView] = []
        self._due: list[tuple[float, int, JobView]] = []
        super().begin(system)

    def on_submit(self, job: JobView) -> None:
        if job.depends and job.attempt == 1:
            if job not in self._terms:
                self._terms[job] = self._parse(job)
            self._system.hold(job, _DEPENDENCY)
            self._to_check.append(job)
        elif job.eligible > self._system.now and job.attempt == 1:
            self._hold_until(job, job.eligible)
        else:
            self._pass_on(job)
        self._unfinished[str(job.id)] = job

    def note_hidden(self, job: JobView) -> None:
        """A layer around this one keeps the job for now. Others may depend on it all the same."""
        if job.depends and job.attempt == 1:
            self._terms[job] = self._parse(job)
        self._unfinished[str(job.id)] = job

    def note_hidden_starts(self, system: SystemView) -> None:
        """A layer around this one has started jobs, for which others may have waited."""
        if self._awaited_starts:
            self._note_decisions(system)
            if self._to_check:
                self.schedule(system)

    def on_end(self, job: JobView) -> None:
        self._note_finished(job)
        self.base.on_end(job)

    def schedule(self, system: SystemView) -> None:
        while True:
            if self._to_check or self._due:
                self._release(system)
            self.base.schedule(system)
            if self._watchers:
                self._note_decisions(system)
            self._passed_on.clear()
            if self._terms and not self._to_check and _only_dependents_remain(system):
                self._reject_circle(system)
            if not self._to_check:
                return

    def explain(self, job: JobView, system: SystemView) -> str | None:
        if job in self._terms:
            return "dependency: " + ", ".join(f"{term.kind}:{term.target}" for term in self._terms[job][:5])
        if system.held.get(job) == _NOT_ELIGIBLE:
            return _NOT_ELIGIBLE
        return self.base.explain(job, system)

    def _parse(self, job: JobView) -> list[_Term]:
        terms = []
        for clause in filter(None, re.split(r"[,?]", job.depends)):
            kind, *targets = clause.strip().split(":")
            if kind == "singleton":
                terms += self._namesakes(job)
            elif kind not in (*_KINDS, "afterburstbuffer") or not targets:
                raise InputError(f"Job {job.id} has the dependency {clause[:60]!r}. Write it like afterok:12.")
            for target in targets:
                delayed = _DELAYED.fullmatch(target) if kind == "after" else None
                terms.append(_Term(kind, delayed[1], int(delayed[2]) * MINUTE) if delayed else _Term(kind, target))
        return terms

    def _namesakes(self, job: JobView) -> list[_Term]:
        """The user's earlier jobs of the same name, back to one that waits for all before it."""
        terms = []
        for name, other in reversed(self._unfinished.items()):
            if other.name == job.name and other.user == job.user:
                terms.append(_Term("afterany", name))
                if other.depends == "singleton":
                    break
        return terms

    def _pass_on(self, job: JobView) -> None:
        self._passed_on.append(job)
        self.base.on_submit(job)

    def _hold_until(self, job: JobView, time: float) -> None:
        self._system.hold(job, _NOT_ELIGIBLE)
        self._system.wake_at(time)
        heappush(self._due, (time, job.index, job))

    def _note_finished(self, job: JobView) -> None:
        name = str(job.id)
        self._unfinished.pop(name, None)
        self._finished[name] = job
        if self._watchers:
            self._awaited_starts.discard(name)
            self._to_check += self._watchers.pop(name, ())

    def _release(self, system: SystemView) -> None:
        while self._to_check:
            jobs, self._to_check = self._to_check, []
            for job in jobs:
                if job in self._terms:
                    self._check(job, system)
        while self._due and self._due[0][0] <= system.now:
            job = heappop(self._due)[2]
            system.release(job)
            self._pass_on(job)

    def _check(self, job: JobView, system: SystemView) -> None:
        ready = self._any_met(job) if "?" in job.depends and self._terms[job] else self._all_met(job)
        if ready == inf:
            return
        del self._terms[job]
        if ready == _NEVER:
            system.reject(job, "its dependency can never be met")
            self._note_finished(job)
        elif ready > system.now:
            self._hold_until(job, ready)
        else:
            heappush(self._due, (system.now, job.index, job))

    def _reject_circle(self, system: SystemView) -> None:
        """Each remaining job waits for another, so following them leads into a circle."""
        path: dict[JobView, int] = {}
        job: JobView | None = next(iter(self._terms))
        while job not in path:
            if job is None or job not in self._terms:  # it has just been preempted, and will be queued again
                return
            path[job] = len(path)
            targets = (self._unfinished.get(term.target) for term in reversed(self._terms[job]))
            job = next((target for target in targets if target is not None and target is not job), None)
        for member in list(path)[path[job] :]:
            del self._terms[member]
            system.reject(member, "its dependency is circular")
            self._note_finished(member)

    def _all_met(self, job: JobView) -> float:
        """Only one term is watched at a time, so that a job which waits for a whole array costs little."""
        terms = self._terms[job]
        while terms:
            time = self._met_at(terms[-1], job)
            if time in (inf, _NEVER):
                return time
            self._not_before[job] = max(time, self._not_before.get(job, 0.0))
            terms.pop()
        return self._not_before.pop(job, 0.0)

    def _any_met(self, job: JobView) -> float:
        times = [self._met_at(term, job) for term in self._terms[job]]
        return min((time for time in times if time != _NEVER), default=_NEVER)

    def _met_at(self, term: _Term, job: JobView) -> float:
        """When the term is met, or `_NEVER`. If that is open, infinity, and the job is looked at again later."""
        name = term.target
        if name == str(job.id) or not self._is_known(name):
            return job.eligible if job.eligible >= 0 else 0.0
        if name not in self._unfinished:
            if term.kind in ("afterok", "afternotok"):
                outcome = self._system.outcome(self._finished[name])
                failed = outcome == "rejected" or outcome in _FAILURES
                return 0.0 if failed == (term.kind == "afternotok") else _NEVER
            return self._starts.get(name, -term.delay) + term.delay if term.kind == "after" else 0.0
        if term.kind == "after":
            if name in self._starts:
                return self._starts[name] + term.delay
            self._awaited_starts.add(name)
        if job not in self._watchers[name][-1:]:
            self._watchers[name].append(job)
        return inf

    def _is_known(self, name: str) -> bool:
        """Whether the job has arrived. A layer around this one may have kept it back."""
        if name in self._unfinished or name in self._finished:
            return True
        for job in (*self._system.held, *(run.job for run in self._system.running)):
            if str(job.id) == name:
                self._unfinished[name] = job
                return True
        return False

    def _note_decisions(self, system: SystemView) -> None:
        """See which awaited jobs the base has started or rejected."""
        for run in system.running if self._awaited_starts else ():
            if (name := str(run.job.id)) in self._awaited_starts:
                self._awaited_starts.remove(name)
                self._starts[name] = run.start
                self._to_check += self._watchers.pop(name, ())
        idle = not system.waiting_count and not system.running
        for job in list(self._unfinished.values()) if idle else self._passed_on:
            if system.outcome(job) == "rejected":
                self._note_finished(job)


def _only_dependents_remain(system: SystemView) -> bool:
    return not system.waiting_count and not system.running and all(why == _DEPENDENCY for why in system.held.values())
