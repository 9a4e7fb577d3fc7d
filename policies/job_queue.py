"""Waiting jobs, indexed so that a pass looks only at those that might start."""

from bisect import bisect_left, bisect_right, insort

from simulator import JobView, Order

Entry = tuple[float, int, JobView]
"""(key, index, job), which sorts into queue order."""


class JobQueue:
    """Jobs in a queue order, and also by size and limit. With `fixed`, a job's key is taken once, when it joins."""

    def __init__(self, order: Order, fixed: bool) -> None:
        self._order = order
        self._fixed = fixed
        self._entries: dict[JobView, Entry] = {}
        self._ranked: list[Entry] = []
        self._by_claim: dict[int, tuple[list[float], list[Entry]]] = {}  # the limits, rising, and their jobs
        self.claims: list[int] = []
        """The distinct claims of the jobs, rising."""

    def __len__(self) -> int:
        return len(self._entries)

    def entry(self, job: JobView, now: float) -> Entry:
        return (self._order(job, now) if self._fixed else 0.0, job.index, job)

    def add(self, entry: Entry) -> None:
        job = entry[2]
        self._entries[job] = entry
        if self._fixed:
            insort(self._ranked, entry)
        if job.claim in self._by_claim:
            limits, entries = self._by_claim[job.claim]
            position = bisect_right(limits, job.limit)
            limits.insert(position, job.limit)
            entries.insert(position, entry)
        else:
            self._by_claim[job.claim] = ([job.limit], [entry])
            insort(self.claims, job.claim)

    def remove(self, job: JobView) -> None:
        entry = self._entries.pop(job)
        if self._fixed:
            del self._ranked[bisect_left(self._ranked, entry)]
        limits, entries = self._by_claim[job.claim]
        if len(limits) == 1:
            del self._by_claim[job.claim]
            self.claims.remove(job.claim)
        else:
            position = entries.index(entry, bisect_left(limits, job.limit))
            del limits[position], entries[position]

    def ranked(self, now: float) -> list[Entry]:
        """All jobs, in queue order. `add` and `remove` may change the list."""
        if self._fixed:
            return self._ranked
        order = self._order
        return sorted([(order(job, now), job.index, job) for job in self._entries])

    def within(self, windows: list[tuple[int, float]], now: float, order: Order | None) -> list[Entry]:
        """The jobs that fit the planner's windows, unsorted, keyed by `order` or else by the queue's."""
        found: list[Entry] = []
        slots, until = windows.pop()
        for claim in self.claims:
            while claim > slots and windows:
                slots, until = windows.pop()
            if claim > slots:
                break
            limits, entries = self._by_claim[claim]
            if now + limits[0] <= until:
                found += entries[: bisect_right(limits, until, key=now.__add__)]
        if not found or (order is None and self._fixed):
            return found
        order = order or self._order
        return [(order(job, now), index, job) for _, index, job in found]
