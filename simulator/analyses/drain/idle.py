"""Accounts for every idle node-hour of a run by its cause. docs/studies/drain.md gives the rules."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simulator.analyses.explain.replay import Observer, policy_to_replay, replay, stored_window
from simulator.core.engine import Progress
from simulator.core.planner import Obstacle
from simulator.core.policy import Policy
from simulator.core.system import SystemView
from simulator.core.views import JobView
from simulator.metrics.series import slots_in_use
from simulator.runs.result import Result
from workloads._common.units import HOUR

if TYPE_CHECKING:
    import pandas as pd

CAUSES = {
    "empty_queue": "Empty queue",
    "job_drain": "Drain for a job",
    "reservation_drain": "Drain for a reservation",
    "reservation": "Reservation",
    "outage": "Outage",
    "fragmentation": "Fragmentation",
    "ceiling": "Policy ceiling",
    "held": "Held back by the policy",
}
_PASSED_OVER = "a job fits, but was not started"
# A job with one of these obstacles would use idle nodes but for it.
_CAUSE_OF_OBSTACLE = {
    "job_ahead": "job_drain",
    "reservation_ahead": "reservation_drain",
    "ceiling": "ceiling",
    "limit": "held",
    "passed_over": "held",
}


class _Cause(NamedTuple):
    cause: str
    subject: int | str | None = None
    """A job's id, a reservation's or an outage's name, or the policy's reason."""


_Share = tuple[_Cause, int]


@dataclass(frozen=True, eq=False, repr=False)
class IdleAccount:
    """The idle node-hours of a run."""

    summary: dict[str, Any]
    """As the key `idle` of `schedsim drain --json`."""

    @cached_property
    def causes(self) -> pd.DataFrame:
        """The columns cause, subject and node_hours, the largest first."""
        import pandas as pd

        rows = self.summary["by_subject"]
        frame = pd.DataFrame(rows, columns=["cause", "subject", "node_hours"], dtype=object)
        return frame.astype({"node_hours": float})


def idle_causes(
    result: Result,
    *,
    policy: Policy | None = None,
    span: tuple[float, float] | None = None,
    progress: Progress | None = None,
) -> IdleAccount:
    """Replay a run to find why its nodes were idle, within `span` or else its measurement window.

    `policy` is needed only if the run was given a policy object.
    """
    schedule = result.schedule
    start, end = span or stored_window(result).span(schedule)
    ledger = _Ledger(policy_to_replay(result, policy), start, end)
    replay(result, ledger, progress)
    ledger.settle(end)
    capacity, use = schedule.cluster.slot_count, slots_in_use(schedule)
    node_hour = HOUR * capacity / schedule.cluster.node_count
    idle = capacity * (end - start) - float(use.area_until(end) - use.area_until(start))
    largest_first = sorted(ledger.slot_seconds.items(), key=lambda item: -item[1])
    rows: list[dict[str, Any]] = [cause._asdict() | {"node_hours": spent / node_hour} for cause, spent in largest_first]
    totals = dict.fromkeys(CAUSES, 0.0)
    for row in rows:
        totals[row["cause"]] += row["node_hours"]
    return IdleAccount({"idle_node_hours": max(idle, 0.0) / node_hour, "by_cause": totals, "by_subject": rows})


class _Ledger(Observer):
    """Charges the time from each pass to the next to the causes that the pass left behind."""

    def __init__(self, base: Policy, start: float, end: float) -> None:
        super().__init__(base)
        self.slot_seconds: defaultdict[_Cause, float] = defaultdict(float)
        self._settled, self._end = start, end
        self._shares: list[_Share] = []

    def observe(self, system: SystemView) -> None:
        self.settle(min(system.now, self._end))
        self._shares = []
        if self.idle_slots > 0 and system.now < self._end:
            self._shares = self._set_aside(system)
            if (free := self.idle_slots - sum(slots for _, slots in self._shares)) > 0:
                self._shares += _first_come(free, self._claims(system, free))

    def settle(self, time: float) -> None:
        if time > self._settled:
            for cause, slots in self._shares:
                if slots:
                    self.slot_seconds[cause] += slots * (time - self._settled)
            self._settled = time

    def _set_aside(self, system: SystemView) -> list[_Share]:
        """The idle slots of the outages and reservations in force. A node in two counts for the first."""
        blocks = [block for block in system.reservations if block.start <= system.now]
        if not blocks:
            return []
        idle = system.cluster.per_node("slots")
        for run in self.running.values():
            if run.node_ids is not None and not run.extra:
                idle[run.node_ids] -= run.node_cores
        shares = []
        for block in sorted(blocks, key=lambda block: block.kind != "outage"):
            nodes = slice(None) if block.node_ids is None else list(block.node_ids)
            shares.append((_Cause(block.kind, block.name), int(idle[nodes].sum())))
            idle[nodes] = 0
        return shares

    def _claims(self, system: SystemView, free: int) -> Iterator[_Share]:
        """No more is blamed on the jobs in the queue than they could use."""
        if system.waiting_count:
            with self.planned(system) as first:
                demand = _demand(self.waiting(system), free)
                shares = _first_come(demand, self._kept_off(self.waiting(system), first, free))
            yield from shares
        held: Counter[str] = Counter()
        for job, reason in system.held.items():
            held[reason] += job.cores
        yield from ((_Cause("held", reason), slots) for reason, slots in held.items())
        yield _Cause("empty_queue"), free

    def _kept_off(self, waiting: Iterator[JobView], first: JobView | None, free: int) -> Iterator[_Share]:
        """What keeps the waiting jobs off the free slots, beginning with the job that is planned to start next."""
        if first is not None:
            obstacle = self.obstacle(first)
            if obstacle.cause in _CAUSE_OF_OBSTACLE:
                yield _cause_of(obstacle), first.cores
            else:
                yield _Cause("job_drain", first.id), self._still_to_gather(first)
        short: set[tuple[object, ...]] = set()  # one shortage answers for all the jobs that ask for the same
        for job in waiting:
            if job.cores > free or job is first or (request := _request(job)) in short:
                continue
            obstacle = self.obstacle(job)
            if obstacle.cause in _CAUSE_OF_OBSTACLE:
                yield _cause_of(obstacle), job.cores
            elif obstacle.cause == "resource":
                short.add(request)
        yield _Cause("fragmentation"), free

    def _still_to_gather(self, job: JobView) -> int:
        """The slots of a booked job that the ends before its start will not provide: those kept idle for it."""
        system = self._system
        ending = [
            run for run in self.running.values() if run.limit_end <= system.planner.bookings[job] and not run.extra
        ]
        if not system.planner.plans_nodes:
            return max(0, job.claim - sum(run.job.claim for run in ending))
        usable = np.bincount(system.usable_nodes(job), minlength=system.cluster.node_count) > 0
        coming = sum(int(run.node_cores[usable[run.node_ids]].sum()) for run in ending if run.node_cores is not None)
        return max(0, min(job.claim - coming, int(system.free_on_nodes()[usable].sum())))


def _cause_of(obstacle: Obstacle) -> _Cause:
    subject = _PASSED_OVER if obstacle.cause == "passed_over" else obstacle.subject
    return _Cause(_CAUSE_OF_OBSTACLE[obstacle.cause], subject)


def _request(job: JobView) -> tuple[object, ...]:
    return job.nodes, job.cores, max(0.0, job.memory), job.gpus, job.exclusive, job.any_nodes, job.queue, job.features


def _demand(jobs: Iterator[JobView], most: int) -> int:
    slots = 0
    for job in jobs:
        slots += job.cores
        if slots >= most:
            return most
    return slots


def _first_come(slots: int, claims: Iterator[_Share]) -> list[_Share]:
    """Share out `slots`, giving each claim in turn what it asks for while any are left."""
    shares = []
    for cause, asked in claims:
        shares.append((cause, min(asked, slots)))
        slots -= min(asked, slots)
        if not slots:
            break
    return shares
