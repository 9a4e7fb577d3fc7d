"""Chooses the cheapest planner that is exact for a run."""

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Series
from simulator.core.planner import Allocator
from simulator.core.policy import Policy
from simulator.core.sleep import nodes_sleep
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
    if (
        policy.uses_nodes
        or _nodes_differ(cluster, series)
        or needs_nodes(jobs, cluster)
        or any(map(knows_cpu_load, models))
    ):
        from simulator.planning.nodes.planner import NodePlanner

        exclusive_users = jobs["exclusive_user"].any() or any(one.exclusive_user for one in cluster.partitions)
        return NodePlanner(
            cluster, capacity, series, tracker.cpu_load if tracker else None, bool(exclusive_users and cluster.shared)
        )
    if policy.places_jobs or nodes_sleep(cluster) or any(model.uses_nodes for model in models):
        from simulator.planning.numbering import NumberingPlanner

        return NumberingPlanner(cluster, capacity)
    return CountPlanner(cluster.slot_count, capacity)


def needs_nodes(jobs: Workload, cluster: Cluster) -> bool:
    """Whether any of the sized jobs asks for something that a planner which only counts slots cannot follow."""
    columns = ["required_nodes", "excluded_nodes", *(["licenses"] if cluster.licenses else [])]
    return any(any(jobs[column]) for column in columns if column in jobs.columns)


def _nodes_differ(cluster: Cluster, series: list[Series]) -> bool:
    """Whether it can matter which nodes a job gets."""
    return (
        len(cluster.groups) > 1
        or cluster.shared
        or cluster.placement != "first_fit"
        or cluster.load_threshold is not None
        or not all(one.first.stops_everything for one in series)
    )
