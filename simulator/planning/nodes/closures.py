# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""The periods in which a whole node is closed, and to whom."""

from __future__ import annotations

from array import array
from math import inf

from simulator.planning.nodes.containers import NodeLists, doubles
from simulator.planning.nodes.request import Part, Request

# A closure is (start, end, cause, key). That of a running job starts at -inf, and holds even when it is past its end.
_BOOKING = 0  # closed to all
_BLOCK = 1  # closed to all but those who are admitted to `key`
_OWNED = 2  # closed to all users but `key`
_USED = 3  # closed to the exclusive jobs of all users but `key`
_OF_VICTIM = 2  # added to either of those two, it also leaves the node open to requests that preempt
_ROUNDING = 1e-15


class Closures:
    """Each method that adds a closure removes it again when its `sign` is -1."""

    def __init__(self, node_count: int) -> None:
        self.lists = NodeLists(node_count, 4)
        self.limit = 0.0
        """Of the job that is being asked about. It may be planned to take less, but must clear blocks by this."""
        self.bounds = doubles(node_count)
        """For each node, a time before which that job cannot start on it. See `bound_starts`."""
        # Of each node's bookings: the first start, the last end, and the longest gap between two.
        self._booked_from = array("d", [inf]) * node_count
        self._booked_until, self._longest_gap = doubles(node_count), doubles(node_count)

    def book(self, node: int, start: float, end: float, sign: int) -> None:
        self._write(node, start, end, _BOOKING, 0, sign)
        first, last, gap, at = inf, -inf, 0.0, self.lists.first[node]
        while at < self.lists.stop[node]:
            if self.lists.values[at + 2] == _BOOKING:
                begin = self.lists.values[at]
                if first < inf:
                    gap = max(gap, begin - last + abs(begin) * _ROUNDING)
                first, last = min(first, begin), max(last, self.lists.values[at + 1])
            at += 4
        self._booked_from[node], self._booked_until[node], self._longest_gap[node] = first, last, gap

    def bound_starts(self, part: Part, after: float, duration: float) -> None:
        """Set `bounds`, with no branch and no walk, so that few nodes need a closer look."""
        for node in range(part.low, part.high):
            start = max(part.ready[node], after)
            behind = max(start, self._booked_until[node])
            may_fit = (start + duration <= self._booked_from[node]) | (duration <= self._longest_gap[node])
            self.bounds[node] = start if may_fit else behind

    def block(self, node: int, start: float, end: float, access: int, sign: int) -> None:
        self._write(node, start, end, _BLOCK, access, sign)

    def occupy(self, node: int, start: float, end: float, request: Request, is_victim: bool, sign: int) -> None:
        """Note whose job is on the node, for jobs that share nodes only with their user's."""
        cause = _OWNED if request.exclusive_user else _USED
        self._write(node, start, end, cause + is_victim * _OF_VICTIM, request.user, sign)

    def bar_now(self, request: Request, node: int, now: float, end: float, booked: bool) -> bool:
        """Whether the node is closed to the request at some time before `end`; by a booking only if `booked`."""
        at = self.lists.first[node]
        while at < self.lists.stop[node] and self.lists.values[at] < max(end, now + self.limit):
            counts = self.lists.values[at + 2] == _BLOCK or (booked and self.lists.values[at] < end)
            counts = counts and self.lists.values[at + 1] > now
            if (counts or self.lists.values[at] == -inf) and self._bars(request, at):
                return True
            at += 4
        return False

    def bar_user(self, request: Request, node: int) -> bool:
        """Whether a job that runs on the node may not share it with the request's user."""
        at = self.lists.first[node]
        while at < self.lists.stop[node] and self.lists.values[at] == -inf:
            if self._bars(request, at):
                return True
            at += 4
        return False

    def first_gap(self, request: Request, node: int, start: float, duration: float) -> float:
        """The first time from `start` at which the node is open to the request for `duration`."""
        at = self.lists.first[node]
        while at < self.lists.stop[node] and self.lists.values[at] < start + self.limit:
            reaches = self.lists.values[at] < start + duration or self.lists.values[at + 2] == _BLOCK
            if reaches and self.lists.values[at + 1] > start and self._bars(request, at):
                start = self.lists.values[at + 1]
                if duration < self.limit:  # a booking that it did not reach before may now be in its way
                    at = self.lists.first[node] - 4
            at += 4
        return start

    def next_end(self, node: int, time: float) -> float:
        """When a closure of the node next ends."""
        end, at = inf, self.lists.first[node]
        while at < self.lists.stop[node] and self.lists.values[at] < end:
            if self.lists.values[at + 1] > time:
                end = min(end, self.lists.values[at + 1])
            at += 4
        return end

    def reserve_for(self, request: Request, node: int, start: float, end: float) -> bool:
        """Whether the node is set aside for such jobs at some time in the period."""
        at = self.lists.first[node]
        while at < self.lists.stop[node] and self.lists.values[at] < end:
            if (
                self.lists.values[at + 1] > start
                and self.lists.values[at + 2] == _BLOCK
                and not self._bars(request, at)
            ):
                return True
            at += 4
        return False

    def _bars(self, request: Request, at: int) -> bool:
        cause, key = self.lists.values[at + 2], self.lists.values[at + 3]
        if cause == _BOOKING:
            return True
        if cause == _BLOCK:
            return key < 0 or int(key) not in request.admitted_to
        if cause > _USED:
            if request.part.preempts:
                return False
            cause -= _OF_VICTIM
        return key != request.user and (cause == _OWNED or request.exclusive_user)

    def _write(self, node: int, start: float, end: float, cause: int, key: int, sign: int) -> None:
        lists = self.lists
        lists.entry[0], lists.entry[1], lists.entry[2], lists.entry[3] = start, end, cause, key
        if sign > 0:
            lists.insert(node)
        else:
            lists.remove(node)
