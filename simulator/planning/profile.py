# cython: wraparound=False
"""How much of a capacity is free, now and at every later time. It knows amounts and times, and no jobs."""

from __future__ import annotations

from math import inf

import cython


class Change:
    """An amount that is taken at a time, or comes back if it is negative."""

    def __init__(self, time: float, amount: cython.longlong) -> None:
        self.time, self.amount = time, amount


class Profile:
    """What is free now, and a list of changes to come, sorted by time and then by the amount taken.

    At one time the releases, being negative, come first, so a walk never sees a dip that does not last.
    """

    def __init__(self, capacity: cython.longlong) -> None:
        self.free = capacity
        self._changes: list[Change] = []
        self._spans = 0
        self._last_start = -inf  # amounts only come back after this time, so a walk may stop there

    def __len__(self) -> int:
        return len(self._changes)

    def take(self, amount: cython.longlong, until: float) -> None:
        """Take an amount now, which is expected back at `until`."""
        self.free -= amount
        self._insert(until, -amount)

    def give_back(self, amount: cython.longlong, until: float) -> None:
        """Undo `take`."""
        self.free += amount
        self._remove(until, -amount)

    def add_span(self, amount: cython.longlong, start: float, end: float) -> None:
        """Set an amount aside from `start` to `end`. It counts as free until it is taken."""
        self._insert(start, amount)
        self._insert(end, -amount)
        self._spans += 1
        self._last_start = max(self._last_start, start)

    def remove_span(self, amount: cython.longlong, start: float, end: float) -> None:
        """Undo `add_span`."""
        self._remove(start, amount)
        self._remove(end, -amount)
        self._spans -= 1
        if not self._spans:
            self._last_start = -inf

    def first_shortage(self, amount: cython.longlong, before: float) -> float:
        """When less than `amount` is first left; infinity if not before `before`."""
        spare: cython.longlong = self.free - amount
        change: Change
        for change in self._changes:
            time = change.time
            if time >= before or time > self._last_start:
                break
            spare -= change.amount
            if spare < 0:
                return time
        return inf

    def earliest(self, amount: cython.longlong, duration: float, after: float, latest: float) -> float:
        """The earliest time from `after` at which `amount` stays free for `duration`, or until `latest`."""
        spare: cython.longlong = self.free - amount
        start: float = after if spare >= 0 else latest
        until: float = min(start + duration, latest)
        change: Change
        for change in self._changes:
            time = change.time
            if time >= until:
                break
            spare -= change.amount
            if spare < 0:
                start = until = latest
            elif start == latest:
                start = max(time, after)
                if time > self._last_start:
                    break
                until = min(start + duration, latest)
        return start

    def windows(self) -> list[tuple[int, float]]:
        """Pairs (amount, until), with amounts falling: each stays free from now until then."""
        windows = []
        level: cython.longlong = self.free
        least: cython.longlong = level
        change: Change
        for change in self._changes:
            time = change.time
            if time > self._last_start:
                break
            level -= change.amount
            if level < least:
                windows.append((least, time))
                if level <= 0:
                    return windows
                least = level
        windows.append((least, inf))
        return windows

    def _insert(self, time: float, amount: cython.longlong) -> None:
        self._changes.insert(self._position(time, amount), Change(time, amount))

    def _remove(self, time: float, amount: cython.longlong) -> None:
        del self._changes[self._position(time, amount)]

    def _position(self, time: float, amount: cython.longlong) -> cython.Py_ssize_t:
        """Of the first change that is not before this one."""
        low: cython.Py_ssize_t = 0
        high: cython.Py_ssize_t = len(self._changes)
        while low < high:
            middle: cython.Py_ssize_t = (low + high) >> 1
            there: Change = self._changes[middle]
            if there.time < time or (there.time == time and there.amount < amount):
                low = middle + 1
            else:
                high = middle
        return low
