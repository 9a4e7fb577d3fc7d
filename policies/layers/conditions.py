"""What a dependency waits for. All the jobs that name one target share one condition, so an array costs one edge."""

import re
from collections.abc import Iterator
from itertools import chain
from math import inf
from typing import NamedTuple

from policies.units import MINUTE
from simulator import JobState, JobView, SystemView
from workloads import InputError

NEVER = -1.0
_KINDS = ("after", "afterany", "afterok", "afternotok", "aftercorr", "afterburstbuffer")
_DELAYED = re.compile(r"(.+)\+([0-9]{1,9})")
# What a run or a log may say of a job that did not succeed.
_FAILURES = {
    "rejected",
    "failed",
    "cancelled",
    "timeout",
    "node_fail",
    "out_of_memory",
    "preempted",
    "deadline",
    "boot_fail",
}


class Term(NamedTuple):
    """One part of a dependency, such as `after:12+30`."""

    kind: str
    target: str
    delay: float = 0.0


class Condition:
    """That some jobs have all started (for `after`) or ended."""

    def __init__(self, kind: str, size: int) -> None:
        self.kind = kind
        self.size = size
        self.pending: set[int] = set()
        self.dependents: dict[JobView, None] = {}
        self._time = 0.0
        self._failed = False

    def note(self, time: float, outcome: str) -> None:
        """One of the jobs has got that far."""
        self._time = max(self._time, time)
        self._failed |= outcome in _FAILURES

    def met_at(self) -> float:
        """When it was met; infinity while that is open; or `NEVER`."""
        if self.pending:
            return inf
        return NEVER if self.kind == ("afterok" if self._failed else "afternotok") else self._time


class Conditions:
    """The conditions that jobs wait for, kept up to date by `note`."""

    def __init__(self, system: SystemView) -> None:
        self._system = system
        self._known: dict[tuple[str, str], Condition] = {}
        self.watched: dict[int, list[Condition]] = {}
        """By the index of each job that some condition is pending on."""

    def of(self, term: Term, job: JobView) -> Condition | None:
        """The term's condition, or None if no such job has been submitted."""
        key = (term.kind, term.target)
        if term.target in (str(job.id), job.array):
            return None
        known = self._known.get(key)
        if known and (known.pending or known.size > 1):  # a single id may come again, as another job's
            return known
        targets = self._system.find(term.target)
        condition = Condition(term.kind, len(targets))
        for target in targets:
            if term.kind == "after" and target.start >= 0:
                condition.note(target.start, "")
            elif target.state is JobState.ENDED:
                condition.note(target.end, target.outcome)
            else:
                condition.pending.add(target.job)
                self.watched.setdefault(target.job, []).append(condition)
        if condition.pending or condition.size > 1:
            self._known[key] = condition
        return condition if targets else None

    def note(self, job: JobView, ended: bool) -> Iterator[JobView]:
        """A watched job has started or ended. Yield the jobs whose condition that decides."""
        for condition in self.watched.pop(job.index) if ended else self.watched[job.index]:
            if job.index in condition.pending and (ended or condition.kind == "after"):
                condition.pending.remove(job.index)
                condition.note(self._system.now, self._system.outcome(job))
                if not condition.pending:
                    yield from condition.dependents
                    condition.dependents = {}


def terms_of(job: JobView, system: SystemView) -> list[Term]:
    """The job's dependency, as Slurm writes it, taken apart."""
    terms = []
    for clause in filter(None, re.split(r"[,?]", job.depends)):
        kind, *targets = clause.strip().split(":")
        if kind == "singleton":
            terms += _namesakes(job, system)
        elif kind not in _KINDS or not targets:
            raise InputError(f"Job {job.id} has the dependency {clause[:60]!r}. Write it like afterok:12.")
        for target in targets:
            if kind == "after" and (delayed := _DELAYED.fullmatch(target)):
                terms.append(Term(kind, delayed[1], int(delayed[2]) * MINUTE))
            elif kind == "aftercorr":
                task = f"{target}_{str(job.id).rpartition('_')[2]}"
                terms.append(Term("afterok", task if job.array and system.find(task) else target))
            else:
                terms.append(Term(kind, target))
    return terms


def _namesakes(job: JobView, system: SystemView) -> list[Term]:
    """The user's earlier jobs of the same name that have not ended, back to one that waits for all before it."""
    live = chain(system.held, system.waiting, (run.job for run in (*system.running, *system.suspended)))
    earlier = [other for other in live if other.name == job.name and other.user == job.user and other.index < job.index]
    terms = []
    for other in sorted(earlier, key=lambda other: -other.index):
        terms.append(Term("afterany", str(other.id)))
        if other.depends == "singleton":
            break
    return terms
