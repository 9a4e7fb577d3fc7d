"""The machine, as a config describes it. Nodes are numbered from 0, group after group."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from simulator.cluster.power import NodePower, Power
from workloads import InputError, Workload
from workloads._common.hostlist import expand_hostlist
from workloads._common.moments import Moment
from workloads._common.settings import Count, Duration, Memory, Positive, Settings
from workloads._common.units import counted
from workloads._common.usage import recorded_peak
from workloads.errors import suggestion
from workloads.table import Column

MAX_NODES = 10_000_000
MAX_SLOTS_PER_NODE = 1_000_000
_BYTES_PER_MEGABYTE = 2**20


class NodeGroup(Settings, frozen=True):
    """Identical nodes. Memory left at None is not limited; nor are GPUs or features, if no group gives any."""

    nodes: Count
    cores: Count = 1
    name: str = ""
    slots: Count | None = None
    """Places for jobs' threads on each node; by default `cores` × the cluster's `slot_ratio`."""
    memory: Memory | None = None
    swap: Memory = 0.0
    gpus: Annotated[int, msgspec.Meta(ge=0)] | None = None
    speed: Positive = 1.0
    features: tuple[str, ...] | None = None
    hosts: str = ""
    """A host list, such as `c[01-16]`, that names its nodes in order."""
    gpu_types: dict[str, Count] = msgspec.field(default_factory=dict)
    """How many of each node's GPUs are of each model."""
    gres: dict[str, Annotated[int, msgspec.Meta(ge=0)]] = msgspec.field(default_factory=dict)
    """Other counted resources on each node."""
    weight: Annotated[int, msgspec.Meta(ge=0)] = 1
    """Nodes of lower weight are used first."""
    price: Annotated[float, msgspec.Meta(ge=0)] | None = None
    """Of one node, by which `compare` ranks purchases."""
    power: Power | None = None

    def __post_init__(self) -> None:
        typed = sum(self.gpu_types.values())
        if typed and self.gpus not in (None, typed):
            raise InputError(f"`gpu_types` add up to {typed}, but `gpus` is {self.gpus}")


class Partition(Settings, frozen=True):
    """The groups on which the jobs of one queue may run."""

    name: str
    groups: tuple[str, ...]
    default: bool = False
    """It also takes the jobs whose queue names no partition."""
    least_loaded: bool = False
    """Its jobs are placed as by `placement: least_loaded`."""
    exclusive_user: bool = False
    """Its jobs share nodes only with jobs of the same user."""


class _Period(Settings, frozen=True):
    start: Moment
    duration: Duration
    every: Duration | None = None
    until: Moment | None = None
    nodes: Count | str | None = None
    """A count, a group's name, a host list, or node numbers such as "0-15 20". By default, all."""
    name: str = ""

    def __post_init__(self) -> None:
        if self.duration <= 0:
            raise InputError("`duration` must be above 0")
        if self.every is not None and self.every <= self.duration:
            raise InputError("`every` must be longer than `duration`")


