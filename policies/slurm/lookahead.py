"""Whether a job has room now, around the starts that one pass plans for the jobs that it leaves waiting."""

from __future__ import annotations

from math import inf

import cython
from msgspec.structs import replace

from policies.slurm.options import Site
from policies.slurm.preemption import Candidates, Preemptor
from policies.slurm.records import Attempt, Record
from simulator import JobView, Planner

_BOOKINGS_AT_ONCE = 32


class Lookahead:
    """Books lazily: a job that does not fit around the first few bookings will not fit around them all.

    How deep backfill may go depends on the bookings too. So it goes on as if they cost nothing, and they are counted
    only before a start that they might have ruled out.
    """

    def __init__(self, site: Site, planner: Planner, preemptor: Preemptor) -> None:
        parameters = site.parameters
        self._planner, self._preemptor = planner, preemptor
        self._planner_fits, self._book_later = planner.fits, planner.book_later
        self._window, self._resolution = parameters.bf_window, parameters.bf_resolution
        self._max_tested, self._max_slots = parameters.bf_max_job_test, parameters.bf_node_space_size
        self._books_licenses, self._reclaims_licenses = parameters.bf_licenses, site.preemption.reclaim_licenses
        self._at_once = _BOOKINGS_AT_ONCE
        self.number = 0
        """Of the pass."""
        self._room_number = 0  # it moves on whenever room may have grown
        self.now = 0.0
        self.free = self.tested = 0
        self.is_planning = self.has_ended = False
        self.pool: Candidates | None = None
        """The jobs that must go, after `has_room` said yes; None if the room is free."""
        self.pool_limit = 0.0
        self._suspended = preemptor.suspended
        self._unprotected: list[Attempt] = []  # the suspended jobs whose nodes are not yet closed
        self._waiting: list[Record] = []
        self._handed = self._counted = self._more_tests = self._possible_tests = 0
        self._booked: list[tuple[Record, JobView, bool]] = []
        self._boundaries: set[float] = set()

    def begin(self, now: float, is_planning: bool) -> None:
        """Start a pass. One that only plans preempts no one."""
        self.number += 1
        self.now, self.is_planning = now, is_planning
        self.tested, self.has_ended = 0, False
        self._waiting.clear()
        self.take_back_bookings()

    def take_back_bookings(self) -> None:
        """Clear the planner. The jobs that were left waiting are booked again when that matters."""
        self._planner.clear()
        self.note_preemption()
        if self._handed:
            self._handed = self._counted = self._more_tests = self._possible_tests = 0
            self._booked.clear()
            self._boundaries.clear()

    def note_preemption(self) -> None:
        """Room has come free."""
        self._room_number += 1
        self.free = self._planner.free
        if self._unprotected or self._suspended:
            self._unprotected = list(self._suspended.values())

    def note_start(self) -> None:
        """Room has been taken."""
        self.free = self._planner.free

    def valid_until(self) -> float:
        """Before this time the same jobs would be planned alike, unless something starts or ends."""
        return self._planner.replan_at if self._handed else inf

    def leave_waiting(self, record: Record) -> None:
        """Hold whole nodes for one more of the record's tasks, unless its start lies beyond the window."""
        if record.booked_in != self.number:
            record.booked_in, record.booked = self.number, 0
            self._waiting.append(record)
        record.booked += 1

    def has_room(self, record: Record, limit: float) -> bool:
        """Whether the job can run for `limit` from now and delay none before it, if need be once `pool` has gone."""
        request, pools = record.request, record.owner.pools
        if request.refused_in != self._room_number:
            request.refused_in, request.refused, request.pools = self._room_number, inf, None
        if self._unprotected and not self.is_planning:
            self._unprotected = self._preemptor.close_nodes_of_suspended(record, self._unprotected)
        if record.claim <= self.free and limit < request.refused:
            if self.fits(record.job, limit):
                self.pool = None
                return True
            request.refused = limit
        if not pools or self.is_planning or (request.pools is pools and limit >= request.refused_despite_preemption):
            return False
        for pool in pools:
            if self._fits_without(record, limit, pool):
                return True
        if not pools[0].by_priority:
            request.pools, request.refused_despite_preemption = pools, limit
        return False

    def fits(self, job: JobView, limit: float) -> bool:
        """Whether the job has free room around all bookings."""
        while self._planner_fits(job, self._rounded(limit)):
            if self._is_too_deep():
                return False
            if not self.book_more():
                return True
        return False

    def book_more(self) -> bool:
        """Give the planner the next few jobs that were left waiting. Return whether there were any."""
        task: cython.long
        if self._handed == len(self._waiting):
            return False
        stop = len(self._booked) + (1 if self.is_planning else self._at_once)
        while self._handed < len(self._waiting) and len(self._booked) < stop:
            record: Record = self._waiting[self._handed]
            limit = record.limit if self.is_planning else record.least_limit
            # Slurm plans a job's start as if those that it may preempt were gone.
            gone = self._preemptor.candidates(record, record.owner.pools[-1]) if record.owner.pools else ()
            for task in range(min(record.booked, record.count)):
                job = record.tasks[task]
                if record.siblings is not None and not self.is_planning:
                    job = replace(job, queue=record.job.queue)
                # The main pass protects the first job, however far off its start is.
                window = inf if self.is_planning and not self._booked else self._window
                if gone:
                    self._book_later(job, limit, window, self._books_licenses, gone)
                else:
                    self._book_later(job, limit, window, self._books_licenses)
                follows = task > 0 and record.array is not None
                self._booked.append((record, job, follows))
                self._possible_tests += follows
            self._handed += 1
        return True

    def _fits_without(self, record: Record, limit: float, pool: Candidates) -> bool:
        runs = self._preemptor.candidates(record, pool)
        rounded = self._rounded(limit)
        while runs:
            found = self._planner.nodes_without(record.job, runs, rounded, pool.suspends, None, self._reclaims_licenses)
            if found is None or self._is_too_deep():
                break
            if not self.book_more():
                self.pool, self.pool_limit = pool, rounded
                return True
        return False

    def _is_too_deep(self) -> bool:
        """Whether the bookings so far ended the pass before this job: by bf_max_job_test, or with a full table."""
        may_be_full = 2 * len(self._booked) > self._max_slots
        if not self.has_ended and (may_be_full or self.tested + self._possible_tests > self._max_tested):
            self._count_bookings()
            self.has_ended = self.has_ended or self.tested + self._more_tests > self._max_tested
        return self.has_ended

    def _count_bookings(self) -> None:
        """An array's next task is tested only if the one before got a booking, which takes up to two time slots."""
        record: Record
        bookings = self._planner.bookings
        while self._counted < len(self._booked):
            record, job, follows = self._booked[self._counted]
            if follows and self._booked[self._counted - 1][1] in bookings:
                self._more_tests += 1
            self._counted += 1
            start: float = bookings.get(job, inf)
            if start == inf:
                continue
            if len(self._boundaries) + 1 >= self._max_slots:
                self.has_ended = True
            if start > self.now:
                self._boundaries.add(self._rounded_down(start))
            if start + record.least_limit < self.now + self._window:
                self._boundaries.add(self._rounded_down(start + record.least_limit))

    def _rounded(self, limit: float) -> float:
        """Slurm rounds planned starts down to its resolution, which comes to rounding this job's end up."""
        if not self._waiting or self.is_planning:
            return limit
        return max(limit, -self._rounded_down(-self.now - limit) - self.now) if self._resolution else limit

    def _rounded_down(self, time: float) -> float:
        return time // self._resolution * self._resolution if self._resolution else time
