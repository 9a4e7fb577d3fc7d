"""Placement over the groups of a Dragonfly network."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, cast

import numpy as np

from policies.queueing.classic import easy
from simulator import Column, Count, JobView, Layer, Policy, SystemView
from workloads import InputError


class Topology(Layer):
    """Places the base policy's jobs in as few network groups as it can, or in as many."""

    places_jobs = True

    def __init__(
        self, base: Policy | None = None, placement: Literal["compact", "spread"] = "compact", group_nodes: Count = 384
    ) -> None:
        super().__init__(base or easy())
        if self.base.uses_nodes:
            raise InputError("policy: the `base` of `topology` chooses its own nodes. Use one or the other.")
        self._compact = placement == "compact"
        self._group_nodes = group_nodes

    def begin(self, system: SystemView) -> None:
        node_count = system.cluster.node_count
        if self._group_nodes >= node_count:
            raise InputError(
                f"policy.group_nodes: all {node_count:,} nodes lie in one group of {self._group_nodes:,}. "
                "Give a smaller size."
            )
        self._edges = np.arange(0, node_count + self._group_nodes, self._group_nodes)
        super().begin(system)

    def place(self, job: JobView, system: SystemView) -> Sequence[int]:
        """All nodes with a free slot, as some of the first choice may be booked, reserved or unfit for the job."""
        free = system.free_on_nodes().astype(bool).nonzero()[0]
        edges = free.searchsorted(self._edges).tolist()
        groups = sorted([free[low:high] for low, high in pairwise(edges) if low < high], key=len, reverse=True)
        if len(groups) < 2:
            return cast(Sequence[int], free)
        order = np.concatenate(_fewest(groups, job.nodes)) if self._compact else _in_turn(groups)
        return cast(Sequence[int], order)


def _fewest(groups: list[Column], needed: int) -> list[Column]:
    """From groups that come emptiest first: those, until one can hold what is left, and then the tightest that can."""
    whole = 0
    while whole < len(groups) and len(groups[whole]) < needed:
        needed -= len(groups[whole])
        whole += 1
    roomy = whole
    while roomy < len(groups) and len(groups[roomy]) >= needed:
        roomy += 1
    return groups[:whole] + sorted(groups[whole:roomy], key=len) + groups[roomy:]


def _in_turn(groups: list[Column]) -> Column:
    """A node from each group, then a second from each, and so on."""
    turns = np.full((len(groups[0]), len(groups)), -1)
    for column, group in enumerate(groups):
        turns[: len(group), column] = group
    order: Column = turns[turns >= 0]
    return order
