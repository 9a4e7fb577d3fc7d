# cython: annotation_typing=False, wraparound=False
"""The order in which a job takes the nodes of a network's groups."""

from __future__ import annotations

import numpy as np

from simulator import Column


def order_of_nodes(free: Column, group_nodes: int, needed: int, count: int, compact: bool) -> Column:
    """Return up to `count` nodes with a `free` slot, so that the first `needed` lie in few groups, or in many."""
    nodes, ranked, in_all = free.shape[0], [], 0
    for first in range(0, nodes, group_nodes):
        size = 0
        for node in range(first, min(nodes, first + group_nodes)):
            size += free[node] > 0
        if size:
            ranked.append((-size, first))
            in_all += size
    ranked.sort()
    ranked = _fewest(ranked, needed) if compact else ranked
    # Each group gives all its nodes when its turn comes, or else one in every round.
    cursor = np.array([one[1] for one in ranked], np.int64)
    left = np.array([-one[0] for one in ranked], np.int64)
    order = result = np.empty(min(count, in_all), np.int64)
    place = 0
    while place < order.shape[0]:
        for group in range(cursor.shape[0]):
            node = cursor[group]
            for _ in range(min(left[group], order.shape[0] - place, nodes if compact else 1)):
                while free[node] <= 0:
                    node += 1
                order[place] = node
                place, node = place + 1, node + 1
                left[group] -= 1
            cursor[group] = node
    return result


def _fewest(groups: list[tuple[int, int]], needed: int) -> list[tuple[int, int]]:
    """From groups that come emptiest first: those, until one can hold what is left, and then the tightest that can."""
    whole = 0
    while whole < len(groups) and -groups[whole][0] < needed:
        needed += groups[whole][0]
        whole += 1
    roomy = whole
    while roomy < len(groups) and -groups[roomy][0] >= needed:
        roomy += 1
    return groups[:whole] + sorted(groups[whole:roomy], key=lambda group: -group[0]) + groups[roomy:]
