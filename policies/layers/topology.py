"""Placement over the groups of a Dragonfly network."""

from collections.abc import Sequence
from typing import Literal, cast

import numpy as np

from policies.layers.groups import order_of_nodes
from policies.queueing.classic import easy
from simulator import Count, JobView, Layer, Policy, SystemView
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
        super().begin(system)

    def place(self, job: JobView, system: SystemView) -> Sequence[int]:
        """Where nodes are booked or differ, some of the first choice may not serve, so all the free ones follow."""
        free = np.asarray(system.free_on_nodes(), np.int64)
        count = len(free) if system.planner.plans_nodes else job.nodes
        return cast(Sequence[int], order_of_nodes(free, self._group_nodes, job.nodes, count, self._compact))