class Reservation(_Period, frozen=True):
    """Nodes set aside in advance: for maintenance, for `users`, or for the jobs that name the reservation."""

    users: tuple[str, ...] = ()
    named: bool = False
    """It is open only to the jobs whose `reservation` is its name, which start nowhere else while it is to come."""
    cores: Count | None = None
    """It holds this many cores on each of its nodes, and not the whole nodes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.named and not self.name:
            raise InputError("`named` needs a `name`")
        if self.cores and self.users and not self.named:
            raise InputError("a reservation of `cores` is open only to the jobs that name it: set `named: true`")


class Outage(_Period, frozen=True):
    """Nodes that fail, or are drained, without warning."""

    jobs: Literal["requeue", "fail", "drain"] = "requeue"
    """What becomes of the jobs on them: they run again, end, or finish undisturbed."""


class Cluster(Settings, frozen=True):
    """Give `nodes` and `cores_per_node`, or `groups`. What is left out is taken from the log."""

    nodes: Count | None = None
    cores_per_node: Count | None = None
    groups: tuple[NodeGroup, ...] = ()
    scale: Positive = 1.0
    """Multiplies the number of nodes in every group."""
    partitions: tuple[Partition, ...] = ()
    shared: bool | None = None
    """Whether jobs share nodes. If neither this nor a slurm.conf says so, they take them whole."""
    placement: Literal["first_fit", "pack", "spread", "best_fit", "contiguous", "least_loaded"] | None = None
    """By default a slurm.conf's, or else `first_fit`."""
    slot_ratio: Positive = 1.0
    load_threshold: Positive | None = None
    """No job starts on a node whose CPU demand, as a share of its cores, is above this."""
    reservations: tuple[Reservation, ...] = ()
    outages: tuple[Outage, ...] = ()
    licenses: dict[str, Annotated[int, msgspec.Meta(ge=0)]] = msgspec.field(default_factory=dict)
    """How many of each licence the running jobs may hold together."""
    memory_is_consumable: bool = True
    """If false, a job needs nodes with enough memory, but takes none of it from other jobs."""
    power: Power | None = None
    """What each node draws and when it sleeps, unless its group says otherwise."""

    def __post_init__(self) -> None:
        if self.groups and (self.nodes or self.cores_per_node):
            raise InputError("give `groups`, or `nodes` and `cores_per_node`, but not both")
        names = {group.name for group in self.groups}
        for partition in self.partitions:
            for name in set(partition.groups) - names:
                raise InputError(f"partition {partition.name!r} names no group {name!r}. {suggestion(name, names)}")
        if len({partition.name for partition in self.partitions}) < len(self.partitions):
            raise InputError("two partitions have the same `name`")
        if sum(partition.default for partition in self.partitions) > 1:
            raise InputError("only one partition may be the `default`")
        if not self.shared and (self.slot_ratio != 1 or any(g.slots not in (None, g.cores) for g in self.groups)):
            raise InputError("slots matter only where jobs share nodes: set `shared: true`")

    # The rest holds for a cluster that `resolve_cluster` returned.

    @property
    def node_count(self) -> int:
        return sum(group.nodes for group in self.groups)

    @property
    def core_count(self) -> int:
        return sum(group.nodes * group.cores for group in self.groups)

    @property
    def slot_count(self) -> int:
        return sum(group.nodes * (group.slots or group.cores) for group in self.groups)

    def node_powers(self) -> list[NodePower]:
        """The power of a node of each group. It is an error if only some groups have watts."""
        powers = [NodePower(group.power, self.power, group.gpus or 0) for group in self.groups]
        if len({power.has_watts for power in powers}) > 1:
            raise InputError(
                "cluster: only some groups have watts. Give `power` to each, or a default in cluster.power."
            )
        return powers

    def per_node(self, resource: str) -> Column:
        """A field of the groups for every node; infinite where it is not limited."""
        values = [getattr(group, resource) for group in self.groups]
        return np.repeat([math.inf if value is None else value for value in values], [g.nodes for g in self.groups])

    def counts_per_node(self, field: Literal["gpu_types", "gres"]) -> dict[str, Column]:
        """How many every node has of each GPU type, or of each GRES."""
        counts, sizes = [getattr(group, field) for group in self.groups], [group.nodes for group in self.groups]
        return {name: np.repeat([one.get(name, 0) for one in counts], sizes) for some in counts for name in some}

    def nodes_of(self, group_name: str) -> list[int]:
        """The numbers of a group's nodes."""
        return np.flatnonzero(self.per_node("name") == group_name).tolist()

    def nodes_named(self, hostlist: str) -> list[int]:
        """The numbers of the nodes in a host list, rising. A name that no node has gives -1."""
        numbers = _host_numbers(tuple((group.hosts, group.nodes) for group in self.groups))
        return sorted({numbers.get(host, -1) for host in expand_hostlist(hostlist)})

    def nodes_within(self, only: str, excluded: str, reserved: tuple[int, ...] | None) -> Column:
        """Whether each node is in the host list `only` and in `reserved`, where those are given, and not `excluded`."""
        nodes = np.arange(self.node_count)
        within = ~np.isin(nodes, self.nodes_named(excluded))
        if only:
            within &= np.isin(nodes, self.nodes_named(only))
        return within if reserved is None else within & np.isin(nodes, reserved)

    def partitions_of(self, queue: str) -> list[Partition]:
        """The partitions that a queue names, one or a comma-separated choice; or else the default one, if any."""
        by_name = {one.name: one for one in self.partitions}
        names = [queue] if queue in by_name else dict.fromkeys(map(str.strip, queue.split(",")))
        return [by_name[name] for name in names if name in by_name] or [one for one in self.partitions if one.default]

    def groups_of_queue(self, queue: str) -> list[bool]:
        """Whether each group is in a partition that takes this queue's jobs. With no partitions, all are."""
        named = self.partitions_of(queue)
        return [not self.partitions or any(group.name in one.groups for one in named) for group in self.groups]

    def groups_with(self, features: str) -> list[bool]:
        """Whether each group has all of these comma-separated features."""
        wanted = {feature.strip() for feature in features.split(",")} - {""}
        return [group.features is None or wanted <= set(group.features) for group in self.groups]


@lru_cache(maxsize=4)
def _host_numbers(groups: tuple[tuple[str, int], ...]) -> dict[str, int]:
    """Each host's node number, from the groups' (host list, node count)."""
    numbers: dict[str, int] = {}
    first = 0
    for hosts, count in groups:
        for number, host in enumerate(expand_hostlist(hosts)[:count], first):
            if numbers.setdefault(host, number) != number:
                raise InputError(f"cluster.groups: `hosts` gives the name {host!r} to two nodes.")
        first += count
    return numbers


