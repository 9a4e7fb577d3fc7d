"""NERSC's flex QOS: jobs that accept any time between a minimum and their limit fill the machine's drains."""

from collections import deque
from collections.abc import Mapping
from math import floor, inf, isnan
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from policies.layers.flex_queue import FlexQueue, shortest_grant
from policies.layers.gate import Gate
from policies.pilots.pilot import Pilot
from policies.queueing.classic import easy
from policies.summaries import mean_or_none, submitted_in_window
from policies.units import HOUR, MINUTE
from simulator import Column, Count, Duration, JobView, Layer, Metric, Policy, Schedule, SystemView
from workloads import InputError

_REASON = "flex"


class Flex(Gate):
    """Jobs with a minimum time fill the gaps before the base policy's planned starts."""

    def __init__(
        self,
        base: Policy | None = None,
        grant: Literal["gap", "minimum"] = "gap",
        max_min_limit: Duration = 2 * HOUR,
        max_grant: Duration = 12 * HOUR,
        max_nodes: Count | None = None,
        promote_after: Duration | None = None,
        charge: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 0.25,
    ) -> None:
        if not 0 < max_min_limit <= max_grant:
            raise InputError("policy: `max_min_limit` must be above 0 and at most `max_grant`. Change one of them.")
        super().__init__(base or easy())
        if _runs_pilots(self.base):
            raise InputError("policy: flex jobs would run outside the pilots. Give `flex` another `base`.")
        self._grants_gap = grant == "gap"
        self._max_min_limit = max_min_limit
        self._max_grant = max_grant
        self._max_nodes = max_nodes or inf
        self._promote_after = promote_after
        self._charge = charge

    def begin(self, system: SystemView) -> None:
        self._queue = FlexQueue(system.cluster)
        self._promotions: deque[tuple[float, JobView]] = deque()
        self._alarm = inf
        # Job indices.
        self._admitted: set[int] = set()
        self._refused: set[int] = set()
        super().begin(system)

    def admit(self, job: JobView) -> None:
        if isnan(job.min_limit):
            self.base.on_submit(job)
        elif job.index in self._refused or not self._accepts(job):
            self._refused.add(job.index)
            self.base.on_submit(job)
        else:
            self._admitted.add(job.index)
            self._queue.add(job)
            self.keep(job, "a flex job, which waits for a gap")
            if self._promote_after is not None:
                self._promotions.append((self._system.now + self._promote_after, job))

    def forget(self, job: JobView) -> None:
        self._queue.remove(job)

    def schedule(self, system: SystemView) -> None:
        self._promote(system)
        self.base.schedule(system)
        if self._queue.smallest_claim <= system.planner.free:
            self._fill_gaps(system)
        self._wake_for_promotion(system)

    def _accepts(self, job: JobView) -> bool:
        """A job that must wait for something besides nodes is left to the base, which may know how."""
        waits_for_more = job.depends or job.reservation or job.part_of or job.eligible > self._system.now
        return shortest_grant(job) <= self._max_min_limit and job.nodes <= self._max_nodes and not waits_for_more

    def _fill_gaps(self, system: SystemView) -> None:
        planner = system.planner
        base_keeps_bookings = bool(planner.bookings)
        self.base.plan(system)
        for job in self._queue.candidates(planner.windows(), system.now):
            grant = self._grant(job, system.now, planner.room(job))
            if grant is not None and planner.fits(job, grant):
                system.start(job, limit=grant, reason=_REASON)
            if self._queue.smallest_claim > planner.free:
                break
        if not base_keeps_bookings:
            planner.clear()

    def _grant(self, job: JobView, now: float, until: float) -> float | None:
        """The time that the job gets in a gap which lasts until then; None if the gap is too short."""
        shortest, longest = shortest_grant(job), min(job.limit, self._max_grant)
        if now + longest <= until:
            return longest
        if now + shortest > until:
            return None
        if not self._grants_gap:
            return shortest
        # `until - now` may be rounded either way, so the sum that the planner will make has the last word.
        minutes = floor((until - now) / MINUTE + 0.5)
        return max(shortest, MINUTE * (minutes if now + MINUTE * minutes <= until else minutes - 1))

    def _promote(self, system: SystemView) -> None:
        while self._promotions and self._promotions[0][0] <= system.now:
            job = self._promotions.popleft()[1]
            if job in self._queue:
                self.let_through(job)

    def _wake_for_promotion(self, system: SystemView) -> None:
        while self._promotions and self._promotions[0][1] not in self._queue:
            self._promotions.popleft()
        if self._promotions and self._promotions[0][0] != self._alarm:
            self._alarm = self._promotions[0][0]
            system.wake_at(self._alarm)

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        is_flex = np.isin(schedule["job"], list(self._admitted))
        figures = _job_figures(schedule, is_flex) | _work_figures(schedule, is_flex, self._charge)
        warnings = []
        if self._refused:
            warnings.append(
                f"{len(self._refused):,} jobs with a minimum time ran as regular jobs: they are beyond "
                "`max_min_limit` or `max_nodes`, or have a dependency, a reservation, other parts or a later "
                "eligible time."
            )
        elif not self._admitted:
            warnings.append("No job has a minimum time, so none is a flex job. Add the transform `flex`.")
        if figures["cut_short"]:
            warnings.append(f"{figures['cut_short']:,} flex jobs were stopped unfinished, with no checkpoint.")
        figures |= {"refused_jobs": len(self._refused), "warnings": warnings}
        return {**super().summarize(schedule), "flex": figures}


