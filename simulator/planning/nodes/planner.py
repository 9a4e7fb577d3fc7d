# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""The planner of a machine on which it matters which nodes a job gets."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Collection, Sequence
from math import inf

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block, Series
from simulator.core.errors import RefusalError
from simulator.core.planner import Obstacle
from simulator.core.views import JobView, RunView
from simulator.planning.nodes.blocks import Blocks
from simulator.planning.nodes.catalogue import Catalogue
from simulator.planning.nodes.closures import Closures
from simulator.planning.nodes.finder import Finder
from simulator.planning.nodes.holdings import Holdings
from simulator.planning.nodes.levels import Levels
from simulator.planning.nodes.placement import checked_nodes
from simulator.planning.nodes.plan import Plan
from simulator.planning.nodes.reasons import Reasons
from simulator.planning.nodes.request import Claim, Request
from simulator.planning.nodes.resources import Resources
from simulator.planning.obstacles import blocks_ahead, plan_obstacle
from simulator.planning.profile import Profile
from workloads.table import Column

# With more attempts and bookings than this, walking the profile of slots costs more than its windows save.
_MAX_CLAIMS_TO_WALK = 200
_MAX_JOBS_REMEMBERED = 500_000


class NodePlanner:
    """An `Allocator` whose starts and bookings hold real nodes. A profile counts their slots, for the ceiling."""

    def __init__(
        self,
        cluster: Cluster,
        capacity: int,
        series: list[Series],
        cpu_load: Callable[[], Column | None] | None,
        exclusive_users: bool,
    ) -> None:
        """`capacity` is the slots under the ceiling. Set `exclusive_users` if any job or partition asks for it."""
        self.plans_nodes = True
        self.gate: Callable[[JobView, float], bool] | None = None
        self._cluster = cluster
        self._nodes_are_shared = bool(cluster.shared)
        resources = Resources(cluster, series)
        closures = self._closures = Closures(cluster.node_count)
        self._names = resources.names
        self._profile = Profile(capacity)
        self._levels = Levels(resources)
        self._catalogue = Catalogue(cluster, series, resources, exclusive_users)
        self._finder = Finder(cluster, self._levels, closures, cpu_load)
        self._holdings = Holdings(self._levels, closures, self._profile, exclusive_users)
        # The levels cannot tell a booking from a reservation of cores, which a job must clear by its whole limit.
        estimates = resources.slot_rows == 1
        self._plan = Plan(self._finder, self._holdings, closures, self._profile, cluster.slot_count, estimates)
        self._blocks = Blocks(self._levels, closures, self._profile, self._catalogue)
        self._reasons = Reasons(cluster, resources, self._finder, self._blocks)
        self._requests: dict[JobView, Request] = {}
        self._nodes_of_queue: dict[str, array[int]] = {}

    @property
    def now(self) -> float:
        return self._plan.now

    @now.setter
    def now(self, time: float) -> None:
        self._plan.now = time

    @property
    def sleeps_at(self) -> Column | None:
        return self._finder.sleeps_at

    @sleeps_at.setter
    def sleeps_at(self, times: Column | None) -> None:
        self._finder.sleeps_at = times

    @property
    def free(self) -> int:
        return self._profile.free

    @property
    def replan_at(self) -> float:
        return self._plan.replan_at

    @property
    def bookings(self) -> dict[JobView, float]:
        self._plan.book_all_deferred()
        return self._plan.starts

    def request_class(self, job: JobView) -> int:
        return self._request(job).number

    def fits(self, job: JobView, limit: float | None = None) -> bool:
        request, plan = self._request(job), self._plan
        if request.claim > self._profile.free:
            return False
        granted = job.limit if limit is None else limit
        if plan.claims and job in plan.claims:
            fits = self._fits_as_booked(job, request, granted)
        else:
            fits = self._fits(job, request, granted)
            while fits and plan.book_deferred(plan.now + granted):
                fits = self._fits(job, request, granted)
        return fits and (self.gate is None or self.gate(job, granted))

    def room(self, job: JobView) -> float:
        request, plan = self._request(job), self._plan
        if request.claim > self._profile.free or (self.gate is not None and not self.gate(job, job.limit)):
            return plan.now
        starts = {*self.bookings.values(), *[block.start for block in self._blocks.known], inf}
        ends = sorted([time for time in starts if time > plan.now])
        low, high = 0, len(ends)
        while low < high:
            middle = (low + high) // 2
            plan.consider_until(ends[middle])
            low, high = (low, middle) if plan.fitting_choice(request) is None else (middle + 1, high)
        return ends[low - 1] if low else plan.now

    def windows(self) -> list[tuple[int, float]]:
        if len(self._holdings.running) + len(self._plan.claims) > _MAX_CLAIMS_TO_WALK:
            return [(self._profile.free, inf)]
        return self._profile.windows()

    def book(self, job: JobView, *, after: float = -inf, whole_nodes: bool = False) -> float:
        plan = self._plan
        plan.book_all_deferred()
        after, old = max(after, plan.now), plan.remove(job)
        # Among other bookings it keeps its nodes unless it can start sooner. Alone, it takes the best nodes afresh.
        before = old.start if old is not None and old.start >= after and plan.claims else inf
        plan.consider(job, job.limit)
        claim = plan.earliest(self._request(job), after, before, True)
        if claim is None:
            if old is None or before == inf:
                return inf
            claim = old
        claim.whole_nodes = whole_nodes
        plan.add(job, claim)
        return claim.start

    def book_later(
        self, job: JobView, limit: float, window: float, licenses: bool = False, without: Collection[RunView] = ()
    ) -> None:
        self._plan.defer(job, self._request(job), limit, window, licenses, without)

    def cancel(self, job: JobView) -> None:
        self._plan.book_all_deferred()
        self._plan.remove(job)

    def clear(self) -> None:
        self._plan.clear()
        self._finder.reopen()

    def close(self, queue: str) -> None:
        if queue not in self._nodes_of_queue:
            members = np.repeat(self._cluster.groups_of_queue(queue), [group.nodes for group in self._cluster.groups])
            self._nodes_of_queue[queue] = array("i", np.flatnonzero(members).tolist())
        self._finder.shut(self._nodes_of_queue[queue])

    def close_nodes(self, node_ids: Sequence[int] | Column) -> None:
        if len(node_ids):
            self._finder.shut(array("i", checked_nodes(node_ids, self._levels.node_count).tolist()))

    def withhold(self, slots: int, until: float) -> None:
        self._plan.withhold(slots, until)

    def short_of_licenses(self, job: JobView) -> bool:
        return not self._plan.has_licenses(self._request(job).choices[0], -inf)

    def nodes_without(
        self,
        job: JobView,
        runs: Collection[RunView],
        limit: float | None = None,
        suspend: bool = False,
        among: Sequence[int] | Column | None = None,
        licenses: bool = False,
    ) -> Column | None:
        request, granted = self._request(job), job.limit if limit is None else limit
        if (not licenses and self.short_of_licenses(job)) or (among is not None and not len(among)):
            return None
        order = None if among is None else checked_nodes(among, self._levels.node_count)
        while True:
            self._plan.consider(job, granted)
            claim = self._plan.place_in_any_way(self._plan.preempting(request, runs, suspend), order)
            if claim is None or (self.gate is not None and not len(runs) and not self.gate(job, granted)):
                return None
            if not self._plan.book_deferred(self._plan.now + granted):
                return self._holdings.node_ids(claim)

    def why_not(self, job: JobView) -> Obstacle | None:
        ahead, found = blocks_ahead(self, self._blocks.known, job, self.now), []
        self._plan.consider(job, job.limit)
        for choice in self._request(job).choices:
            found.append(self._reasons.obstacle(job, choice, self.now, ahead))
        if all(found):
            return found[0]
        if self.short_of_licenses(job):
            return Obstacle("resource", "licences")
        if self.gate is not None and not self.gate(job, job.limit):
            return Obstacle("resource", "power")
        return plan_obstacle(self, job, self.now, self._plan.has_ceiling)

    def free_on_nodes(self, resource: str = "slots") -> Column:
        """The "slots", "memory" or "gpus" that no job holds on each node; infinite where they are not limited."""
        if resource not in ("slots", "memory", "gpus"):
            raise RefusalError(f"nodes have slots, memory and gpus, but no {resource!r}")
        if resource not in self._names:
            return np.full(self._levels.node_count, inf)
        values = np.asarray(self._levels.free)[self._names.index(resource) :: self._levels.rows]
        return values.astype(np.int64 if resource == "slots" else float)

    def usable_nodes(self, job: JobView) -> Column:
        return self._reasons.usable_nodes(self._request(job))

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        plan = self._plan
        if extra and nodes is None:
            raise RefusalError("an extra job needs `nodes`")
        order = None if nodes is None else checked_nodes(nodes, self._levels.node_count)
        if self.gate is not None and not self.gate(job, limit):
            raise RefusalError("it is held back by the power cap")
        plan.book_all_deferred()
        plan.consider(job, limit)
        claim = plan.due_claim(job) if order is None and plan.claims and job in plan.claims else None
        booking = plan.remove(job)
        if claim is None:
            try:
                claim = self._place(job, self._catalogue.request(job, True) if extra else self._request(job), order)
            except RefusalError:
                if booking is not None:
                    plan.add(job, booking)
                raise
        self._requests.pop(job, None)
        self._nodes_are_shared |= extra
        claim.start, claim.end, claim.limit_end = plan.now, plan.now + plan.duration, plan.now + limit
        claim.charge = 0 if extra else min(claim.slots, plan.capacity)
        if claim.request.any_gpu_type:
            self._holdings.choose_gpu_types(claim)
        return self._start(job, claim, row, nice, extra)

    def give_back(self, run: RunView) -> None:
        claim = self._holdings.running.pop(run.row)
        self._release(claim)
        claim.victim_rows = 0

    def expect(self, run: RunView, until: float) -> None:
        claim = self._holdings.running[run.row]
        if until > claim.end:
            self._plan.clear()
        self._release(claim)
        claim.end = until
        self._holdings.hold(claim, 1)

    def suspend(self, run: RunView) -> None:
        claim = self._holdings.running[run.row]
        self._release(claim)
        claim.suspended, claim.start = True, self._plan.now
        self._holdings.hold(claim, 1)

    def can_resume(self, run: RunView) -> bool:
        claim = self._holdings.running[run.row]
        if not claim.suspended:
            return False
        now, needed = self._plan.now, Claim(claim.request)
        needed.nodes, needed.parts = claim.nodes, claim.parts
        needed.start, needed.limit_end = now, np.nextafter(now + max(0.0, run.limit_end - claim.start), inf)
        if claim.charge > self._profile.free or not self._holdings.is_free(needed, True):
            return False
        for node in claim.nodes:
            if self._closures.bar_user(claim.request, node):
                return False
        return not self._blocks.keep_out(needed)

    def resume(self, run: RunView, row: int, limit: float) -> RunView:
        if not self.can_resume(run):
            raise RefusalError("its slots are taken, or its nodes are reserved")
        claim = self._holdings.running.pop(run.row)
        self._release(claim)
        claim.suspended, claim.start, claim.victim_rows = False, self._plan.now, 0
        claim.end = claim.limit_end = claim.start + limit
        return self._start(run.job, claim, row, run.nice, run.extra)

    def announce(self, block: Block) -> None:
        self._plan.book_all_deferred()
        self._blocks.announce(block)
        if self._blocks.upsets(block, self._plan.claims.values()):
            self._plan.clear()

    def in_the_way(self, block: Block, running: Collection[RunView]) -> list[RunView]:
        return self._blocks.in_the_way(block, running, self._holdings.running)

    def begin_block(self, block: Block) -> None:
        self._blocks.begin(block)

    def end_block(self, block: Block) -> None:
        self._blocks.end(block)

    def allocations(self) -> Allocations:
        return self._holdings.allocations(self._names[self._levels.slot_rows :], not self._nodes_are_shared)

    def _request(self, job: JobView) -> Request:
        request = self._requests.get(job)
        if request is None:
            if len(self._requests) > _MAX_JOBS_REMEMBERED:  # copies of jobs are never started, and so would pile up
                self._requests.clear()
            request = self._requests[job] = self._catalogue.request(job)
        return request

    def _fits(self, job: JobView, request: Request, limit: float) -> bool:
        self._plan.consider(job, limit)
        return self._plan.fitting_choice(request) is not None

    def _fits_as_booked(self, job: JobView, request: Request, limit: float) -> bool:
        plan = self._plan
        if plan.starts[job] != plan.now:
            return False
        plan.book_all_deferred()
        plan.consider(job, limit)
        if plan.due_claim(job) is not None:
            return True
        booking = plan.remove(job)
        assert booking is not None
        fits = self._fits(job, request, limit)
        plan.add(job, booking)
        return fits

    def _place(self, job: JobView, request: Request, order: Column | None) -> Claim:
        """A place that delays no booking if that can be, and else any. Raises RefusalError."""
        plan = self._plan
        claim = plan.place_in_any_way(request, order) if len(request.choices) > 1 else None
        if not plan.has_licenses(request.choices[0], -inf):
            raise RefusalError(f"too few of its licences ({job.licenses}) are free")
        for booked in (True, False):
            for choice in request.choices:
                if claim is None and plan.may_start(choice) and not (booked and choice.part.takes[0] == 0):
                    claim = plan.place_now(choice, order, booked)
        if claim is None:
            raise RefusalError(self._reasons.refusal(job, request.choices[0], plan.now, plan.now + plan.limit, order))
        return self._within_ceiling(claim, order) if plan.has_ceiling and claim.charge else claim

    def _within_ceiling(self, claim: Claim, order: Column | None) -> Claim:
        plan = self._plan
        if order is not None and not plan.is_under_ceiling(claim):
            # `fits` judged the job on the nodes of the placement rule, which may be smaller.
            judged = plan.place_now(claim.request, None, True) or plan.place_now(claim.request, None, False)
            claim = judged if judged is not None and np.isin(judged.nodes, order).all() else claim
        if claim.charge > self._profile.free:
            free = max(self._profile.free, 0)
            raise RefusalError(f"it needs {claim.charge} slots and {free} are free under the policy's ceiling")
        return claim

    def _start(self, job: JobView, claim: Claim, row: int, nice: int, extra: bool) -> RunView:
        holdings = self._holdings
        holdings.running[row] = claim
        holdings.hold(claim, 1)
        holdings.record(claim, row)
        ids, cores = holdings.node_ids(claim), holdings.node_cores(claim)
        return RunView(job, row, claim.start, claim.limit_end, len(claim.nodes), claim.slots, nice, extra, ids, cores)

    def _release(self, claim: Claim) -> None:
        self._holdings.hold(claim, -1)
        self._plan.number += 1
