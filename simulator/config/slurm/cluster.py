"""The cluster that a slurm.conf and the user's own settings make together."""

from typing import Any

from msgspec.structs import replace

from simulator.cluster.machine import Cluster, NodeGroup, Partition
from simulator.cluster.power import Power
from workloads import InputError
from workloads._common.hostlist import MAX_HOSTS, compress_hostlist, expand_hostlist
from workloads.slurm.changes import resized_hosts
from workloads.slurm.machine import Machine

MAX_IDENTICAL_NODES_TO_PLACE = 256
"""Choosing among thousands of like whole nodes makes a run far longer, and moves its waits little."""


def cluster_of(given: Cluster, machine: Machine, file: str) -> tuple[Cluster, list[str]]:
    """Return the cluster, and what was assumed.

    What the user gave wins: `groups` replace the file's nodes, and a size resizes them if they are all alike.
    """
    given = replace(given, shared=machine.shared, licenses=machine.licenses | dict(given.licenses))
    if given.groups or not machine.groups:
        why = "`cluster.groups` is given" if given.groups else "it defines none"
        return given, [f"The nodes and partitions are not taken from {file}, as {why}."]
    groups, assumed = tuple(_group(group, given.power or Power()) for group in machine.groups), []
    if any(group.power and group.power.boot_time is not None for group in groups):
        assumed.append("A node takes all of ResumeTimeout to boot. If it is quicker, --set cluster.power.boot_time.")
    if given.nodes or given.cores_per_node:
        resized = _resized(groups, given, file)
        assumed.append(
            f"The machine is {resized.nodes:,} nodes of {resized.cores} cores, as given; "
            f"{file} has {groups[0].nodes:,} of {groups[0].cores}."
        )
        groups = (resized,)
    partitions = given.partitions or tuple(Partition(**partition) for partition in machine.partitions)
    cluster = replace(given, nodes=None, cores_per_node=None, groups=groups, partitions=partitions)
    if machine.shared and not machine.counts_memory:
        cluster = replace(cluster, memory_is_consumable=False)
    if given.placement is not None:
        return cluster, assumed
    if cluster.shared or len(groups) > 1 or machine.groups[0]["nodes"] <= MAX_IDENTICAL_NODES_TO_PLACE:
        return replace(cluster, placement="least_loaded" if machine.least_loaded else "best_fit"), assumed
    return cluster, [*assumed, "Like whole nodes are counted. For Slurm's choice, --set cluster.placement=best_fit."]


def _group(options: dict[str, Any], given: Power) -> NodeGroup:
    """A group's `power` would hide the cluster's, so it keeps only what the user left out."""
    power = {key: value for key, value in options.get("power", {}).items() if getattr(given, key) is None}
    return replace(NodeGroup(**options), power=Power(**power) if power else None)


def _resized(groups: tuple[NodeGroup, ...], given: Cluster, file: str) -> NodeGroup:
    group, hosts = groups[0], expand_hostlist(groups[0].hosts or "")
    if len(groups) > 1:
        raise InputError(
            f"{file} has {len(groups)} groups of nodes, so --nodes and --cores-per-node are ambiguous. "
            f"Resize one with --set slurm.set.count.{hosts[0]}=N, or all with --set cluster.scale=1.2."
        )
    nodes = given.nodes or group.nodes
    if nodes > MAX_HOSTS:
        raise InputError(f"cluster.nodes: a slurm.conf may have at most {MAX_HOSTS:,} nodes.")
    names = compress_hostlist(resized_hosts(hosts, nodes, set(hosts)))
    return replace(group, nodes=nodes, hosts=names, cores=given.cores_per_node or group.cores)
