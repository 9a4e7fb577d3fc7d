# cython: annotation_typing=False
"""Waiting jobs, indexed so that a pass looks only at those that might start."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from operator import attrgetter

from policies.queueing.line import Entry, Line
from policies.queueing.turns import Turns
from simulator import JobView, Order, Planner

_CLAIM = attrgetter("claim")


class Kind:
    """The waiting jobs of one request: a line for each planned duration, shortest first."""

    def __init__(self, name: object, claim: int) -> None:
        self.name = name
        self.claim = claim
        self.durations: list[float] = []
        self.lines: list[Line] = []


class JobQueue:
    """Jobs in a queue order, and also by request and duration. With `fixed`, a job's key is taken once, when it joins.

    `classify` gives jobs that may use the same room the same value.
    """

    def __init__(self, order: Order, fixed: bool, classify: Callable[[JobView], object] = _CLAIM) -> None:
        self._order = order
        self._fixed = fixed
        self._classify = classify
        self._places: dict[JobView, tuple[Entry, Kind, Line]] = {}
        self._in_order = Line()  # all jobs, where the order is fixed
        self._kind_named: dict[object, Kind] = {}
        self._kinds: list[Kind] = []
        self.claims: list[int] = []
        """The claim of each kind of job, rising."""

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, job: JobView) -> bool:
        return job in self._places

    def entry(self, job: JobView, now: float) -> Entry:
        return (self._order(job, now) if self._fixed else job.submit, job.index, job)

    def entry_of(self, job: JobView) -> Entry:
        return self._places[job][0]

    def first(self) -> JobView | None:
        """The head of a queue whose order is fixed."""
        return self._in_order.at(0)[2] if self._in_order.size() else None

    def add(self, entry: Entry) -> None:
        job = entry[2]
        name, duration = self._classify(job), job.limit
        if job.estimate < duration:  # a reservation still bars it by its limit
            name, duration = (name, duration), job.estimate
        kind = self._kind_named.get(name)
        if kind is None:
            kind = self._kind_named[name] = Kind(name, job.claim)
            position = bisect_right(self.claims, job.claim)
            self.claims.insert(position, job.claim)
            self._kinds.insert(position, kind)
        position = bisect_left(kind.durations, duration)
        if position == len(kind.durations) or kind.durations[position] != duration:
            kind.durations.insert(position, duration)
            kind.lines.insert(position, Line())
        line = kind.lines[position]
        line.add(entry)
        if self._fixed:
            self._in_order.add(entry)
        self._places[job] = (entry, kind, line)

    def remove(self, job: JobView) -> None:
        entry, kind, line = self._places.pop(job)
        if self._fixed:
            self._in_order.remove(entry)
        line.remove(entry)
        if not line.size():
            position = kind.lines.index(line)
            del kind.durations[position], kind.lines[position]
        if not kind.lines:
            position = self._kinds.index(kind, bisect_left(self.claims, kind.claim))
            del self._kinds[position], self.claims[position], self._kind_named[kind.name]

    def ranked(self, now: float, count: int | None = None) -> list[Entry]:
        """All jobs, or the first `count`, in queue order."""
        if self._fixed:
            return self._in_order.entries(count)
        order = self._order
        return sorted([(order(job, now), job.index, job) for job in self._places])[:count]

    def turns(self, now: float, lines_in_order: bool) -> Turns:
        """All jobs, in queue order. `lines_in_order` says that the order serves alike jobs as they were submitted."""
        turns = Turns(None if self._fixed else self._order, now)
        if not self._fixed:
            for kind in self._kinds:
                for line in kind.lines:
                    turns.add(line, lines_in_order)
        elif self._in_order.size():
            turns.add(self._in_order, True)
        return turns

    def backfill_turns(self, planner: Planner, now: float, order: Order | None, lines_in_order: bool) -> Turns:
        """The jobs that may fit, by `order` or else in queue order."""
        turns = Turns(order or (None if self._fixed else self._order), now)
        for line in self._lines_within(planner.windows(), now, planner if planner.plans_nodes else None):
            turns.add(line, lines_in_order)
        return turns

    def within(self, windows: list[tuple[int, float]], now: float) -> list[Entry]:
        """The jobs that fit the planner's windows, unsorted."""
        return [entry for line in self._lines_within(windows, now, None) for entry in line.entries(None)]

    def _lines_within(self, windows: list[tuple[int, float]], now: float, planner: Planner | None) -> list[Line]:
        """With a `planner`, a line whose first job it refuses is left out, as are the longer ones of its kind."""
        found = []
        fits, bookings = (None, ()) if planner is None else (planner.fits, planner.bookings)
        slots, until = windows.pop()
        for kind in self._kinds:
            while kind.claim > slots and windows:
                slots, until = windows.pop()
            if kind.claim > slots:
                break
            for position in range(len(kind.lines)):
                duration = kind.durations[position]
                if now + duration > until:
                    break
                line = kind.lines[position]
                if fits is not None and (job := line.at(0)[2]) not in bookings and not fits(job):
                    break
                found.append(line)
        return found
