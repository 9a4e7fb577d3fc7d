"""CEIL, after Li, Chunduri, Harms, Fan and Lan: keep the machine below the utilization at which its network clogs."""

from collections import Counter
from collections.abc import Mapping
from hashlib import blake2b
from heapq import heapify, heappop, heappush
from math import inf
from typing import Annotated, Any

import msgspec
import numpy as np

from policies.layers.gate import Gate
from policies.queueing.classic import wfp
from policies.summaries import mean_or_none, submitted_in_window
from policies.units import DAY
from simulator import Duration, JobView, Metric, Policy, RunView, Schedule, Share, SystemView
from workloads import InputError

Ceiling = Annotated[float, msgspec.Meta(gt=0, le=1)]

_STUDY_CEILING = 0.95
_SLOWDOWN_BOUND = 10.0
_CONDITIONS = ("empty_queue", "low_use", "due")


class Ceil(Gate):
    """Postpones the jobs whose users are in no hurry, and keeps utilization under a ceiling.

    With `postpone` and `ceiling` both off, the schedule is the base's: the baseline for the study's user wait.
    """

    def __init__(
        self,
        base: Policy | None = None,
        postponable: Share = 0.5,
        postpone: bool = True,
        ceiling: Ceiling | bool | None = _STUDY_CEILING,
        low: Share = 0.8,
        patience: Duration = DAY,
        margin: Duration = 0.0,
    ) -> None:
        if margin > patience:
            raise InputError("policy: `margin` must not be longer than `patience`, or no job is ever postponed.")
        self.ceiling = _STUDY_CEILING if ceiling is True else ceiling or 1.0
        super().__init__(base or wfp())
        self._postponable = postponable
        self._postpone = postpone
        self._low = low
        self._patience = patience
        self._margin = margin

    def begin(self, system: SystemView) -> None:
        self._slots_held: dict[int, int] = {}  # by index: the planner counts a large job only up to the ceiling
        self._in_use = 0
        self._low_slots = self._low * system.cluster.slot_count
        self._postponed: list[tuple[float, int, float, JobView]] = []  # a heap of (due, index, held since, job)
        self._alarm = inf
        # By job index.
        self._expected_ends: dict[int, float] = {}
        self._patient: set[int] = set()
        self._released: dict[int, tuple[str, float]] = {}
        super().begin(system)

    def admit(self, job: JobView) -> None:
        if job.index in self._expected_ends:  # queued again: it has had its turn in the postpone queue
            self.base.on_submit(job)
            return
        patient = _draw(self._system.seed, job) < self._postponable
        expected_end = job.submit + job.limit + (self._patience if patient else 0.0)
        if job.deadline < expected_end:
            expected_end = job.deadline
        self._expected_ends[job.index] = expected_end
        if patient:
            self._patient.add(job.index)
        if patient and self._postpone:
            self.keep(job, "postponed")
            heappush(self._postponed, (expected_end - job.limit - self._margin, job.index, self._system.now, job))
        else:
            self.base.on_submit(job)

    def on_start(self, run: RunView) -> None:
        super().on_start(run)
        self._in_use += self._slots_held.setdefault(run.job.index, 0 if run.extra else run.cores)

    def on_end(self, job: JobView) -> None:
        self._in_use -= self._slots_held.pop(job.index, 0)
        super().on_end(job)

    def schedule(self, system: SystemView) -> None:
        if self._postponed and self._postponed[0][0] <= system.now:
            self._release("due", system.now)
        self.base.schedule(system)
        # Judged after the pass: the dip between an end and the starts that replace it lasts no time.
        if self._postponed and (condition := self._room_for_more(system)):
            self._release(condition, inf)
            self.base.schedule(system)
        if self._postponed and self._postponed[0][0] != self._alarm:
            self._alarm = self._postponed[0][0]
            system.wake_at(self._alarm)

    def _room_for_more(self, system: SystemView) -> str | None:
        if not system.waiting_count:
            return "empty_queue"
        return "low_use" if self._in_use < self._low_slots else None

    def _release(self, condition: str, due_by: float) -> None:
        """Move the jobs that are due by then to the base's queue, in submit order."""
        jobs = []
        while self._postponed and self._postponed[0][0] <= due_by:
            jobs.append(heappop(self._postponed)[1:])
        if wholes := {job.part_of for _, _, job in jobs if job.part_of}:  # a job's parts stay together
            jobs += [entry[1:] for entry in self._postponed if entry[3].part_of in wholes]
            self._postponed = [entry for entry in self._postponed if entry[3].part_of not in wholes]
            heapify(self._postponed)
        for index, since, job in sorted(jobs):
            if job in self._kept:
                self._released[index] = (condition, self._system.now - since)
                self.let_through(job)

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        """The figures cover the jobs that reached this layer: a flex layer around it keeps its own."""
        index = schedule["job"][schedule.first_rows]
        counted = submitted_in_window(schedule) & np.isin(index, list(self._expected_ends))
        first, last, jobs = schedule.first_rows[counted], schedule.last_rows[counted], index[counted].tolist()
        wait, run = schedule["start"][first] - schedule["submit"][first], schedule["run"][first]
        user_wait = np.maximum(0.0, schedule["end"][last] - [self._expected_ends[job] for job in jobs])
        patient = np.isin(jobs, list(self._patient))
        held = [self._released[job] for job in jobs if job in self._released and self._released[job][1] > 0]
        conditions = Counter(condition for condition, _ in held)
        figures = {
            "postponable_jobs": int(patient.sum()),
            "postponed_jobs": len(held),
            **{f"released_{condition}": conditions[condition] for condition in _CONDITIONS},
            Metric("mean_postponed_time", "seconds"): mean_or_none(np.array([time for _, time in held])),
            Metric("mean_wait", "seconds"): mean_or_none(wait),
            Metric("mean_postponable_wait", "seconds"): mean_or_none(wait[patient]),
            Metric("mean_urgent_wait", "seconds"): mean_or_none(wait[~patient]),
            Metric("mean_user_wait", "seconds"): mean_or_none(user_wait),
            "mean_user_slowdown": mean_or_none(np.maximum(1.0, (user_wait + run) / np.maximum(run, _SLOWDOWN_BOUND))),
        }
        return {**super().summarize(schedule), "ceil": figures}


def _draw(seed: int, job: JobView) -> float:
    """An even draw from [0, 1) that no other job and no order of events can shift. A job's parts share one."""
    digest = blake2b(f"postponable {seed} {job.part_of or job.id}".encode(errors="replace"), digest_size=6).digest()
    return int.from_bytes(digest) / (1 << 48)
