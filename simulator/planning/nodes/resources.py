"""The amounts that are counted on each node. Those that no group limits are left out, and so cost nothing."""

from __future__ import annotations

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Series

UNRESERVED = "unreserved slots"


class Resources:
    """`totals` is indexed [node, row], and `names` names the rows.

    The first `slot_rows` count slots: all of them; then, if any reservation holds single cores, those outside such
    reservations and those in each. GPUs have a row for each type only if some node has two types.
    """

    def __init__(self, cluster: Cluster, series: list[Series]) -> None:
        rows = {"slots": cluster.per_node("slots")}
        for block in (one.first for one in series if one.first.cores):
            rows[UNRESERVED] = rows["slots"]
            inside = rows.setdefault(f"slots of {block.name}", np.zeros(cluster.node_count))
            nodes = slice(None) if block.node_ids is None else list(block.node_ids)
            inside[nodes] = np.maximum(inside[nodes], block.cores)
        self.slot_rows = len(rows)
        rows |= {name: values for name in ("memory", "gpus") if np.isfinite(values := cluster.per_node(name)).any()}
        self.first_type_row = len(rows)
        if any(len(group.gpu_types) > 1 for group in cluster.groups):
            rows |= {f"gpu:{name}": values for name, values in cluster.counts_per_node("gpu_types").items()}
        self.type_rows = len(rows) - self.first_type_row
        rows |= {f"gres:{name}": values for name, values in cluster.counts_per_node("gres").items()}
        self.names = list(rows)
        self.totals = np.column_stack([*rows.values()]).astype(float)
        self.free_at_first = self.totals.copy()
        if "memory" in rows and not cluster.memory_is_consumable:
            self.free_at_first[:, self.names.index("memory")] = np.inf
