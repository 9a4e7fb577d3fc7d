# cython: annotation_typing=False
"""Jobs in the order of their keys."""

from __future__ import annotations

from bisect import bisect_left, insort

from simulator import JobView

Entry = tuple[float, int, JobView]
"""(key, index, job), which sorts into queue order."""


class Line:
    """A sorted list that costs the same at any length to join at the back and to leave at the front."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._gone = 0  # entries at the front that have left

    def size(self) -> int:
        return len(self._entries) - self._gone

    def at(self, position: int) -> Entry:
        return self._entries[self._gone + position]

    def entries(self, count: int | None) -> list[Entry]:
        """A copy of them all, or of the first `count`."""
        return self._entries[self._gone : None if count is None else self._gone + min(count, self.size())]

    def add(self, entry: Entry) -> None:
        if not self.size() or entry > self._entries[-1]:
            self._entries.append(entry)
        else:
            insort(self._entries, entry, self._gone)

    def remove(self, entry: Entry) -> None:
        if self._entries[self._gone] is not entry:
            del self._entries[bisect_left(self._entries, entry, self._gone)]
            return
        self._gone += 1
        if 2 * self._gone >= len(self._entries):
            del self._entries[: self._gone]
            self._gone = 0
