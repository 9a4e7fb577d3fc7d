"""Waiting flex jobs, indexed so that a pass costs the same behind a backlog of ten jobs or of ten thousand."""

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterator
from heapq import heapify, heappop, heappush
from math import inf, isnan

from simulator import Cluster, JobView

_Shape = tuple[int, float, int]  # claim, shortest grant, and a number for the rest of what decides where it can run
_Entry = tuple[float, int, JobView]


def shortest_grant(job: JobView) -> float:
    return min(job.min_limit, job.limit)


class FlexQueue:
    """Jobs by priority, then submit order. Those of one shape fit the same gaps, so only the first is ever tried."""

    def __init__(self, cluster: Cluster) -> None:
        self._users_matter = any(reservation.users for reservation in cluster.reservations)
        self._memory_matters = any(group.memory is not None for group in cluster.groups)
        self._needs: dict[Hashable, int] = {}
        self._shape_of: dict[JobView, _Shape] = {}
        self._lines: dict[_Shape, list[_Entry]] = {}
        self._shapes: list[_Shape] = []

    def __contains__(self, job: JobView) -> bool:
        return job in self._shape_of

    @property
    def smallest_claim(self) -> float:
        return self._shapes[0][0] if self._shapes else inf

    def add(self, job: JobView) -> None:
        shape = self._shape_of[job] = self._shape(job)
        if shape not in self._lines:
            self._lines[shape] = []
            insort(self._shapes, shape)
        insort(self._lines[shape], (-job.priority, job.index, job))

    def remove(self, job: JobView) -> None:
        shape = self._shape_of.pop(job)
        line = self._lines[shape]
        del line[bisect_left(line, (-job.priority, job.index))]
        if not line:
            del self._lines[shape], self._shapes[bisect_left(self._shapes, shape)]

    def candidates(self, windows: list[tuple[int, float]], now: float) -> Iterator[JobView]:
        """The jobs that may fit the planner's windows, in order. One that is not removed holds back its like."""
        heads = [self._lines[shape][0] for shape in self._within(windows, now)]
        heapify(heads)
        while heads:
            job = heappop(heads)[2]
            shape = self._shape_of[job]
            yield job
            if job not in self and shape in self._lines:
                heappush(heads, self._lines[shape][0])

    def _within(self, windows: list[tuple[int, float]], now: float) -> Iterator[_Shape]:
        shapes, position = self._shapes, 0
        for slots, until in reversed(windows):
            while position < len(shapes) and shapes[position][0] <= slots:
                claim, shortest, _ = shapes[position]
                if now + shortest <= until:
                    yield shapes[position]
                    position += 1
                else:
                    position = bisect_left(shapes, (claim, inf))

    def _shape(self, job: JobView) -> _Shape:
        user = job.user if self._users_matter else None
        memory = job.memory if self._memory_matters and not isnan(job.memory) else None
        needs = (job.nodes, job.cores, job.gpus, job.features, job.queue, job.exclusive, job.any_nodes, user, memory)
        return job.claim, shortest_grant(job), self._needs.setdefault(needs, len(self._needs))
