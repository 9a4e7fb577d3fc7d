"""Turns a site's Slurm files into a cluster, defaults for its jobs, and options of the `slurm` policy."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from simulator.cluster.machine import Cluster, NodeGroup, Partition, Reservation, resolve_cluster
from simulator.config.schema import Config
from simulator.config.slurm.files import SlurmFiles
from workloads import InputError, Workload
from workloads.slurm.conf import SlurmConf, read_conf
from workloads.slurm.dumps import read_associations, read_qos
from workloads.slurm.job_defaults import job_transforms
from workloads.slurm.machine import Machine, machine_of
from workloads.slurm.policy_options import policy_options
from workloads.slurm.reservations import Reserved, read_reservations
from workloads.slurm.unmodelled import unmodelled

MAX_IDENTICAL_NODES_TO_PLACE = 256
"""Choosing among thousands of like whole nodes makes a run a hundred times longer, and moves its waits little."""


def apply_slurm_files(config: Config, workload: Workload) -> tuple[Config, Workload, list[str]]:
    """Return the config with its Slurm files written into it, the jobs, and what was assumed or is not modelled."""
    files = config.slurm
    conf = read_conf(files.conf) if files.conf else None
    name = conf.settings.text("clustername") if conf else ""
    associations = read_associations(files.assoc, name) if files.assoc else []
    qos = read_qos(files.qos) if files.qos else []
    hosts: list[str] = []
    assumed: list[str] = []
    if conf:
        config, hosts, assumed = _with_conf(config, conf, workload)
    if files.reservations and len(workload):
        listed = read_reservations(files.reservations, name, config.workload.timezone)
        reservations, notes = _reservations(listed, resolve_cluster(config.cluster, workload)[0], workload, hosts)
        cluster = replace(config.cluster, reservations=config.cluster.reservations + reservations)
        config, assumed = replace(config, cluster=cluster), assumed + notes
    options, notes = policy_options(conf, associations, qos)
    if policy := _with_options(config.policy, options):
        config, assumed = replace(config, policy=policy), assumed + notes
    elif conf or associations or qos:
        assumed.append("Slurm's priorities, limits and timers are not used by this policy. Give --policy slurm.")
    if settings := unmodelled(conf, associations, qos):
        assumed.append(f"These Slurm settings affect scheduling and are not modelled: {'; '.join(settings)}.")
    return replace(config, slurm=SlurmFiles()), workload, assumed


def _with_conf(config: Config, conf: SlurmConf, workload: Workload) -> tuple[Config, list[str], list[str]]:
    """Also returns the host names by node number, if the machine is just as the file has it."""
    machine = machine_of(conf, config.cluster.shared)
    cluster, assumed = _cluster(config.cluster, machine, conf)
    transforms = (*job_transforms(conf, machine, workload), *config.workload.transforms)
    as_in_file = cluster.scale == 1 and not (config.cluster.groups or config.cluster.nodes)
    config = replace(config, cluster=cluster, workload=replace(config.workload, transforms=transforms))
    return config, machine.hosts if as_in_file else [], machine.notes + assumed


def _cluster(given: Cluster, machine: Machine, conf: SlurmConf) -> tuple[Cluster, list[str]]:
    """What the user gave wins: `groups` replace the file's nodes, and a size resizes them if they are all alike."""
    given = replace(given, shared=machine.shared)
    if given.groups or not machine.groups:
        why = "`cluster.groups` is given" if given.groups else "it defines none"
        return given, [f"The nodes and partitions are not taken from {conf.path.name}, as {why}."]
    groups, assumed = tuple(NodeGroup(**group) for group in machine.groups), []
    if given.nodes or given.cores_per_node:
        if len(groups) > 1:
            raise InputError(
                f"{conf.path} has {len(groups)} groups of nodes, so --nodes and --cores-per-node are ambiguous. "
                "Resize them all with --set cluster.scale=1.2, or edit a copy of the file."
            )
        resized = replace(
            groups[0], nodes=given.nodes or groups[0].nodes, cores=given.cores_per_node or groups[0].cores
        )
        assumed.append(
            f"The machine is {resized.nodes:,} nodes of {resized.cores} cores, as given; "
            f"{conf.path.name} has {groups[0].nodes:,} of {groups[0].cores}."
        )
        groups = (resized,)
    partitions = given.partitions or tuple(Partition(**partition) for partition in machine.partitions)
    cluster = replace(given, nodes=None, cores_per_node=None, groups=groups, partitions=partitions)
    if given.placement is not None:
        return cluster, assumed
    if cluster.shared or len(groups) > 1 or len(machine.hosts) <= MAX_IDENTICAL_NODES_TO_PLACE:
        return replace(cluster, placement="best_fit"), assumed
    return cluster, [*assumed, "Like whole nodes are counted. For Slurm's choice, --set cluster.placement=best_fit."]


def _reservations(
    listed: list[Reserved], cluster: Cluster, workload: Workload, hosts: list[str]
) -> tuple[tuple[Reservation, ...], list[str]]:
    if listed and not workload.dated:
        raise InputError(f"{workload.name} has no dates, so Slurm's reservations cannot be placed in it.")
    began = workload["recorded_start"]
    first = workload["submit"].min()
    last = max(workload["submit"].max(), (began + workload["run"])[began >= 0].max(initial=0))
    numbers = {host: number for number, host in enumerate(hosts)}
    reservations, unplaced = [], 0
    for one in listed:
        nodes = _reserved_nodes(one, cluster, numbers) if first < one.end > one.start < last else 0
        if nodes != 0:
            users = sorted(set(workload["user"][workload["reservation"] == one.name].tolist()))
            start = datetime.fromtimestamp(one.start, UTC).isoformat()
            reservations.append(Reservation(start, one.end - one.start, nodes=nodes, name=one.name, users=tuple(users)))
            unplaced += isinstance(nodes, int)
    notes = []
    if left_out := len(listed) - len(reservations):
        notes.append(f"{left_out:,} of {len(listed):,} reservations are left out: outside the log, or of no nodes.")
    if unplaced:
        notes.append(f"{unplaced:,} reservations are known only by size, and take the highest-numbered nodes.")
    return tuple(reservations), notes


def _reserved_nodes(reserved: Reserved, cluster: Cluster, numbers: Mapping[str, int]) -> int | str | None:
    """As `Reservation.nodes`, or 0 for none."""
    known = sorted({numbers[host] for host in reserved.hosts if host in numbers})
    if reserved.hosts and numbers:
        count = len(known)
    else:
        count = len(reserved.hosts) or reserved.nodes or -(-reserved.cpus * cluster.node_count // cluster.core_count)
    if count >= cluster.node_count:
        return None
    members = set(known)
    firsts = [node for node in known if node - 1 not in members]
    lasts = [node for node in known if node + 1 not in members]
    return " ".join(f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)) or count


def _with_options(policy: object, options: dict[str, Any]) -> dict[str, Any] | None:
    """The policy with these options under those of `slurm`, also where that is a base. None for other policies."""
    given = dict(policy) if isinstance(policy, Mapping) else {"name": policy}
    if given.get("name") == "slurm":
        return _merged({"name": "slurm"} | options, given)
    base = _with_options(given["base"], options) if "base" in given else None
    return base and given | {"base": base}


def _merged(from_files: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Key by key, so that setting one weight keeps the others."""
    merged = dict(from_files)
    for key, value in given.items():
        both_nest = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both_nest else value
    return merged
