"""Keeps jobs from the scheduler: for a hold, until another job has ended, and for the dispatch latency."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from math import inf
from typing import Any

from policies.layers.gate import Gate
from policies.twin.honesty import honesty
from policies.twin.options import Dependency, Fitted, Hold
from policies.units import MINUTE
from simulator import JobState, JobView, Policy, RunView, Schedule, SystemView

_DRAWS = 8191
# Shaken submit times can bring a job in before the one that it depends on.
_WAIT_FOR_ARRIVAL = 15 * MINUTE
_HOLD, _DEPENDENCY, _LATENCY = "unexplained wait", "inferred dependency", "dispatch latency"


class Delays(Gate):
    """A row applies to the job of its id, unless it names another user: ids alone would match in any other log."""

    def __init__(
        self,
        base: Policy,
        holds: Sequence[Hold],
        dependencies: Sequence[Dependency],
        latency: Sequence[float],
        fitted: Fitted,
    ) -> None:
        super().__init__(base)
        self._holds = {row.job_id: row for row in holds}
        self._dependencies = {row.job_id: row for row in dependencies}
        self._targets = {row.after for row in dependencies}
        self._latency = latency
        self._fitted = fitted

    def begin(self, system: SystemView) -> None:
        self._draws: list[float] = system.rng.choice(self._latency, _DRAWS).tolist() if self._latency else []
        self._until: dict[int, float] = {}
        self._due: list[tuple[float, int, JobView]] = []
        self._imposed: dict[int, float] = {}
        self._dependent: list[int] = []
        self._awaiting: dict[int, str] = {}
        self._dependents: dict[str, list[JobView]] = defaultdict(list)
        self._has_ended: dict[str, bool] = {}  # of the targets that have arrived
        self._counts: Counter[str] = Counter()
        super().begin(system)

    def admit(self, job: JobView) -> None:
        if job.attempt > 1:
            self.base.on_submit(job)
            return
        if job.depends:
            self._dependent.append(job.index)
        ready, reason = job.submit, _LATENCY
        if self._holds or self._targets:
            name = str(job.id)
            if name in self._targets:
                self._note_target(job)
            if (hold := self._holds.get(name)) and self._applies(hold, job, "holds"):
                self._imposed[job.index] = hold.hold
                ready, reason = ready + hold.hold, _HOLD
            row = self._dependencies.get(name)
            if row and self._applies(row, job, "dependencies") and not self._has_ended.get(row.after):
                self._await(job, row.after)
                return
        if (ready := self._with_latency(ready)) > self._system.now:
            self.keep(job, reason)
            self._keep_until(job, ready)
        else:
            self.base.on_submit(job)

    def forget(self, job: JobView) -> None:
        del self._until[job.index]
        self._awaiting.pop(job.index, None)

    def on_start(self, run: RunView) -> None:
        if self._targets:
            self._note_target(run.job)
        super().on_start(run)

    def on_withdraw(self, job: JobView) -> None:
        if self._targets:
            self._note_target(job)
            if self._due and self._due[0][0] <= self._system.now:  # a rejection has freed its dependents
                self._system.repeat_pass()
        super().on_withdraw(job)

    def on_end(self, job: JobView) -> None:
        if self._targets:
            self._note_target(job)
        self.base.on_end(job)

    def schedule(self, system: SystemView) -> None:
        while self._due and self._due[0][0] <= system.now:
            time, index, job = heappop(self._due)
            if self._until.get(index) == time:
                if index in self._awaiting:
                    self._counts["without a target"] += 1
                self.let_through(job)
        self.base.schedule(system)

    def explain(self, job: JobView, system: SystemView) -> str | None:
        if job.index not in self._until:
            return self.base.explain(job, system)
        return system.held[job] + (f" on job {self._awaiting[job.index]}" if job.index in self._awaiting else "")

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        section = honesty(schedule, self._imposed, self._dependent, self._fitted)
        section["warnings"] += self._unmatched()
        return {**self.base.summarize(schedule), "twin": section}

    def _unmatched(self) -> list[str]:
        counts, warnings = self._counts, []
        if counts["of other users"] or (len(self._holds) + len(self._dependencies) and not counts):
            warnings.append(
                "This twin's holds and dependencies name jobs by id, and these jobs are not the log's own (resampling "
                f"numbers them afresh): {counts['holds']:,} of {len(self._holds):,} holds and "
                f"{counts['dependencies']:,} of {len(self._dependencies):,} dependencies found a job."
            )
        if counts["without a target"]:
            warnings.append(
                f"This twin dropped {counts['without a target']:,} dependencies, as the job to wait for did not "
                f"arrive within {_WAIT_FOR_ARRIVAL / MINUTE:g} minutes."
            )
        return warnings

    def _applies(self, row: Hold | Dependency, job: JobView, part: str) -> bool:
        applies = row.user in ("", job.user)
        self._counts[part if applies else "of other users"] += 1
        return applies

    def _with_latency(self, ready: float) -> float:
        """Jobs that become ready in the same second share a draw, as they would share a scheduling cycle."""
        return ready + self._draws[int(ready) % _DRAWS] if self._draws else ready

    def _keep_until(self, job: JobView, time: float) -> None:
        self._until[job.index] = time
        if time < inf:
            heappush(self._due, (time, job.index, job))
            if time > self._system.now:
                self._system.wake_at(time)

    def _await(self, job: JobView, target: str) -> None:
        self.keep(job, _DEPENDENCY)
        self._awaiting[job.index] = target
        self._dependents[target].append(job)
        patience = max(_WAIT_FOR_ARRIVAL, self._imposed.get(job.index, 0.0))
        self._keep_until(job, inf if target in self._has_ended else job.submit + patience)

    def _note_target(self, job: JobView) -> None:
        """If others depend on the job, and it has just arrived or ended, settle how long they are kept."""
        name = str(job.id)
        if name not in self._targets:
            return
        ended = self._system.state(job) is JobState.ENDED
        if self._has_ended.get(name) == ended:
            return
        self._has_ended[name] = ended
        for other in self._dependents.pop(name, ()) if ended else self._dependents.get(name, ()):
            if other.index in self._awaiting and ended:
                del self._awaiting[other.index]
                ready = max(self._system.now, other.submit + self._imposed.get(other.index, 0.0))
                self._keep_until(other, self._with_latency(ready))
            elif other.index in self._awaiting:
                self._keep_until(other, inf)
