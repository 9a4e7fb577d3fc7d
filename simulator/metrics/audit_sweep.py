# cython: wraparound=False, annotation_typing=False
"""The audit's one loop: it replays what was held on ranges of nodes, in order of time."""

from __future__ import annotations

from workloads.table import Column


def first_overload(events: Column, begins: Column, first: Column, stop: Column, amount: Column, left: Column) -> int:
    """The first row that takes more of a node than is `left` there, which is used up meanwhile; -1 if none does.

    An event is a row that starts, or `~row` for one that ends. A row's ranges are `begins[row] : begins[row + 1]`.
    """
    for position in range(len(events)):
        starts = events[position] >= 0
        row = events[position] if starts else ~events[position]
        for piece in range(begins[row], begins[row + 1]):
            change = -amount[piece] if starts else amount[piece]
            for node in range(first[piece], stop[piece]):
                left[node] += change
                if left[node] < -1e-3:
                    return int(row)
    return -1
