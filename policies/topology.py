"""Placement over the groups of a Dragonfly network."""

from collections.abc import Sequence
from typing import Literal, cast

import numpy as np

from policies.classic import easy
from simulator import JobView, Layer, Policy, SystemView
from workloads import InputError
from workloads.settings import Count
from workloads.table import Column


class Topology(Layer):
    """Places the base policy's jobs in as few network groups as it can, or in as many."""

    uses_nodes = True

    def __init__(
        self, base: Policy | None = None, placement: Literal["compact", "spread"] = "compact", group_nodes: Count = 384
    ) -> None:
        super().__init__(base or easy())
        self._compact = placement == "compact"
        self._group_nodes = group_nodes

    def begin(self, system: SystemView) -> None:
        node_count = system.cluster.node_count
        if self._group_nodes >= node_count:
            raise InputError(
                f"policy.group_nodes: all {node_count:,} nodes lie in one group of {self._group_nodes:,}. "
                "Give a smaller size."
            )
        nodes = np.arange(node_count)
        self._firsts = nodes[:: self._group_nodes]
        self._members = np.split(nodes, self._firsts[1:])
        super().begin(system)

    def place(self, job: JobView, system: SystemView) -> Sequence[int]:
        idle = self._idle_nodes(system)
        counts = np.add.reduceat(idle, self._firsts, dtype=np.int64)
        if self._compact:
            order = np.concatenate([self._members[group] for group in _fewest_groups(counts.tolist(), job.nodes)])
        else:
            order = self._in_turn(idle, counts)
        # A busy node comes last, but may have room where nodes are shared.
        first = idle[order]
        return cast(Sequence[int], np.concatenate([order[first], order[~first]]))

    def _idle_nodes(self, system: SystemView) -> Column:
        idle = np.ones(system.cluster.node_count, dtype=bool)
        for run in system.running:
            idle[run.node_ids] = False
        return idle

    def _in_turn(self, idle: Column, counts: Column) -> Column:
        """An idle node from each group, emptiest first, then a second from each, and so on."""
        groups = np.argsort(-counts, kind="stable").tolist()
        nodes = np.concatenate([self._members[group] for group in groups])
        sizes = [len(self._members[group]) for group in groups]
        turn = np.cumsum(idle[nodes]) - np.repeat(np.cumsum(counts[groups]) - counts[groups], sizes)
        # Narrow keys get NumPy's radix sort.
        return nodes[np.argsort(turn.astype(np.min_scalar_type(self._group_nodes)), kind="stable")]


def _fewest_groups(idle: list[int], needed: int) -> list[int]:
    """All groups in order of preference: the emptiest until one can hold what is left, and then the tightest such."""
    remaining = sorted(range(len(idle)), key=lambda group: -idle[group])
    chosen = []
    while remaining and idle[remaining[0]] < needed:
        needed -= idle[remaining[0]]
        chosen.append(remaining.pop(0))
    return chosen + sorted(remaining, key=lambda group: (idle[group] < needed, abs(idle[group] - needed)))
