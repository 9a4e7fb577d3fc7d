"""The use of cores, memory and GPUs, on the whole machine and in each partition."""

from collections import Counter
from typing import Any

import numpy as np

from simulator.cluster.machine import NodeGroup
from simulator.core.schedule import Schedule
from simulator.metrics.holdings import Holdings
from simulator.metrics.series import factorized, time_within
from simulator.metrics.stranded import stranded_gpu_time
from workloads._common.usage import Usage, share_or_zero
from workloads.table import Column

RESOURCES = ("cores", "memory", "gpus")


def resource_use(
    schedule: Schedule, span: tuple[float, float], steady: tuple[float, float] | None, queue: Usage
) -> dict[str, Any]:
    """The summary's `resources`, within a span. `steady` is the part of that without a lead-in and a tail."""
    cluster, inside, length = schedule.cluster, time_within(schedule, *span), span[1] - span[0]
    placed = schedule.simulated and (len(cluster.groups) > 1 or bool(cluster.shared))
    held = Holdings.of(schedule) if placed else None
    amounts = amounts_in_use(schedule, held)
    parts = [
        np.ones(len(cluster.groups), dtype=bool),
        *(np.array(cluster.groups_of_queue(p.name)) for p in cluster.partitions),
    ]
    capacity = {name: np.array([_capacity(group, name) for group in cluster.groups]) for name in RESOURCES}
    sections: list[dict[str, Any]] = [
        {name: {"capacity": capacity[name][members].sum().item() or None, "utilization": None} for name in RESOURCES}
        for members in parts
    ]
    periods = {"utilization": (inside, length)}
    if steady:
        periods["steady_utilization"] = time_within(schedule, *steady), steady[1] - steady[0]
    if len(amounts) > 1 or len(parts) > 2:
        periods |= _while_jobs_wait(schedule, queue, *span)
    for name, values in amounts.items():
        placed_amounts = held.on_each_node(name) * held.nodes if held else values
        for key, (seconds, total) in periods.items():
            for section, used in zip(sections, _used(schedule, held, placed_amounts, seconds, parts), strict=True):
                if section[name]["capacity"]:
                    section[name][key] = share_or_zero(used, section[name]["capacity"] * total)
    telling = "while_jobs_wait" if "while_jobs_wait" in periods else "utilization"
    for section in sections:
        shares = {name: section[name][telling] for name in amounts if section[name]["capacity"]}
        section["bottleneck"] = max(shares, key=shares.__getitem__)
    if "gpus" in amounts:
        if schedule.simulated:
            stranded = stranded_gpu_time(held, *span) if held else _stranded_on_whole_nodes(schedule, inside)
            for members, gpus in zip(parts, (section["gpus"] for section in sections), strict=True):
                if gpus["capacity"]:
                    cores, memory = (share_or_zero(idle[members].sum(), gpus["capacity"] * length) for idle in stranded)
                    gpus |= {"stranded": cores + memory, "stranded_by_cores": cores, "stranded_by_memory": memory}
        if types := _use_by_gpu_type(schedule, held, inside, length):
            sections[0]["gpus"]["types"] = types
    partitions = {partition.name: section for partition, section in zip(cluster.partitions, sections[1:], strict=True)}
    return sections[0] | ({"partitions": partitions} if partitions else {})


def _while_jobs_wait(schedule: Schedule, queue: Usage, start: float, end: float) -> dict[str, tuple[Column, float]]:
    """For how long each attempt ran while any job waited, and how long that was in all; or nothing if none waited."""
    waiting = queue.levels > 0
    turns = np.diff(waiting, prepend=False)
    if not turns.any():
        return {}
    spells = Usage(np.clip(queue.times[turns], start, end), waiting[turns])
    total = float(spells.area_until(end))
    seconds = spells.area_until(schedule["end"]) - spells.area_until(schedule["start"])
    return {"while_jobs_wait": (seconds, total)} if total else {}


def _used(
    schedule: Schedule, held: Holdings | None, amounts: Column, seconds: Column, parts: list[Column]
) -> list[float]:
    """The amounts times the attempts' seconds, on the whole machine and then in each partition."""
    if held:
        by_group = np.bincount(held.group, amounts * seconds[held.row], len(parts[0]))
        return [by_group[members].sum() for members in parts]
    used = amounts * seconds
    if schedule.simulated:  # on one group of nodes
        return [used.sum()] * len(parts)
    return [
        used.sum(),
        *(used[_in_partition(schedule, one.name, one.default)].sum() for one in schedule.cluster.partitions),
    ]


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


def _stranded_on_whole_nodes(schedule: Schedule, inside: Column) -> tuple[Column, Column]:
    """Like nodes that are taken whole have no core free, so every GPU that their job leaves idle is stranded."""
    idle = schedule.cluster.groups[0].gpus * schedule["nodes"] - schedule["gpus"]
    return np.array([np.sum(idle * inside)]), np.zeros(1)


def _use_by_gpu_type(schedule: Schedule, held: Holdings | None, inside: Column, span: float) -> dict[str, Any]:
    """The capacity and use of each type. The use is None if a recorded log does not tell which type some job got."""
    groups = schedule.cluster.groups
    counts = Counter[str]()
    for group in groups:
        counts.update({name: group.nodes * each for name, each in group.gpu_types.items()})
    if not counts:
        return {}
    counted = schedule.allocations.counted if held and schedule.allocations else {}
    if held and all(f"gpu:{name}" in counted for name in counts):
        # A job that takes a node whole holds all its GPUs, and uses a part of them.
        taken = {name: counted[f"gpu:{name}"][held.source] for name in counts}
        seconds = held.nodes * inside[held.row] * held.on_each_node("gpus") / np.maximum(1, sum(taken.values()))
        return {
            name: {"capacity": count, "utilization": share_or_zero(np.sum(taken[name] * seconds), count * span)}
            for name, count in counts.items()
        }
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
