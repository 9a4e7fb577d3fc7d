"""The machine that a slurm.conf describes, in the terms of a config's `cluster`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from workloads.errors import InputError
from workloads.slurm.conf import Node, Partition, SlurmConf


class Machine(NamedTuple):
    """Node groups and partitions as a config writes them. `hosts` are by node number."""

    groups: list[dict[str, Any]]
    partitions: list[dict[str, Any]]
    hosts: list[str]
    shared: bool
    counts_memory: bool
    """Whether jobs that share a node also share out its memory."""
    notes: list[str]


def machine_of(conf: SlurmConf, shared: bool | None = None) -> Machine:
    """Nodes that are alike and in the same partitions make a group. Groups of lower Weight come first.

    `shared` overrides whether the file has jobs share nodes.
    """
    notes = []
    if shared is None:
        select = conf.settings.text("selecttype").lower()
        all_exclusive = bool(conf.partitions) and all(map(is_exclusive, conf.partitions))
        shared = not all_exclusive and "linear" not in select
        if shared and not select:
            notes.append("slurm.conf has no SelectType, so jobs share nodes, as they do from Slurm 23.11 on.")
    parameters = conf.settings.text("selecttypeparameters").lower()
    counts_memory = shared and ("memory" in parameters or not parameters)
    members = _members(conf)
    hosts = [host for group in members.values() for host in group]
    if conf.nodes and not hosts:
        raise InputError(f"{conf.path} has no node that is in service and in a partition. Check its State= and Nodes=.")
    if left_out := len(conf.nodes) - len(hosts):
        notes.append(f"{left_out:,} nodes of {conf.path.name} are left out: they are down, or in no partition.")
    groups = [_group(node, group, counts_memory or not shared) for (node, _), group in members.items()]
    return Machine(groups, list(_partitions(conf, members)), hosts, shared, counts_memory, notes)


def is_exclusive(partition: Partition) -> bool:
    """Whether a partition gives its jobs whole nodes."""
    text = partition.settings.text
    return text("oversubscribe", "shared").lower() == "exclusive" or text("exclusive").lower() == "node"


def _members(conf: SlurmConf) -> dict[tuple[Node, tuple[str, ...]], list[str]]:
    members = defaultdict(list)
    for host, node in conf.nodes.items():
        partitions = tuple(partition.name for partition in conf.partitions if host in partition.hosts)
        if node.in_service and (partitions or not conf.partitions):
            members[node, partitions].append(host)
    return dict(sorted(members.items(), key=lambda item: item[0][0].weight))


def _group(node: Node, hosts: list[str], with_memory: bool) -> dict[str, Any]:
    return {
        "name": _group_name(hosts),
        "nodes": len(hosts),
        "cores": node.cpus,
        "memory": node.memory if with_memory else None,
        "gpus": node.gpus or None,
        "features": node.features or None,
    }


def _group_name(hosts: list[str]) -> str:
    return hosts[0] if len(hosts) == 1 else f"{hosts[0]}..{hosts[-1]}"


def _partitions(conf: SlurmConf, members: dict[tuple[Node, tuple[str, ...]], list[str]]) -> Iterator[dict[str, Any]]:
    for partition in conf.partitions:
        if groups := tuple(_group_name(hosts) for (_, names), hosts in members.items() if partition.name in names):
            yield {"name": partition.name, "groups": groups, "default": partition is conf.default_partition}
