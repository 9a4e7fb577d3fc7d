"""How much of a capacity is free, now and at every later time. It knows amounts and times, and no jobs."""

from __future__ import annotations

from bisect import bisect_left, insort
from math import inf


class Profile:
    """A sorted list of (time, amount taken then), beside what is free now.

    At one time the releases, being negative, sort first, so a walk never sees a dip that does not last.
    """

    def __init__(self, capacity: int) -> None:
        self.free = capacity
        self._changes: list[tuple[float, int]] = []
        self._span_starts: list[float] = [-inf]  # amounts only come back after the last, so a walk may stop there

    def __len__(self) -> int:
        return len(self._changes)

    def take(self, amount: int, until: float) -> None:
        """Take an amount now, which is expected back at `until`."""
        self.free -= amount
        insort(self._changes, (until, -amount))

    def give_back(self, amount: int, until: float) -> None:
        """Undo `take`."""
        self.free += amount
        del self._changes[bisect_left(self._changes, (until, -amount))]

    def add_span(self, amount: int, start: float, end: float) -> None:
        """Set an amount aside from `start` to `end`. It counts as free until it is taken."""
        insort(self._changes, (start, amount))
        insort(self._changes, (end, -amount))
        insort(self._span_starts, start)

    def remove_span(self, amount: int, start: float, end: float) -> None:
        """Undo `add_span`."""
        del self._changes[bisect_left(self._changes, (start, amount))]
        del self._changes[bisect_left(self._changes, (end, -amount))]
        del self._span_starts[bisect_left(self._span_starts, start)]

    def first_shortage(self, amount: int, before: float) -> float:
        """When less than `amount` is first left; infinity if not before `before`."""
        spare, last_start = self.free - amount, self._span_starts[-1]
        for time, taken in self._changes:
            if time >= before or time > last_start:
                break
            spare -= taken
            if spare < 0:
                return time
        return inf

    def earliest(self, amount: int, duration: float, after: float, latest: float) -> float:
        """The earliest time from `after` at which `amount` stays free for `duration`, or until `latest`."""
        spare, last_start = self.free - amount, self._span_starts[-1]
        start = until = latest
        if spare >= 0:
            start, until = after, min(after + duration, latest)
        for time, taken in self._changes:
            if time >= until:
                break
            spare -= taken
            if spare < 0:
                start = until = latest
            elif start == latest:
                start = max(time, after)
                if time > last_start:
                    break
                until = min(start + duration, latest)
        return start

    def windows(self) -> list[tuple[int, float]]:
        """Pairs (amount, until), with amounts falling: each stays free from now until then."""
        windows = []
        level = least = self.free
        last_start = self._span_starts[-1]
        for time, taken in self._changes:
            if time > last_start:
                break
            level -= taken
            if level < least:
                windows.append((least, time))
                if level <= 0:
                    return windows
                least = level
        windows.append((least, inf))
        return windows
