"""Who may preempt whom, Slurm's choice of victims, and the return of suspended jobs."""

from bisect import bisect_left
from collections.abc import Sequence
from heapq import heappop, heappush
from math import inf

from policies.slurm.options import Qos, Site
from policies.slurm.records import Attempt, Owner, Record
from policies.slurm.tres import counted_names
from simulator import RunView, SystemView

_PLAIN_QOS = Qos()


class Candidates:
    """The running jobs that one QOS or tier may preempt in one partition, in the order in which it would."""

    def __init__(self, owner: Owner, suspends: bool, by_priority: bool) -> None:
        self.owner = owner
        self.suspends = suspends
        self.by_priority = by_priority
        """Whether a job's own priority rules some of them out."""
        self.keys: list[tuple[float, ...]] = []
        self.runs: list[RunView] = []
        self.frozen: tuple[RunView, ...] | None = None
        """`runs`, as one object for as long as they stay the same, so that the planner can keep their sums."""


class Preemptor:
    """Keeps the candidates in order as jobs start and end, so that a pass only asks the planner about them."""

    def __init__(self, site: Site, system: SystemView) -> None:
        self._site = site
        self._options = site.preemption
        self._system = system
        self._pools_of_kind: dict[tuple[str, str], list[Candidates]] = {}
        self._pools: list[Candidates] = []
        self._pools_of_victim: dict[Owner, list[Candidates]] = {}
        self._exempt: list[tuple[float, int, Attempt]] = []
        self._attempts: dict[int, Attempt] = {}  # all that may be preempted some time, by row
        self._keys: dict[Attempt, tuple[float, ...]] = {}  # those that may be now
        self.suspended: dict[int, Attempt] = {}
        self.requeued: set[int] = set()
        """The jobs that come back because they were preempted, by index."""

    def apply(self, owner: Owner) -> None:
        """Set how the owner's jobs are preempted, and whom they may preempt."""
        options, partition, qos = self._options, owner.partition.settings, self._qos(owner)
        if options.by is None:
            return
        source = qos if options.by == "qos" else partition
        owner.preempt_mode, owner.grace_time = source.preempt_mode or options.mode, source.grace_time
        times = (one.exempt_time for _, one in self._site.qos_in_order(owner.qos, partition))
        owner.exempt_time = next((time for time in times if time is not None), options.exempt_time)
        kind = (owner.qos if options.by == "qos" else "", owner.partition.name)
        if kind not in self._pools_of_kind:
            self._pools_of_kind[kind] = self._new_pools(owner)
        owner.pools = self._pools_of_kind[kind]
        if not self._may_be_preempted(owner):
            owner.preempt_mode = "off"

    def add(self, attempt: Attempt) -> None:
        """A job that may be preempted has started or resumed."""
        safe_above, run = self._options.min_exempt_priority, attempt.run
        if safe_above is not None and attempt.priority > safe_above:
            return
        self._attempts[run.row] = attempt
        if run.start + attempt.owner.exempt_time > self._system.now:
            heappush(self._exempt, (run.start + attempt.owner.exempt_time, run.row, attempt))
        else:
            self._expose(attempt)

    def remove(self, attempt: Attempt) -> None:
        """It no longer runs."""
        self._attempts.pop(attempt.run.row, None)
        if key := self._keys.pop(attempt, None):
            for pool in self._pools_with(attempt.owner):
                place = bisect_left(pool.keys, key)
                del pool.keys[place], pool.runs[place]
                pool.frozen = None

    def end_exemptions(self, now: float) -> float:
        """Make candidates of the jobs whose exempt time is over. Return when the next one's will be."""
        while self._exempt and self._exempt[0][0] <= now:
            _, row, attempt = heappop(self._exempt)
            if row in self._attempts:
                self._expose(attempt)
        return self._exempt[0][0] if self._exempt else inf

    def candidates(self, record: Record, pool: Candidates) -> tuple[RunView, ...]:
        """Those of the pool that this job may preempt."""
        if pool.by_priority:
            return tuple(run for run in pool.runs if self._outranks(record, self._attempts[run.row]))
        if pool.frozen is None:
            pool.frozen = tuple(pool.runs)
        return pool.frozen

    def preempt_for(self, record: Record, pool: Candidates, limit: float) -> None:
        """Stop or suspend the victims that make room for the job. The planner must have said that the pool does."""
        system = self._system
        for run in self._victims(record, pool, limit):
            attempt = self._attempts[run.row]
            if pool.suspends:
                self.remove(attempt)
                attempt.is_suspended = True
                self.suspended[run.job.index] = attempt
                system.suspend(run.job)
            elif not attempt.is_preempted:
                attempt.is_preempted, owner = True, attempt.owner
                requeue = owner.preempt_mode == "requeue" and self._options.job_requeue and not run.job.no_requeue
                if requeue:
                    self.requeued.add(run.job.index)
                if not owner.grace_time:
                    self.remove(attempt)
                system.preempt(run.job, requeue=requeue, grace=owner.grace_time)
        if not pool.suspends:
            record.no_victims_until = system.now + self._site.kill_wait + self._options.message_timeout

    def close_nodes_of_suspended(self, record: Record, open_to_it: list[Attempt]) -> list[Attempt]:
        """Keep these suspended jobs' nodes from a job that could not have preempted them. Return the others."""
        kept = [attempt for attempt in open_to_it if self._may_preempt(record.owner, attempt.owner)]
        for attempt in open_to_it:
            if attempt not in kept and attempt.run.node_ids is not None:
                self._system.planner.close_nodes(attempt.run.node_ids)
        return kept

    def resume(self) -> bool:
        """Resume the suspended jobs whose cores are free, the highest first. Return whether there were any."""
        system, before = self._system, len(self.suspended)
        own = [run for run in system.suspended if run.job.index in self.suspended]
        for run in sorted(own, key=lambda run: -self._level(self.suspended[run.job.index].owner)):
            if system.planner.can_resume(run):
                system.resume(run.job)
        return len(self.suspended) < before

    def _victims(self, record: Record, pool: Candidates, limit: float) -> list[RunView]:
        """Take candidates away until the job fits. Then search again, with those on the chosen nodes in front."""
        runs = self.candidates(record, pool)
        count, nodes = self._fewest(record, runs, pool, limit)
        for _ in range(min(self._options.reorder_count + 1, len(runs) - 1)):
            if count == 1:
                break
            earlier = runs[: count - 1]
            if not self._options.strict_order:
                earlier = tuple(sorted(earlier, key=lambda run: -_shared_nodes(run, nodes)))
            runs = (runs[count - 1], *earlier)
            count, nodes = self._fewest(record, runs, pool, limit)
        wanted = {name for name, _ in counted_names(record.job.licenses)} if self._options.reclaim_licenses else set()
        return [
            run
            for run in runs[:count]
            if _shared_nodes(run, nodes) or any(name in wanted for name, _ in counted_names(run.job.licenses))
        ]

    def _fewest(
        self, record: Record, runs: tuple[RunView, ...], pool: Candidates, limit: float
    ) -> tuple[int, set[int]]:
        """How many of the first candidates must go, and the nodes that the job then gets. Few usually do."""
        planner, licenses = self._system.planner, self._options.reclaim_licenses
        too_few, enough, nodes = 0, len(runs) + 1, set()
        while enough - too_few > 1:
            count = min(2 * too_few + 1, (too_few + enough) // 2)
            found = planner.nodes_without(record.job, runs[:count], limit, pool.suspends, None, licenses)
            if found is None:
                too_few = count
            else:
                enough, nodes = count, set(found.tolist())
        return enough, nodes

    def _new_pools(self, owner: Owner) -> list[Candidates]:
        """Suspending costs no work, so it is tried first."""
        site, options, qos = self._site, self._options, self._qos(owner)
        modes: Sequence[str | None]
        by_priority = options.by_priority
        if options.by == "qos":
            within = options.within or qos.preempt_within
            by_priority = by_priority or within or qos.preempt_by_priority
            modes = [site.qos.get(name, _PLAIN_QOS).preempt_mode for name in qos.preempt + (owner.qos,) * within]
        else:
            known = site.partitions.values()
            tier = owner.partition.settings.tier
            modes = [one.preempt_mode for one in known if one.tier < tier] + [None] * (tier > 1)
        suspends = {(mode or options.mode) == "suspend" for mode in modes if (mode or options.mode) != "off"}
        pools = [Candidates(owner, one, by_priority) for one in sorted(suspends, reverse=True)]
        self._pools += pools
        self._pools_of_victim.clear()
        for attempt, key in sorted(self._keys.items(), key=lambda item: item[1]):
            for pool in pools:
                if pool in self._pools_with(attempt.owner):
                    pool.keys.append(key)
                    pool.runs.append(attempt.run)
        return pools

    def _expose(self, attempt: Attempt) -> None:
        run = attempt.run
        first = (-run.start,) if self._options.youngest_first else (self._level(attempt.owner), run.nodes)
        key = self._keys[attempt] = (*first, run.job.index)
        for pool in self._pools_with(attempt.owner):
            place = bisect_left(pool.keys, key)
            pool.keys.insert(place, key)
            pool.runs.insert(place, run)
            pool.frozen = None

    def _pools_with(self, victim: Owner) -> list[Candidates]:
        if victim not in self._pools_of_victim:
            self._pools_of_victim[victim] = [
                pool
                for pool in self._pools
                if pool.suspends == (victim.preempt_mode == "suspend")
                and pool.owner.partition.groups & victim.partition.groups
                and self._may_preempt(pool.owner, victim)
            ]
        return self._pools_of_victim[victim]

    def _may_be_preempted(self, owner: Owner) -> bool:
        site = self._site
        if self._options.by == "partition":
            return any(one.tier > owner.partition.settings.tier for one in site.partitions.values())
        listed = any(owner.qos in qos.preempt for qos in site.qos.values())
        return listed or self._options.within or self._qos(owner).preempt_within

    def _may_preempt(self, owner: Owner, victim: Owner) -> bool:
        """Whatever the two jobs' priorities."""
        if self._options.by == "partition":
            return self._level(owner) > self._level(victim)
        if owner.qos == victim.qos:
            return self._options.within or self._qos(owner).preempt_within
        return victim.qos in self._qos(owner).preempt

    def _outranks(self, record: Record, victim: Attempt) -> bool:
        if self._options.by == "partition":
            return record.priority >= victim.priority
        across = self._options.by_priority or self._qos(record.owner).preempt_by_priority
        return record.priority > victim.priority or not (across or record.owner.qos == victim.owner.qos)

    def _level(self, owner: Owner) -> int:
        return self._qos(owner).priority if self._options.by == "qos" else owner.partition.settings.tier

    def _qos(self, owner: Owner) -> Qos:
        return self._site.qos.get(owner.qos, _PLAIN_QOS)


def _shared_nodes(run: RunView, nodes: set[int]) -> int:
    """How many of these nodes the attempt holds."""
    assert run.node_ids is not None
    return len(nodes.intersection(run.node_ids.tolist()))
