"""Slurm's two schedulers: the main pass in strict priority order, and backfill."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

import cython
import numpy as np

from policies.slurm.limits import Limits
from policies.slurm.lookahead import Lookahead
from policies.slurm.node_limits import crowded, nodes_within_limits
from policies.slurm.options import Site
from policies.slurm.partitions import Partitions
from policies.slurm.preemption import Preemptor
from policies.slurm.records import Array, Quota, Record, Scope
from policies.units import MINUTE
from simulator import SystemView


class Passes:
    """Each pass returns the time until which a repeat would do the same, if it started nothing."""

    def __init__(
        self, site: Site, system: SystemView, partitions: Partitions, limits: Limits, preemptor: Preemptor
    ) -> None:
        parameters = site.parameters
        self._system, self._planner, self._preemptor = system, system.planner, preemptor
        self._partitions, self._scopes, self._limits = partitions, partitions.scopes, limits
        self._lookahead = Lookahead(site, system.planner, preemptor)
        self._preempts = site.preemption.by is not None
        self._reclaims_licenses = site.preemption.reclaim_licenses
        self._partition_job_depth = parameters.partition_job_depth
        self._sched_max_job_start = parameters.sched_max_job_start
        self._assoc_limit_stop = parameters.assoc_limit_stop
        self._bf_max_job_test = parameters.bf_max_job_test
        self._bf_max_job_start = parameters.bf_max_job_start
        self._bf_max_job_array_resv = parameters.bf_max_job_array_resv
        self._bf_min_age_reserve = parameters.bf_min_age_reserve
        self._bf_one_resv_per_job = parameters.bf_one_resv_per_job
        self._bf_licenses = parameters.bf_licenses
        self._grants_gap = parameters.grants_gap
        self.starting: Record | None = None
        self.starts = 0
        """In this pass."""
        self.preempted = self._could_start = self._at_node_limit = False
        self._valid_until = self._depth = inf
        self._crowded_out: dict[tuple[object, object], float] = {}

    def main(self, order: list[Record], now: float, depth: float) -> float:
        """Start jobs in order, until one in each partition must wait, or `depth` have been tried."""
        record: Record
        number = self._begin(now, False)
        self._depth = depth
        for record in order:
            if record.scope.stopped_in != number and record.count and not self._run_in_order(record):
                break
        return self._end(self._valid_until)

    def backfill(self, order: list[Record], now: float) -> float:
        """Start each job that delays none before it."""
        record: Record
        self._begin(now, False)
        for record in order:
            if not self._test(record):
                break
        return self._end(min(self._valid_until, self._lookahead.valid_until()))

    def plan(self, order: list[Record], now: float) -> None:
        """Book the first job, and only as many more as decide whether some job could start now."""
        record: Record
        lookahead = self._lookahead
        self._begin(now, True)
        is_testing = is_first = True
        for record in order:
            if record.siblings is not None and record is not record.siblings[0]:
                continue
            if is_testing:
                self._could_start = False
                is_testing = self._test(record)
                if (self._could_start or is_first) and lookahead.book_more():
                    is_first = False
            elif record.count and not self._limits.reached(record):
                lookahead.has_room(record, record.limit)  # asking books what is in its way
        for job in self._system.held:
            if job.min_limit >= 0:  # a layer around this one may fit it into a gap
                lookahead.fits(job, min(job.min_limit, job.limit))
        len(self._planner.bookings)  # reading them makes those that are put off

    def _begin(self, now: float, is_planning: bool) -> cython.long:
        self.starts, self.preempted = 0, False
        self._valid_until = self._preemptor.end_exemptions(now) if self._preempts else inf
        if self._crowded_out:
            self._crowded_out.clear()
        self._lookahead.begin(now, is_planning)
        return self._lookahead.number

    def _end(self, valid_until: float) -> float:
        self._planner.clear()
        return valid_until

    def _run_in_order(self, record: Record) -> bool:
        """The main pass's turn for a record: start its tasks while they fit. Return whether to go on."""
        while record.count and self._is_due(record) and self._within_partition_depth(record.scope, 1):
            is_limited = self._limits.reached(record)
            # Jobs that are alike fail alike, but each of them counts as tried.
            others = record.count - 1 if record.array is None else 0
            if is_limited and not self._assoc_limit_stop:
                self._within_partition_depth(record.scope, others)
                return True
            if self._depth < 1 or self.starts >= self._sched_max_job_start:
                self._valid_until = -inf
                return False
            self._depth -= 1
            if is_limited or not self._try(record, record.limit, "main"):
                if self._lacks_licenses(record):
                    if self._bf_licenses:
                        return False
                elif is_limited or not self._at_node_limit or self._assoc_limit_stop:
                    self._block(record)
                _skip_array(record)
                if record.scope.stopped_in != self._lookahead.number:
                    self._depth -= others
                    self._within_partition_depth(record.scope, others)
                break
        return self._any_scope_is_open()

    def _test(self, record: Record) -> bool:
        """Backfill's turn for a record: start its tasks while they fit, and book the next. Return whether to go on."""
        lookahead, array = self._lookahead, record.array
        failed: cython.long = 0
        limit = record.limit if lookahead.is_planning else record.least_limit
        while failed < record.count and self._is_due(record):
            is_limited = self._limits.reached(record)
            if (is_limited and not self._assoc_limit_stop) or not self._take_quotas(record):
                break
            if not self._bf_licenses and not self._reclaims_licenses and self._lacks_licenses(record):
                break
            # The lookahead counts an array's later tasks, as only it can tell whether they are reached.
            lookahead.tested += array is None or not failed
            if failed or is_limited or not self._try(record, limit, "backfill"):
                failed += 1
                if self._gets_booking(record):
                    self._book(record)
                else:
                    _skip_array(record)
            if (
                lookahead.has_ended
                or lookahead.tested >= self._bf_max_job_test
                or self.starts >= self._bf_max_job_start
            ):
                return False
        return True

    def _book(self, record: Record) -> None:
        array = record.array
        self._lookahead.leave_waiting(record)
        if array is not None:
            array.booked += 1
            array.skipped = array.booked >= min(self._bf_max_job_array_resv, array.throttle - array.running)

    def _is_due(self, record: Record) -> bool:
        """Whether the pass may look at the job: it is eligible, and its array neither throttled nor refused."""
        array: Array | None = record.array
        if record.eligible > self._lookahead.now:
            self._valid_until = min(self._valid_until, record.eligible)
            return False
        if array is None:
            return True
        if array.tested_in != self._lookahead.number or array.tested_scope is not record.scope:
            array.tested_in, array.tested_scope = self._lookahead.number, record.scope
            array.booked, array.skipped = 0, False
        return not array.skipped and array.running < array.throttle

    def _try(self, record: Record, limit: float, reason: str) -> bool:
        """Start the record's first task, or preempt for it. Return whether it has started."""
        lookahead, owner = self._lookahead, record.owner
        # Such a job may start in any gap, as it can be preempted when the gap ends.
        is_brief = owner.no_reserve and self._preempts and reason != "main" and not lookahead.is_planning
        tested_limit = min(limit, MINUTE) if is_brief else limit
        self._at_node_limit = len(owner.node_limits) > 0 and crowded(record) is not None
        if self._at_node_limit and tested_limit >= self._crowded_out.get((owner, record.request), inf):
            return False
        self._could_start = lookahead.has_room(record, tested_limit)
        if not self._could_start or lookahead.is_planning:
            return False
        if lookahead.pool is not None and (self._at_node_limit or not self._preempt(record)):
            return False
        nodes: Sequence[int] | None = None
        if owner.node_limits:
            nodes = nodes_within_limits(record, tested_limit, self._planner)
            if nodes is None:
                self._crowded_out[owner, record.request] = tested_limit
                return False
        if is_brief:
            nodes = self._nodes_despite_bookings(record, limit, tested_limit, nodes)
            if nodes is None:
                return False
        self._start(record, limit if limit == record.limit or nodes else self._grant(record), nodes, reason)
        return True

    def _nodes_despite_bookings(
        self, record: Record, limit: float, tested_limit: float, nodes: Sequence[int] | None
    ) -> Sequence[int] | None:
        """The nodes of a brief gap, if no reservation keeps the job from them for its real limit."""
        found = np.array(nodes) if nodes else self._planner.nodes_without(record.job, (), tested_limit)
        self._lookahead.take_back_bookings()
        found = self._planner.nodes_without(record.job, (), limit, False, found)
        return None if found is None else list(found.tolist())

    def _preempt(self, record: Record) -> bool:
        """Return whether the job can start at once. It waits for victims that are stopped, as in Slurm."""
        lookahead, pool = self._lookahead, self._lookahead.pool
        assert pool is not None
        if record.no_victims_until <= lookahead.now:
            self._preemptor.preempt_for(record, pool, lookahead.pool_limit)
            self.preempted = True
            lookahead.note_preemption()
            if pool.suspends:
                return lookahead.fits(record.job, lookahead.pool_limit)
        self._valid_until = min(self._valid_until, record.no_victims_until)
        return False

    def _start(self, record: Record, limit: float, nodes: Sequence[int] | None, reason: str) -> None:
        job = record.tasks[0]
        self.starting, record.no_victims_until = record, -inf
        queue = record.job.queue if record.job.queue != job.queue else None
        self._system.start(job, nodes=nodes, limit=limit, reason=reason, queue=queue)
        self.starting = None
        self.starts += 1
        self._lookahead.note_start()

    def _grant(self, record: Record) -> float:
        """The time that a job with a minimum gets: up to its nodes' next planned use, in whole minutes."""
        planner, job = self._planner, record.job
        if not self._grants_gap:
            return record.least_limit
        if planner.fits(job):
            return record.limit
        gap: float = MINUTE * ((planner.room(job) - self._lookahead.now) // MINUTE)
        return gap if record.least_limit < gap < record.limit and planner.fits(job, gap) else record.least_limit

    def _block(self, record: Record) -> None:
        """A job must wait in the main pass: keep the jobs behind it from its partition's nodes."""
        other: Scope
        job, scope, number = record.job, record.scope, self._lookahead.number
        if job.required_nodes and self._planner.plans_nodes:
            nodes = self._system.cluster.nodes_named(job.required_nodes)
            if len(nodes) >= job.nodes and nodes[0] >= 0:
                self._planner.close_nodes(np.array(nodes))
                return
        if not self._may_reserve(record) or self._waits_for_reservation(record):
            return
        scope.stopped_in = number
        for other in scope.within:
            other.stopped_in = number
        for other in scope.overlapping:
            if other.records and other.stopped_in != number:
                self._planner.close(scope.name)
                break

    def _waits_for_reservation(self, record: Record) -> bool:
        """Such a job waits for no other jobs, and holds up no one."""
        if not self._partitions.blocks or record.scope is not record.owner.partition:
            return False
        reserved_from: float = self._partitions.reserved_from(record.job, self._lookahead.now)
        if reserved_from > self._lookahead.now:
            self._valid_until = min(self._valid_until, reserved_from)
        return reserved_from == self._lookahead.now

    def _may_reserve(self, record: Record) -> bool:
        """Whether the job has waited long enough, and has the priority, to have nodes kept for it."""
        is_young = self._lookahead.now - record.eligible < self._bf_min_age_reserve
        return not is_young and (record.priority >= record.owner.min_prio_reserve or not record.owner.min_prio_reserve)

    def _gets_booking(self, record: Record) -> bool:
        sibling: Record
        if record.owner.no_reserve or not self._may_reserve(record):
            return False
        if not self._assoc_limit_stop and len(record.owner.node_limits) > 0 and self._at_node_limit:
            return False
        if self._bf_one_resv_per_job and record.siblings is not None:
            for sibling in record.siblings:
                if sibling is not record and sibling.booked_in == self._lookahead.number:
                    return False
        return self._bf_licenses or not self._lacks_licenses(record)

    def _lacks_licenses(self, record: Record) -> bool:
        return record.has_licenses and self._planner.short_of_licenses(record.job)

    def _take_quotas(self, record: Record) -> bool:
        """A job over one quota uses up none of the others."""
        quota: Quota
        for quota in record.owner.quotas:
            if quota.used_in != self._lookahead.number:
                quota.used_in, quota.used = self._lookahead.number, 0
            if quota.used >= quota.maximum:
                return False
        for quota in record.owner.quotas:
            quota.used += 1
        return True

    def _within_partition_depth(self, scope: Scope, jobs: cython.long) -> bool:
        """Count these jobs as tried in their partition."""
        if scope.tried_in != self._lookahead.number:
            scope.tried_in, scope.tried = self._lookahead.number, 0
        scope.tried += jobs
        return scope.tried <= self._partition_job_depth

    def _any_scope_is_open(self) -> bool:
        scope: Scope
        for scope in self._scopes:  # noqa: SIM110 (a generator is not compiled inline)
            if scope.records and scope.stopped_in != self._lookahead.number:
                return True
        return False


def _skip_array(record: Record) -> None:
    """Once a task fails, the pass leaves out the rest of its array."""
    if record.array is not None:
        record.array.skipped = True
