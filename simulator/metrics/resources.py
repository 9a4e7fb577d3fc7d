"""The use of cores, memory and GPUs, on the whole machine and in each partition."""

from collections import Counter
from typing import Any

import numpy as np

from simulator.cluster.machine import NodeGroup
from simulator.core.schedule import Schedule
from simulator.metrics.holdings import Holdings
from simulator.metrics.series import factorized, time_within
from simulator.metrics.stranded import stranded_gpu_time
from workloads._common.usage import share_or_zero
from workloads.table import Column

RESOURCES = ("cores", "memory", "gpus")


def resource_use(schedule: Schedule, start: float, end: float, steady: tuple[float, float] | None) -> dict[str, Any]:
    """The summary's `resources`, between two times. `steady` is the part of that without a lead-in and a tail."""
    cluster, inside = schedule.cluster, time_within(schedule, start, end)
    capacity = {name: np.array([_capacity(group, name) for group in cluster.groups]) for name in RESOURCES}
    has_gpus = bool(capacity["gpus"].any())
    placed = schedule.simulated and (len(cluster.groups) > 1 or bool(cluster.shared))
    held = Holdings.of(schedule) if placed else None
    amounts = amounts_in_use(schedule, held)
    if held:
        seconds = held.nodes * inside[held.row]
        used = {
            name: np.bincount(held.group, held.on_each_node(name) * seconds, len(cluster.groups)) for name in amounts
        }
    else:
        used = {name: np.array([np.sum(values * inside)]) for name, values in amounts.items()}

    def section(members: Column, totals: dict[str, float]) -> dict[str, Any]:
        sizes = {name: capacity[name][members].sum().item() for name in RESOURCES}
        shares = {name: share_or_zero(totals[name], sizes[name] * (end - start)) for name in totals if sizes[name]}
        entries = {name: {"capacity": sizes[name] or None, "utilization": shares.get(name)} for name in RESOURCES}
        return entries | {"bottleneck": max(shares, key=shares.__getitem__)}

    everywhere = np.ones(len(cluster.groups), dtype=bool)
    machine = section(everywhere, {name: values.sum() for name, values in used.items()})
    if steady:
        within = time_within(schedule, *steady) / (steady[1] - steady[0])
        for name, values in amounts.items():
            machine[name]["steady_utilization"] = float(np.sum(values * within) / machine[name]["capacity"])
    parts = [(everywhere, machine)]
    for partition in cluster.partitions:
        members = np.array(cluster.groups_of_queue(partition.name))
        if schedule.simulated:
            totals = {name: values[members].sum() for name, values in used.items()}
        else:
            own = inside * _in_partition(schedule, partition.name, partition.default)
            totals = {name: np.sum(values * own) for name, values in amounts.items()}
        machine.setdefault("partitions", {})[partition.name] = entry = section(members, totals)
        parts.append((members, entry))
    if has_gpus and schedule.simulated:
        by_cores, by_memory = stranded_gpu_time(held, start, end) if held else _on_held_nodes(schedule, inside, used)
        for members, entry in parts:
            if offered := capacity["gpus"][members].sum() * (end - start):
                cores, memory = (float(idle[members].sum() / offered) for idle in (by_cores, by_memory))
                entry["gpus"] |= {"stranded": cores + memory, "stranded_by_cores": cores, "stranded_by_memory": memory}
    if has_gpus and (types := _use_by_gpu_type(schedule, held, inside, end - start)):
        machine["gpus"]["types"] = types
    return machine


def amounts_in_use(schedule: Schedule, held: Holdings | None = None) -> dict[str, Column]:
    """What each attempt used of the resources that the machine limits and the log tells of."""
    amounts, groups = {"cores": schedule.slots}, schedule.cluster.groups
    if "memory" in schedule.columns and all(group.memory for group in groups):
        memory = np.bincount(held.row, held.on_each_node("memory") * held.nodes) if held else schedule["memory"]
        amounts["memory"] = np.nan_to_num(memory)
    return amounts | ({"gpus": schedule["gpus"]} if any(group.gpus for group in groups) else {})


def _capacity(group: NodeGroup, resource: str) -> float:
    amount: float = getattr(group, "slots" if resource == "cores" else resource) or 0
    return group.nodes * amount


def _in_partition(schedule: Schedule, name: str, default: bool) -> Column:
    queues, codes = factorized(schedule, "queue")
    named = {partition.name for partition in schedule.cluster.partitions}
    return np.array([queue == name or (default and queue not in named) for queue in queues])[codes]


def _on_held_nodes(schedule: Schedule, inside: Column, used: dict[str, Column]) -> tuple[Column, Column]:
    """Like nodes that are taken whole have no core free, so every GPU that their job leaves idle is stranded."""
    return schedule.cluster.groups[0].gpus * np.sum(schedule["nodes"] * inside) - used["gpus"], np.zeros(1)


def _use_by_gpu_type(schedule: Schedule, held: Holdings | None, inside: Column, span: float) -> dict[str, Any]:
    """A job's type is its node's only one, or else the one that it asked for. Where neither tells, the use is None."""
    groups = schedule.cluster.groups
    counts = sum(
        (Counter({name: g.nodes * each for name, each in g.gpu_types.items()}) for g in groups), Counter[str]()
    )
    if not counts:
        return {}
    if held:
        row, place, gpus = held.row, held.group, held.on_each_node("gpus") * held.nodes
    else:
        row, place, gpus = np.arange(len(schedule)), np.zeros(len(schedule), dtype=int), schedule["gpus"]
    # Where a log does not say where a job ran, it may have had any type.
    offered = [list(group.gpu_types) for group in groups] if schedule.simulated else [list(counts)]
    asked, codes = factorized(schedule, "gpu_type")
    seconds = np.bincount(place * len(asked) + codes[row], gpus * inside[row])
    used, unknown = dict.fromkeys(counts, 0.0), set[str]()
    for cell in np.flatnonzero(seconds).tolist():
        types, wanted = offered[cell // len(asked)], asked[cell % len(asked)]
        if wanted in types or len(types) == 1:
            used[wanted if wanted in types else types[0]] += seconds[cell]
        else:
            unknown.update(types)
    return {
        name: {"capacity": count, "utilization": None if name in unknown else share_or_zero(used[name], count * span)}
        for name, count in counts.items()
    }
