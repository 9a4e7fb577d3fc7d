"""Chooses among the nodes that can take a job."""

from collections.abc import Sequence

import numpy as np

from simulator.core.errors import RefusalError
from simulator.core.nodes.shapes import Shape
from workloads.table import Column

Place = tuple[Column, Column]
"""Nodes, in rising order, and what a job takes of each [resource, node]."""


class Placement:
    def __init__(self, rule: str) -> None:
        self._contiguous = rule == "contiguous"
        self._weight_of_free_slots = {"pack": 1, "spread": -1}.get(rule, 0)

    def possible(self, shape: Shape, offers: Column) -> bool:
        return shape.enough(offers) and (not self._contiguous or bool(shape.stretches(offers).any()))

    def ranked(self, offers: Column, free_slots: Column, preferred: Sequence[Column | None]) -> Column:
        """The nodes that offer something, best first: by each mask in `preferred` in turn, the rule, and number."""
        nodes = offers.nonzero()[0]
        keys = [~mask[nodes] for mask in reversed(preferred) if mask is not None]
        if self._weight_of_free_slots:
            keys.insert(0, self._weight_of_free_slots * free_slots[nodes])
        return nodes[np.lexsort(keys)] if keys else nodes

    def choose(self, shape: Shape, offers: Column, order: Column) -> Place:
        """The first place in `order`, which lists the nodes that offer something. There must be one."""
        if self._contiguous:
            stops = shape.stretches(offers)
            first = order[(stops[order] > 0).argmax()]
            order = np.arange(first, stops[first])
        return shape.split(order, offers)


def checked_nodes(nodes: Sequence[int], node_count: int) -> Column:
    """The node numbers that a policy gave, as an array."""
    try:
        given = np.asarray(nodes)
    except ValueError:
        given = np.asarray(None)
    if given.ndim != 1 or not len(given) or given.dtype.kind not in "iu":
        raise RefusalError("`nodes` must be a list of one or more node numbers")
    if given.min() < 0 or given.max() >= node_count:
        unknown = given[(given < 0) | (given >= node_count)][0]
        raise RefusalError(f"there is no node {unknown}: the machine has {node_count}, numbered from 0")
    given = given.astype(np.intp)
    if len(given) > 1 and (counts := np.bincount(given)).max() > 1:
        raise RefusalError(f"`nodes` lists node {counts.argmax()} more than once")
    return given
