"""Goes through the jobs of several lines in one order, looking only at the front of each."""

from __future__ import annotations

from heapq import heappop, heappush

import cython

from policies.queueing.line import Line
from simulator import JobView, Order


class Turns:
    """Jobs by `order` at time `now`, or by their own keys if that is None. The caller may remove the one just given."""

    def __init__(self, order: Order | None, now: float) -> None:
        self._order = order
        self._now = now
        self._heap: list[tuple[float, int, JobView, Line | None, int]] = []
        self._line: Line | None = None
        self._job: JobView | None = None
        self._position = 0

    def add(self, line: Line, in_order: bool) -> None:
        """Take in a line's jobs. If it is `in_order`, each is ranked only once the one before has had its turn."""
        position: cython.Py_ssize_t
        for position in range(1 if in_order else line.size()):
            self._push(line, position, in_order)

    def next(self) -> JobView | None:
        if self._line is not None and self._position < self._line.size():
            self._position += self._line.at(self._position)[2] is self._job
            if self._position < self._line.size():
                self._push(self._line, self._position, True)
        if not self._heap:
            self._line = None
            return None
        _, _, self._job, self._line, self._position = heappop(self._heap)
        return self._job

    def skip_line(self) -> None:
        """Leave out the jobs behind the one just given, in a line that is in order."""
        self._line = None

    def _push(self, line: Line, position: cython.Py_ssize_t, in_order: cython.bint) -> None:
        key, index, job = line.at(position)
        if self._order is not None:
            key = self._order(job, self._now)
        heappush(self._heap, (key, index, job, line if in_order else None, position))
