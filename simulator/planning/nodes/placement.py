"""Chooses among the nodes that can take a job."""

from collections.abc import Sequence

import numpy as np

from simulator.core.errors import RefusalError
from simulator.planning.nodes.shapes import Shape
from simulator.planning.nodes.timeline import Place
from workloads.table import Column


class Placement:
    def __init__(self, rule: str) -> None:
        self._contiguous = rule == "contiguous"
        self._best_fit = rule == "best_fit"
        self._weight_of_free_slots = {"pack": 1, "spread": -1}.get(rule, 0)
        self.keeps_together = self._contiguous or self._best_fit
        """Whether the rule is about neighbours, which a preference for single nodes would pull apart."""

    def possible(self, shape: Shape, offers: Column) -> bool:
        return shape.enough(offers) and (not self._contiguous or bool(shape.stretches(offers).any()))

    def ranked(self, shape: Shape, offers: Column, free_slots: Column, preferred: Sequence[Column]) -> Column:
        """The nodes that offer something, best first: by each mask in `preferred` in turn, the rule, and number."""
        nodes = offers.nonzero()[0]
        if self._best_fit:
            nodes = _by_best_fit(nodes, shape.parts_held(offers[nodes]), shape.parts, free_slots)
        keys = [~mask[nodes] for mask in reversed(preferred)]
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


def _by_best_fit(nodes: Column, parts: Column, wanted: int, free_slots: Column) -> Column:
    """The largest stretches of consecutive nodes until one holds the rest of the job; then the smallest that does.

    If single nodes of that stretch hold the rest, the one with least to spare takes it.
    """
    stretch = np.cumsum(np.diff(nodes, prepend=nodes[0]) > 1)
    sizes = np.bincount(stretch, parts)
    by_size = np.argsort(-sizes, kind="stable")
    total = sizes[by_size].cumsum()
    last = total.searchsorted(wanted)
    rest, others = wanted - total[last] + sizes[by_size[last]], by_size[last:]
    rank = np.full(len(sizes), len(sizes) + 1)
    rank[by_size[:last]] = np.arange(last)
    rank[others[sizes[others[sizes[others] >= rest]].argmin()]] = last + 1
    rank = rank[stretch]
    alone = np.flatnonzero((rank == last + 1) & (parts >= rest))
    if len(alone):
        rank[alone[np.lexsort((free_slots[nodes[alone]], parts[alone]))[0]]] = last
    return nodes[rank.argsort(kind="stable")]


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
