"""Waiting jobs, indexed so that a pass looks only at those that might start."""

from bisect import bisect_left, insort

from simulator import JobView, Order

_Entry = tuple[float, int, JobView]


class JobQueue:
    """Jobs in a queue order, and also by size and limit. With `fixed`, a job's key is taken once, when it joins."""

    def __init__(self, order: Order, fixed: bool) -> None:
        self._order = order
        self._fixed = fixed
        self._entries: dict[JobView, _Entry] = {}
        self._ranked: list[_Entry] = []
        self._by_claim: dict[int, list[_Entry]] = {}
        self.claims: list[int] = []
        """The distinct claims of the jobs, rising."""

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, job: JobView, now: float) -> None:
        entry = self._entries[job] = (self._order(job, now) if self._fixed else 0.0, job.index, job)
        if self._fixed:
            insort(self._ranked, entry)
        same_size = self._by_claim.get(job.claim)
        if same_size is None:
            self._by_claim[job.claim] = [(job.limit, job.index, job)]
            insort(self.claims, job.claim)
        else:
            insort(same_size, (job.limit, job.index, job))

    def remove(self, job: JobView) -> None:
        entry = self._entries.pop(job)
        if self._fixed:
            del self._ranked[bisect_left(self._ranked, entry)]
        same_size = self._by_claim[job.claim]
        if len(same_size) == 1:
            del self._by_claim[job.claim]
            self.claims.remove(job.claim)
        else:
            del same_size[bisect_left(same_size, (job.limit, job.index))]

    def ranked(self, now: float) -> list[_Entry]:
        """(key, index, job) in queue order. `remove` may change the list."""
        if self._fixed:
            return self._ranked
        order = self._order
        return sorted([(order(job, now), job.index, job) for job in self._entries])

    def within(self, windows: list[tuple[int, float]], now: float, order: Order | None) -> list[_Entry]:
        """The jobs that fit the planner's windows, in `order` or else the queue's."""
        found: list[JobView] = []
        claims, position = self.claims, 0
        for slots, until in reversed(windows):
            while position < len(claims) and claims[position] <= slots:
                for limit, _, job in self._by_claim[claims[position]]:
                    if now + limit > until:
                        break
                    found.append(job)
                position += 1
        if not found:
            return []
        if order is None and self._fixed:
            return sorted(map(self._entries.__getitem__, found))
        order = order or self._order
        return sorted([(order(job, now), job.index, job) for job in found])
