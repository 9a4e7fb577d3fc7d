"""The machine that a slurm.conf describes, in the terms of a config's `cluster`."""

import re
from collections import defaultdict
from itertools import groupby
from typing import Any, NamedTuple

from workloads._common.hostlist import compress_hostlist, name_order
from workloads.errors import InputError
from workloads.readers.slurm.values import parse_licenses
from workloads.slurm.conf import Partition, SlurmConf
from workloads.slurm.nodes import Node
from workloads.slurm.power_saving import Sleep, sleep_by_host

MAX_INTERLEAVED_GROUPS = 32
"""Each group costs time and memory for every job, so beyond this like nodes are gathered, whatever their names."""


class _Kind(NamedTuple):
    node: Node
    partitions: tuple[str, ...]
    sleep: Sleep | None


class Machine(NamedTuple):
    """Node groups and partitions as a config writes them, and what holds for them all."""

    groups: list[dict[str, Any]]
    partitions: list[dict[str, Any]]
    shared: bool
    counts_memory: bool
    """Whether jobs that share a node also share out its memory."""
    least_loaded: bool
    licenses: dict[str, int]
    notes: list[str]


def machine_of(conf: SlurmConf, shared: bool | None = None) -> Machine:
    """Group the nodes that are alike and in the same partitions, by Weight and then by name.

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
    members = _members(conf)
    if conf.nodes and not members:
        raise InputError(f"{conf.path} has no node that is in service and in a partition. Check its State= and Nodes=.")
    if left_out := len(conf.nodes) - sum(len(hosts) for _, hosts in members):
        notes.append(f"{left_out:,} nodes of {conf.path.name} are left out: they are down, or in no partition.")
    if out := sum(bool(re.search("DOWN|DRAIN|FAIL", line.text("state_now"))) for line in conf.node_lines.values()):
        notes.append(f"{out:,} nodes that scontrol shows as down or drained are in service. Give --slurm-events.")
    weighted = len({kind.node.weight for kind, _ in members}) > 1
    return Machine(
        [_group(kind, hosts, weighted) for kind, hosts in members],
        [found for partition in conf.partitions if (found := _partition(conf, partition, members))["groups"]],
        shared,
        shared and ("memory" in parameters or not re.search("cpu|core|socket", parameters)),
        "lln" in parameters,
        dict(parse_licenses(conf.settings.text("licenses"))),
        notes,
    )


def is_exclusive(partition: Partition) -> bool:
    """Whether a partition gives its jobs whole nodes."""
    text = partition.settings.text
    return text("oversubscribe", "shared").lower() == "exclusive" or text("exclusive").lower() == "node"


def _members(conf: SlurmConf) -> list[tuple[_Kind, list[str]]]:
    kinds: dict[str, _Kind] = {}
    sleeps = sleep_by_host(conf)
    for host in sorted(conf.nodes, key=lambda host: (conf.nodes[host].weight, name_order(host))):
        partitions = tuple(partition.name for partition in conf.partitions if host in partition.hosts)
        if conf.nodes[host].in_service and (partitions or not conf.partitions):
            kinds[host] = _Kind(conf.nodes[host], partitions, sleeps.get(host))
    runs = [(kind, list(hosts)) for kind, hosts in groupby(kinds, kinds.__getitem__)]
    gathered: dict[_Kind, list[str]] = defaultdict(list)
    for kind, hosts in runs:
        gathered[kind] += hosts
    return runs if len(runs) <= MAX_INTERLEAVED_GROUPS else list(gathered.items())


def _group(kind: _Kind, hosts: list[str], weighted: bool) -> dict[str, Any]:
    node = kind.node
    group = {
        "name": _group_name(hosts),
        "nodes": len(hosts),
        "hosts": compress_hostlist(hosts),
        "cores": node.cpus,
        "memory": node.memory,
        "gpus": node.gpus,
        "gpu_types": dict(node.gpu_types),
        "gres": dict(node.gres),
        "features": node.features,
        "power": kind.sleep and kind.sleep._asdict(),
    }
    return {key: value for key, value in group.items() if value} | ({"weight": node.weight} if weighted else {})


def _group_name(hosts: list[str]) -> str:
    return hosts[0] if len(hosts) == 1 else f"{hosts[0]}..{hosts[-1]}"


def _partition(conf: SlurmConf, partition: Partition, members: list[tuple[_Kind, list[str]]]) -> dict[str, Any]:
    settings = partition.settings
    return {
        "name": partition.name,
        "groups": tuple(_group_name(hosts) for kind, hosts in members if partition.name in kind.partitions),
        "default": partition is conf.default_partition,
        "least_loaded": settings.is_yes("lln"),
        "exclusive_user": settings.is_yes("exclusiveuser") or settings.text("exclusive").lower() == "user",
    }
