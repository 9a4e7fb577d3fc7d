# cython: wraparound=False, cdivision=True, infer_types=True, annotation_typing=False
"""Containers on flat arrays, which compiled code reads without touching a Python object."""

from __future__ import annotations

from array import array


def doubles(count: int) -> array[float]:
    """An array of zeros."""
    return array("d", bytes(8 * count))


def ints(count: int) -> array[int]:
    """An array of zeros."""
    return array("i", bytes(4 * count))


class NodeLists:
    """For each node, a list of entries of `width` numbers, sorted by the first.

    A node's entries lie in `values[first[node] : stop[node]]`. Write an entry to `entry` to insert or remove it.
    """

    def __init__(self, node_count: int, width: int) -> None:
        self.width = width
        self.entry = doubles(width)
        self.values = doubles(width)
        self.first = ints(node_count)
        self.stop = ints(node_count)
        self._room = ints(node_count)  # where each node's share of `values` ends
        self._used = 0

    def insert(self, node: int) -> None:
        if self.stop[node] == self._room[node]:
            self._grow(node)
        width, first, at = self.width, self.first[node], self.stop[node]
        while at > first and self.values[at - width] > self.entry[0]:
            at -= width
        for index in range(self.stop[node] - 1, at - 1, -1):
            self.values[index + width] = self.values[index]
        for index in range(width):
            self.values[at + index] = self.entry[index]
        self.stop[node] += width

    def remove(self, node: int) -> None:
        """Remove one entry that equals `entry`. There must be one."""
        width, at, matched = self.width, self.first[node], 0
        while matched < width:
            if self.values[at + matched] == self.entry[matched]:
                matched += 1
            else:
                at, matched = at + width, 0
        self.stop[node] -= width
        for index in range(at, self.stop[node]):
            self.values[index] = self.values[index + width]

    def _grow(self, node: int) -> None:
        """Move the node's entries to twice the space, after all others'."""
        first, length = self.first[node], self.stop[node] - self.first[node]
        size = max(2 * length, self.width)
        if self._used + size > len(self.values):
            values = doubles(2 * (self._used + size))
            memoryview(values)[: self._used] = memoryview(self.values)[: self._used]
            self.values = values
        for index in range(length):
            self.values[self._used + index] = self.values[first + index]
        self.first[node], self.stop[node] = self._used, self._used + length
        self._used += size
        self._room[node] = self._used


class Heap:
    """Whole numbers by key, the least first; of equal keys, the lower number. `keys[0]` is the least key."""

    def __init__(self, capacity: int) -> None:
        self.size = 0
        self.keys = doubles(capacity)
        self._items = ints(capacity)

    def append(self, key: float, item: int) -> None:
        """Add an item out of order. Call `heapify` after the last."""
        self.keys[self.size] = key
        self._items[self.size] = item
        self.size += 1

    def heapify(self) -> None:
        for at in range(self.size // 2 - 1, -1, -1):
            self._sink(at, self.keys[at], self._items[at])

    def push(self, key: float, item: int) -> None:
        at = self.size
        self.size += 1
        while at and self._is_before(key, item, (at - 1) // 2):
            self.keys[at], self._items[at] = self.keys[(at - 1) // 2], self._items[(at - 1) // 2]
            at = (at - 1) // 2
        self.keys[at], self._items[at] = key, item

    def pop(self) -> int:
        item = self._items[0]
        self.size -= 1
        self._sink(0, self.keys[self.size], self._items[self.size])
        return item

    def replace(self, key: float, item: int) -> None:
        """Drop the least, and add this."""
        self._sink(0, key, item)

    def _sink(self, at: int, key: float, item: int) -> None:
        child = 2 * at + 1
        while child < self.size:
            if child + 1 < self.size:
                child += self._is_before(self.keys[child + 1], self._items[child + 1], child)
            if self._is_before(key, item, child):
                break
            self.keys[at], self._items[at] = self.keys[child], self._items[child]
            at, child = child, 2 * child + 1
        self.keys[at], self._items[at] = key, item

    def _is_before(self, key: float, item: int, at: int) -> bool:
        return (key < self.keys[at]) | ((key == self.keys[at]) & (item < self._items[at]))
