# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""The bookings, and what they leave: the nodes' answers joined with the ceiling, licences and a job's choices."""

from __future__ import annotations

from collections.abc import Collection
from math import inf, nextafter
from typing import Any

from simulator.core.views import JobView, RunView
from simulator.planning.nodes.closures import Closures
from simulator.planning.nodes.finder import Finder
from simulator.planning.nodes.holdings import Holdings
from simulator.planning.nodes.request import Claim, Request
from simulator.planning.profile import Profile
from workloads.table import Column


class Plan:
    """Questions are about the job last given to `consider`."""

    def __init__(
        self, finder: Finder, holdings: Holdings, closures: Closures, profile: Profile, slots: int, estimates: bool
    ) -> None:
        """Jobs are planned to take their estimates if `estimates`, and else their limits."""
        self.now = 0.0
        self.replan_at = inf
        self.starts: dict[JobView, float] = {}
        self.claims: dict[JobView, Claim] = {}
        self.capacity = profile.free
        self.has_ceiling = self.counts_slots = self.capacity < slots
        """With a ceiling, or while slots are withheld, the profile too can refuse a job."""
        self.number = 0
        """It rises whenever room may have grown."""
        self.limit = self.duration = 0.0
        self._finder = finder
        self._holdings = holdings
        self._closures = closures
        self._profile = profile
        self._estimates = estimates
        self._deferred: list[Any] = []  # the arguments of `defer`, call after call
        self._next_deferred = 0
        self._withheld: list[tuple[int, float, float]] = []

    def consider(self, job: JobView, limit: float) -> None:
        estimate = job.estimate
        self.limit = self._closures.limit = limit
        self.duration = min(limit, estimate) if self._estimates else limit

    def consider_until(self, end: float) -> None:
        limit = end - self.now
        while self.now + limit > end:
            limit = nextafter(limit, 0)
        self.limit = self.duration = self._closures.limit = limit

    def preempting(self, request: Request, victims: Collection[RunView], suspend: bool) -> Request:
        """The request as it stands if these attempts are ended or suspended, until the next call."""
        self.number += self._holdings.mark_victims(victims, suspend)
        return request.preempting()

    def fitting_choice(self, request: Request) -> Request | None:
        """The first way in which the job can start now and delay no booking that has been made."""
        for choice in request.choices:
            end = self.now + self.duration
            if not (self.may_start(choice) and self._finder.fits(choice, self.now, end)):
                continue
            if not self.has_licenses(choice, end):
                continue
            if not self.counts_slots or self.is_under_ceiling(self.place_now(choice, None, True)):
                return choice
        return None

    def may_start(self, choice: Request) -> bool:
        """Whether the reservation that it names, if any, lets it start now."""
        return choice.opens <= self.now and (choice.series is None or choice.next_opening(self.now) == self.now)

    def has_licenses(self, choice: Request, end: float) -> bool:
        for profile, count in choice.licenses:  # noqa: SIM110 (a generator would cost more than the check)
            if not self._is_left(profile, count, end, choice.part.preempts):
                return False
        return True

    def is_under_ceiling(self, claim: Claim | None) -> bool:
        return claim is not None and self._is_left(self._profile, claim.charge, claim.end, claim.request.part.preempts)

    def place_now(self, choice: Request, order: Column | None, booked: bool) -> Claim | None:
        """A place on the nodes in `order`, or on any. If `booked`, it delays no booking."""
        end = self.now + self.duration
        if not self._finder.gather_now(choice, self.now, end, booked, order):
            return None
        return self._charged(self._finder.choose(choice, self.now, end, True, order is not None))

    def place_in_any_way(self, request: Request, order: Column | None) -> Claim | None:
        """The first of the job's choices that has a place which delays no booking."""
        for choice in request.choices:
            if self.may_start(choice) and self.has_licenses(choice, self.now + self.duration):
                claim = self.place_now(choice, order, True)
                if self.is_under_ceiling(claim) if self.counts_slots else claim is not None:
                    return claim
        return None

    def due_claim(self, job: JobView) -> Claim | None:
        """A booked job's place, if its time has come and nothing is in the way."""
        claim = self.claims[job]
        if claim.start != self.now or min(claim.slots, self.capacity) > self._profile.free:
            return None
        self._finder.overloaded()
        for node in claim.nodes:
            if not self._finder.is_open(claim.request, node, self.now, self.now, False):
                return None
        return claim if self._holdings.is_free(claim, False) and self.has_licenses(claim.request, -inf) else None

    def earliest(self, request: Request, after: float, before: float, licenses: bool) -> Claim | None:
        """The first start from `after` that moves no booking, and its place; None if there is none before `before`."""
        best: Claim | None = None
        for choice in request.choices:
            claim = self._earliest(choice, after, before, licenses)
            if claim is not None:
                best, before = claim, claim.start
        return best

    def add(self, job: JobView, claim: Claim) -> None:
        self.starts[job], self.claims[job] = claim.start, claim
        self._holdings.book(claim, 1)

    def remove(self, job: JobView) -> Claim | None:
        if job not in self.claims:
            return None
        claim = self.claims.pop(job)
        del self.starts[job]
        self._holdings.book(claim, -1)
        self.number += 1
        return claim

    def withhold(self, slots: int, until: float) -> None:
        self._withheld.append((slots, self.now, until))
        self._profile.add_span(slots, self.now, until)
        self.counts_slots = True

    def clear(self) -> None:
        if self.claims:
            for claim in self.claims.values():
                self._holdings.book(claim, -1)
            self.claims.clear()
            self.starts.clear()
        if self._deferred:
            self._deferred.clear()
        while self._withheld:
            slots, start, end = self._withheld.pop()
            self._profile.remove_span(slots, start, end)
        self._next_deferred, self.replan_at, self.counts_slots = 0, inf, self.has_ceiling
        self.number += 1

    def defer(
        self, job: JobView, request: Request, limit: object, window: object, licenses: object, without: object
    ) -> None:
        for value in (job, request, limit, window, licenses, without):
            self._deferred.append(value)

    def book_deferred(self, by: float) -> bool:
        """Make the deferred bookings that lie within their windows, until one starts `by` then. Return if one did."""
        while self._next_deferred < len(self._deferred):
            at = self._next_deferred
            self._next_deferred += 6
            job = self._deferred[at]
            request = self._deferred[at + 1]
            limit = self._deferred[at + 2]
            window = self._deferred[at + 3]
            if self._deferred[at + 5]:
                request = self.preempting(request, self._deferred[at + 5], False)
            self.consider(job, limit)
            is_exact = self.duration == limit
            if is_exact and request.dropped_in_plan == self.number and limit >= request.dropped_limit:
                continue
            self.remove(job)
            claim = self.earliest(request, self.now, inf, self._deferred[at + 4])
            if claim is None or claim.start - window > self.now:
                request.dropped_in_plan, request.dropped_limit = self.number, limit
                self.replan_at = min(self.replan_at, inf if claim is None else claim.start - window)
                continue
            self.replan_at = min(self.replan_at, claim.start)
            claim.whole_nodes, claim.charge = True, claim.charge if self.counts_slots else 0
            self.add(job, claim)
            if claim.start <= by:
                return True
        return False

    def book_all_deferred(self) -> None:
        self.book_deferred(-inf)

    def _earliest(self, choice: Request, after: float, before: float, licenses: bool) -> Claim | None:
        """Each rule in turn moves the start on, until none does."""
        finder, now, duration = self._finder, self.now, self.duration
        while True:
            start = choice.next_opening(after)
            if (
                now == start < before
                and choice.claim <= self._profile.free
                and finder.fits(choice, now, now + duration)
            ):
                claim = self.place_now(choice, None, True)
                assert claim is not None
            else:
                start = finder.earliest(choice, start, duration, before)
                if start == inf:
                    return None
                claim = self._charged(finder.choose(choice, start, start + duration, False, False))
            after = choice.next_opening(start)
            if self.counts_slots:
                after = self._profile.earliest(claim.charge, duration, after, inf)
            claim.holds_licenses = licenses
            if licenses:
                for profile, count in choice.licenses:
                    after = profile.earliest(count, duration, after, inf)
            if after == start:
                return claim

    def _is_left(self, profile: Profile, amount: int, end: float, preempts: bool) -> bool:
        if preempts:
            amount -= self._holdings.held_by_victims(profile)
        return amount <= profile.free and end <= profile.first_shortage(amount, end)

    def _charged(self, claim: Claim) -> Claim:
        claim.charge = min(claim.slots, self.capacity) if claim.request.part.takes[0] else 0
        claim.limit_end = claim.start + self.limit
        return claim
