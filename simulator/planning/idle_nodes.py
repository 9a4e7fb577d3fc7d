# cython: annotation_typing=False, wraparound=False
"""Which of a machine's identical whole nodes are idle, and which each attempt has had."""

from __future__ import annotations

from array import array

import numpy as np

from workloads.table import Column

_TAKEN = -1  # marks a node within a call of `take`


class IdleNodes:
    """`free` has each node's free slots: all of them, or none."""

    def __init__(self, count: int, slots: int) -> None:
        self._slots = slots
        self.free = self._free = np.full(count, slots, np.int64)
        self.edges = array("i")  # first and stop, range after range
        self.range_counts: list[int] = []

    def take(self, nodes: Column) -> Column | None:
        """Take these nodes, and return them sorted. If one is unknown, busy or listed twice, take none."""
        count, low, high, taken = nodes.shape[0], self._free.shape[0], 0, _TAKEN
        for place in range(count):
            node = nodes[place]
            if not 0 <= node < self._free.shape[0] or self._free[node] <= 0:
                self.give_back(nodes[:place])
                return None
            self._free[node] = taken
            low, high = min(low, node), max(high, node)
        rising = result = np.empty(count, np.int64)
        place, edges, node = 0, [], low
        while node <= high:
            if self._free[node] == taken:
                edges.append(node)
                while node <= high and self._free[node] == taken:
                    self._free[node] = 0
                    rising[place] = node
                    place, node = place + 1, node + 1
                edges.append(node)
            node += 1
        self.edges.fromlist(edges)
        self.range_counts.append(len(edges) // 2)
        return result

    def give_back(self, nodes: Column) -> None:
        """Make these nodes idle."""
        for place in range(nodes.shape[0]):
            self._free[nodes[place]] = self._slots

    def take_back(self, nodes: Column) -> None:
        """Undo the last `take`, of these nodes."""
        self.give_back(nodes)
        del self.edges[len(self.edges) - 2 * self.range_counts.pop() :]
