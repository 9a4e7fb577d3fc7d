"""Chooses the cheapest planner that is exact for a run."""

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Series
from simulator.core.planner import Allocator
from simulator.core.policy import Policy
from simulator.core.slowdown import ProgressTracker, knows_cpu_load
from simulator.planning.counting import CountPlanner
from workloads import Workload


def simplest_planner(
    cluster: Cluster,
    capacity: int,
    series: list[Series],
    jobs: Workload,
    policy: Policy,
    tracker: ProgressTracker | None,
) -> Allocator:
    models = tracker.models if tracker else ()
    if policy.uses_nodes or _nodes_differ(cluster, series) or any(map(knows_cpu_load, models)):
        from simulator.planning.nodes.planner import NodePlanner

        return NodePlanner(cluster, capacity, tracker.cpu_load if tracker else lambda: None)
    if policy.places_jobs or any(model.uses_nodes for model in models):
        from simulator.planning.numbering import NumberingPlanner

        return NumberingPlanner(cluster, capacity)
    return CountPlanner(cluster.slot_count, capacity)


def _nodes_differ(cluster: Cluster, series: list[Series]) -> bool:
    """Whether it can matter which nodes a job gets."""
    return (
        len(cluster.groups) > 1
        or cluster.shared
        or cluster.placement != "first_fit"
        or cluster.load_threshold is not None
        or any(one.first.node_ids is not None or one.first.users for one in series)
    )
