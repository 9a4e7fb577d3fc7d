"""Waiting jobs, indexed so that a pass looks only at those that might start."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from itertools import chain
from math import inf

from simulator import JobView, Order

Entry = tuple[float, int, JobView]
"""(key, index, job), which sorts into queue order."""


class JobQueue:
    """Jobs in a queue order, and also by size and limit. With `fixed`, a job's key is taken once, when it joins."""

    def __init__(self, order: Order, fixed: bool) -> None:
        self._order = order
        self._fixed = fixed
        self._entries: dict[JobView, Entry] = {}
        self.in_order: list[Entry] = []
        """All jobs, where the order is fixed; otherwise empty."""
        self._by_claim: dict[int, tuple[list[float], list[list[Entry]]]] = {}  # distinct limits, and each one's jobs
        self.claims: list[int] = []
        """The distinct claims of the jobs, rising."""

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, job: JobView) -> bool:
        return job in self._entries

    def entry(self, job: JobView, now: float) -> Entry:
        return (self._order(job, now) if self._fixed else 0.0, job.index, job)

    def add(self, entry: Entry) -> None:
        job = entry[2]
        self._entries[job] = entry
        if self._fixed:
            insort(self.in_order, entry)
        if job.claim not in self._by_claim:
            self._by_claim[job.claim] = ([job.limit], [[entry]])
            insort(self.claims, job.claim)
            return
        limits, groups = self._by_claim[job.claim]
        position = bisect_left(limits, job.limit)
        if position < len(limits) and limits[position] == job.limit:
            insort(groups[position], entry)
        else:
            limits.insert(position, job.limit)
            groups.insert(position, [entry])

    def remove(self, job: JobView) -> None:
        entry = self._entries.pop(job)
        if self._fixed:
            del self.in_order[bisect_left(self.in_order, entry)]
        limits, groups = self._by_claim[job.claim]
        position = bisect_left(limits, job.limit)
        if len(alike := groups[position]) > 1:
            del alike[bisect_left(alike, entry)]
        elif len(limits) > 1:
            del limits[position], groups[position]
        else:
            del self._by_claim[job.claim]
            self.claims.remove(job.claim)

    def ranked(self, now: float) -> list[Entry]:
        """All jobs, in queue order. `add` and `remove` may change the list."""
        if self._fixed:
            return self.in_order
        order = self._order
        return sorted([(order(job, now), job.index, job) for job in self._entries])

    def in_turn(self, now: float) -> Iterator[Entry]:
        """As `ranked`, for a caller that may remove the job that it was just given."""
        ranked, position = self.ranked(now), 0
        while position < len(ranked):
            entry = ranked[position]
            yield entry
            position += position < len(ranked) and ranked[position] is entry

    def within(self, windows: list[tuple[int, float]], now: float, order: Order | None) -> list[Entry]:
        """The jobs that fit the planner's windows, unsorted, keyed by `order` or else by the queue's."""
        groups = self.alike_within(windows, now)
        if order is None and self._fixed:
            return list(chain.from_iterable(groups))
        order = order or self._order
        return [(order(job, now), index, job) for alike in groups for _, index, job in alike]

    def alike_within(self, windows: list[tuple[int, float]], now: float) -> list[list[Entry]]:
        """The same jobs, in groups of one size and limit. In a queue that is kept sorted, so is each group."""
        found: list[list[Entry]] = []
        slots, until = windows.pop()
        for claim in self.claims:
            while claim > slots and windows:
                slots, until = windows.pop()
            if claim > slots:
                break
            limits, groups = self._by_claim[claim]
            if now + limits[0] <= until:
                found += groups if until == inf else groups[: bisect_right(limits, until, key=now.__add__)]
        return found

    def next_alike(self, entry: Entry) -> Entry | None:
        """The job of the same size and limit that comes next, in a queue that is kept sorted."""
        job = entry[2]
        limits, groups = self._by_claim[job.claim]
        alike = groups[bisect_left(limits, job.limit)]
        return None if alike[-1][2] is job else alike[bisect_right(alike, entry)]