def _runs_pilots(policy: Policy) -> bool:
    return isinstance(policy, Pilot) or (isinstance(policy, Layer) and _runs_pilots(policy.base))


def _job_figures(schedule: Schedule, is_flex: Column) -> dict[str, Any]:
    measured = submitted_in_window(schedule)
    first, last = schedule.first_rows[measured], schedule.last_rows[measured]
    flex, submit = is_flex[first], schedule["submit"][first]
    wait = schedule["start"][first] - submit
    attempts = np.isin(schedule["job"], schedule["job"][first[flex]])
    granted = attempts & (schedule["reason"] == _REASON)
    return {
        "jobs": int(flex.sum()),
        "grants": int(granted.sum()),
        "mean_granted_time": mean_or_none(schedule["limit"][granted]),
        "promotions": int(np.sum(attempts & ~granted)),
        "checkpoints": int(np.sum(schedule["state"][attempts] == "checkpointed")),
        "cut_short": int(np.sum(schedule["state"][last[flex]] == "timeout")),
        Metric("mean_regular_wait", "seconds"): mean_or_none(wait[~flex]),
        Metric("mean_flex_wait", "seconds"): mean_or_none(wait[flex]),
        Metric("mean_flex_turnaround_time", "seconds"): mean_or_none((schedule["end"][last] - submit)[flex]),
    }


def _work_figures(schedule: Schedule, is_flex: Column, charge: float) -> dict[str, Any]:
    """Node-hours held within the window. Each attempt's are split as its work is."""
    cluster, work = schedule.cluster, schedule["work"]
    opens, closes = max(schedule.window[0], schedule["submit"].min()), min(schedule.window[1], schedule["end"].max())
    hours = (np.clip(schedule["end"], opens, closes) - np.clip(schedule["start"], opens, closes)) / HOUR
    held = hours * schedule.slots * cluster.node_count / cluster.slot_count
    useful = held * np.divide(schedule["useful"], work, out=np.ones(len(work)), where=work > 0)
    interrupted = np.isin(schedule["state"], ("preempted", "node_fail"))
    offered = cluster.node_count * (closes - opens) / HOUR
    return {
        "useful_node_hours": float(useful[is_flex].sum()),
        "overhead_node_hours": float((held - useful)[is_flex & ~interrupted].sum()),
        "interrupted_node_hours": float(held[is_flex & interrupted].sum()),
        "charged_node_hours": float(np.where(schedule["reason"] == _REASON, charge * held, held)[is_flex].sum()),
        Metric("useful_utilization", "share"): float(useful.sum() / offered) if offered else 0.0,
    }
