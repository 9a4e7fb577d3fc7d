"""Limits on nodes, where jobs share them: a group may fill the nodes that it has, at no further count."""

from collections.abc import Sequence

import numpy as np

from policies.slurm.records import Record, Tally
from simulator import Planner


def crowded(record: Record) -> Tally | None:
    """A limit that the job would pass if all its nodes were new to its group."""
    return next((tally for tally in record.owner.node_limits if tally.held + record.job.nodes > tally.maximum), None)


def nodes_within_limits(record: Record, limit: float, planner: Planner) -> list[int] | None:
    """Nodes that hold the job now and keep its group within its limits. As in Slurm, the group's own come first."""
    tallies = record.owner.node_limits
    own = sorted(set.intersection(*(set(tally.nodes or ()) for tally in tallies)))
    if own and (nodes := _nodes(record, limit, planner, own)):
        return nodes
    anywhere = _nodes(record, limit, planner, None)
    if anywhere is None or _allowed(anywhere, tallies):
        return anywhere
    # The nodes that some limit already counts, and as many new ones as all allow.
    wider = own.copy()
    counted = sorted({node for tally in tallies for node in tally.nodes or ()})
    for node in dict.fromkeys(counted + anywhere):
        if node not in own and _allowed([*wider, node], tallies):
            wider.append(node)
    return _nodes(record, limit, planner, wider) if len(wider) > len(own) else None


def _nodes(record: Record, limit: float, planner: Planner, among: Sequence[int] | None) -> list[int] | None:
    found = planner.nodes_without(record.job, (), limit, False, None if among is None else np.array(among))
    return None if found is None else list(found.tolist())


def _allowed(nodes: Sequence[int], tallies: Sequence[Tally]) -> bool:
    return all(
        tally.held + sum(node not in (tally.nodes or ()) for node in nodes) <= tally.maximum for tally in tallies
    )