def memory_share(memory: Column | float, pieces: Column | int) -> Column:
    """One of equal pieces of `memory`, cut to whole bytes so that sums of shares are exact."""
    return np.asarray(np.floor(np.divide(memory, pieces) * _BYTES_PER_MEGABYTE) / _BYTES_PER_MEGABYTE)


def resolve_cluster(cluster: Cluster, workload: Workload) -> tuple[Cluster, list[str]]:
    """The cluster with its groups and slots spelled out, and what had to be assumed for that."""
    groups, assumed = (cluster.groups, []) if cluster.groups else _group_from_log(cluster, workload)
    if sum(group.nodes for group in groups) * cluster.scale > MAX_NODES:
        raise InputError(f"cluster: more than {MAX_NODES:,} nodes are not supported. Check `nodes`.")
    groups = tuple(replace(group, gpus=sum(group.gpu_types.values()) or group.gpus) for group in groups)
    _host_numbers(tuple((group.hosts, group.nodes) for group in groups))
    resolved = []
    for group in groups:
        nodes, slots = round(group.nodes * cluster.scale), group.slots or group.cores * cluster.slot_ratio + 1e-9
        if nodes < 1 or not 1 <= slots < MAX_SLOTS_PER_NODE + 1:
            raise InputError(
                f"cluster: a group needs at least one node, with 1 to {MAX_SLOTS_PER_NODE:,} slots. "
                "Check `scale`, `cores` and `slot_ratio`."
            )
        if group.hosts and (names := len(expand_hostlist(group.hosts))) != nodes:
            assumed.append(
                f"{group.hosts[:80]} has {counted(names, 'name')} for {counted(nodes, 'node')}: the first are matched."
            )
        resolved.append(replace(_with_implied_values(group, groups), nodes=nodes, slots=math.floor(slots)))
    cluster = replace(cluster, shared=bool(cluster.shared), placement=cluster.placement or "first_fit")
    return replace(cluster, groups=tuple(resolved), nodes=None, cores_per_node=None, scale=1.0, slot_ratio=1.0), assumed


def _with_implied_values(group: NodeGroup, groups: tuple[NodeGroup, ...]) -> NodeGroup:
    """Where some groups list GPUs or features, a group that does not has none."""
    if group.gpus is None and any(other.gpus is not None for other in groups):
        group = replace(group, gpus=0)
    if group.features is None and any(other.features is not None for other in groups):
        group = replace(group, features=())
    return group if group.memory is None else replace(group, memory=float(memory_share(group.memory, 1)))


def _group_from_log(cluster: Cluster, workload: Workload) -> tuple[tuple[NodeGroup, ...], list[str]]:
    assumed = []
    counts_nodes = bool(np.all(workload["nodes"] > 0))
    widths = np.unique(-(-workload["cores"] // workload["nodes"])) if counts_nodes else np.array([], dtype=int)
    widths = widths[widths > 0]
    # Jobs that fill their nodes alike show the node's size. Otherwise, with no --nodes, only the cores can be trusted.
    by_nodes = counts_nodes and (len(widths) <= 1 or cluster.nodes is not None)
    cores = cluster.cores_per_node or (int(widths.max(initial=1)) if by_nodes else 1)
    if cluster.cores_per_node is None and cores > 1:
        assumed.append(f"Nodes have {cores} cores, the most that a job had on one. Set --cores-per-node if not.")
    nodes = cluster.nodes
    if nodes is None:
        nodes, source = _node_count(workload, cores, by_nodes or "cores" not in workload.columns)
        if counts_nodes and not by_nodes and cores == 1:
            assumed.append(
                f"Jobs differ in cores per node, so the machine is a pool of {nodes:,} cores, from {source}, and each "
                f"'node' is one core. For real nodes give --nodes N --cores-per-node {widths.max()}, with "
                "--set cluster.shared=true if jobs share them; or give --slurm-conf."
            )
        else:
            size = f"{counted(nodes, 'node')} of {counted(cores, 'core')}"
            assumed.append(f"The machine is {size}, from {source}. Give --nodes if that is wrong.")
    return (NodeGroup(nodes, cores),), assumed


def _node_count(workload: Workload, cores: int, by_nodes: bool) -> tuple[int, str]:
    if workload.machine_cores:
        return -(-workload.machine_cores // cores), "the log's processor count"
    if workload.machine_nodes:
        return workload.machine_nodes, "the log's node count"
    peak = recorded_peak(workload, "nodes") if by_nodes else -(-recorded_peak(workload, "cores") // cores)
    if not peak:
        raise InputError(f"{workload.name} gives neither the machine's size nor any start time. Give --nodes.")
    return peak, "the recorded peak in use"
