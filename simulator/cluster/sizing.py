"""How many nodes and slots each job needs, and which groups of nodes can take it. All jobs are done at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from simulator.cluster.machine import Cluster, memory_share
from workloads import InputError, Workload
from workloads.table import Column, factorize

Stretches = Sequence[tuple[int, int, Column | bool]]
"""The machine as runs of like nodes: (group, nodes, the jobs barred from them)."""


def size_jobs(workload: Workload, cluster: Cluster) -> Workload:
    """The workload with the fewest nodes and slots that each job holds on this cluster."""
    workload = _with_usable_tasks(workload, cluster)
    if len(cluster.groups) == 1 and not cluster.shared:
        return _size_on_identical_nodes(workload, cluster)
    asked_nodes, asked_cores = workload["nodes"], workload["cores"]
    slots = _per_group(cluster, "slots")
    allowed = _all_if_none(_allowed(workload, cluster))
    by_cores = (asked_nodes == 0) & ((workload["gpus"] == 0) | _has_gpus_per_task(workload))
    whole = workload["exclusive"] | (asked_cores == 0) | (not cluster.shared)
    fewest = np.where(allowed, _nodes_needed(workload, cluster), np.inf).min(axis=0)
    nodes = np.maximum(asked_nodes, np.where(fewest < np.inf, fewest, 1)).astype(np.int64)
    if "cores_per_task" in workload.columns:
        in_tasks = np.where(whole, by_cores & (len(cluster.groups) > 1), asked_cores >= nodes * _task(workload))
        workload = workload.with_columns(cores_per_task=workload["cores_per_task"] * in_tasks)
    usable = _all_if_none(allowed & (by_cores | _takes_even_share(workload, cluster, nodes)))
    smallest = np.where(usable, slots, np.inf).min(axis=0).astype(np.int64)
    # On whole nodes that are all alike, a count of cores comes to a count of nodes.
    if len(cluster.groups) == 1:
        by_cores &= ~whole
    cores = np.where(whole & ~by_cores, np.maximum(nodes * smallest, asked_cores), np.maximum(asked_cores, nodes))
    part_used = np.where(by_cores, asked_cores % smallest > 0, asked_cores < cores) & (asked_cores > 0)
    if cluster.shared:
        workload = workload.with_note("give no core count and take whole nodes", np.sum(asked_cores == 0))
    workload = _with_size_notes(workload, cluster, nodes, part_used & whole)
    return workload.with_columns(nodes=nodes, cores=cores, any_nodes=by_cores, exclusive=whole & bool(cluster.shared))


def size_rejections(jobs: Workload, cluster: Cluster) -> Iterator[tuple[str, Column]]:
    """Each reason for which sized jobs cannot run even on an empty machine, with the jobs that it applies to."""
    yield "larger than the machine", (jobs["nodes"] > cluster.node_count) | (jobs["cores"] > cluster.slot_count)
    first = cluster.groups[0]
    limits = {first.memory, first.gpus, first.features} != {None} or first.gres or "cores_per_task" in jobs.columns
    if len(cluster.groups) == 1 and not cluster.partitions and not limits:
        return
    in_partition, allowed = _by_text(jobs, "queue", cluster.groups_of_queue), _allowed(jobs, cluster)
    with_features = in_partition & _by_text(jobs, "features", cluster.groups_with)
    yield "its queue names no partition, and none is the default", ~np.any(in_partition, axis=0)
    yield "no node open to it has its features", ~np.any(with_features, axis=0)
    yield "no node open to it has its GRES", ~np.any(allowed, axis=0)
    if any(group.gpu_types for group in cluster.groups):
        has_type = np.any(allowed & (_capacity(jobs, cluster, "gpus") > 0), axis=0)
        yield "no node open to it has its GPU type", ~has_type & (jobs["gpus"] > 0) & (jobs["gpu_type"] != "")
    pieces = np.where(jobs["any_nodes"], jobs["cores"] // _task(jobs), jobs["nodes"])
    for resource, words in (("gpus", "GPUs"), ("memory", "memory")):
        enough = _capacity(jobs, cluster, resource) >= _share(jobs, resource, pieces)
        yield f"needs more {words} than a node open to it has", ~np.any(allowed & enough, axis=0)
    stretches = [(group, one.nodes, False) for group, one in enumerate(cluster.groups)]
    yield "larger than the nodes that can take it", ~fits_empty_machine(jobs, cluster, stretches, contiguous=False)
    if cluster.placement == "contiguous":
        yield "too few consecutive nodes can take it", ~fits_empty_machine(jobs, cluster, stretches, contiguous=True)


def fits_empty_machine(
    jobs: Workload,
    cluster: Cluster,
    stretches: Stretches,
    contiguous: bool,
    required: tuple[Stretches, Column] | None = None,
) -> Column:
    """Whether each sized job fits the machine in one of its partitions.

    `required` has the machine again with all but the required nodes barred, and how many of those each job must get.
    """
    fits = np.zeros(len(jobs), dtype=bool)
    queues, codes = factorize(jobs["queue"]) if cluster.partitions else ([""], np.zeros(len(jobs), dtype=int))
    choices = [[one.name for one in cluster.partitions_of(queue)] or [queue] for queue in queues]
    for turn in range(max(map(len, choices), default=0)):
        chosen = np.array([cluster.groups_of_queue(names[turn % len(names)]) for names in choices]).T[:, codes]
        allowed = chosen & _suitable(jobs, cluster)
        here = _fits_on(jobs, cluster, allowed, stretches, contiguous, jobs["nodes"])
        fits |= here & _fits_on(jobs, cluster, allowed, required[0], False, required[1]) if required else here
    return fits


def parse_counts(text: str) -> dict[str, int]:
    """The counts in "matlab:2,ansys". A name alone counts 1."""
    counts: dict[str, int] = {}
    for item in filter(None, map(str.strip, text.split(","))):
        name, _, count = item.rpartition(":") if ":" in item else (item, "", "1")
        if not (name and count.isascii() and count.isdigit() and len(count) < 16):
            raise InputError(f"A job asks for {text[:80]!r}. Write `gres` and `licenses` as name:count,name:count.")
        counts[name] = counts.get(name, 0) + int(count)
    return counts


def _fits_on(
    jobs: Workload, cluster: Cluster, allowed: Column, stretches: Stretches, contiguous: bool, some_nodes: Column
) -> Column:
    """Whether the `allowed` groups hold each job, or its share of `some_nodes` of its nodes."""
    by_cores, nodes, cores, task = jobs["any_nodes"], jobs["nodes"], jobs["cores"], _task(jobs)
    slots = _per_group(cluster, "slots")
    even = _takes_even_share(jobs, cluster, nodes)
    by_group = allowed * np.where(by_cores, _cores_with_memory(jobs, cluster), even)
    counts = np.array([count for _, count, _ in stretches])
    # By [stretch, job]: the nodes or cores that one node offers, and whether it can take the core left over.
    offers = np.array([np.where(barred, 0, by_group[group]) for group, _, barred in stretches])
    wide = (offers > 0) & (slots[[group for group, _, _ in stretches]] >= (cores // task // nodes + 1) * task)
    wanted, wider = np.where(by_cores, cores, some_nodes), np.where(by_cores, 0, cores // task % nodes)
    fits: Column = (counts @ offers >= wanted) & (counts @ wide >= wider)
    if contiguous:
        fits &= _max_consecutive(counts, offers) >= wanted
        odd = np.flatnonzero(fits & (wider > 0))
        fits[odd] = _max_consecutive_wide(counts, offers[:, odd], wide[:, odd], nodes[odd]) >= wider[odd]
    return fits


def _max_consecutive(counts: Column, offers: Column) -> Column:
    most = total = np.zeros(offers.shape[1])
    for count, offer in zip(counts, offers, strict=True):
        total = (total + count * offer) * (offer > 0)
        most = np.maximum(most, total)
    return most


def _max_consecutive_wide(counts: Column, offers: Column, wide: Column, nodes: Column) -> Column:
    """The most wide ones among `nodes` consecutive usable nodes. The best such row starts or ends with a stretch."""
    stops = counts.cumsum()[:, None]
    firsts = stops - counts[:, None]
    most = np.zeros(len(nodes))
    for first in (*firsts, *(stops - nodes)):
        inside = np.maximum(np.minimum(stops, first + nodes) - np.maximum(firsts, first), 0)
        most = np.maximum(most, (inside * wide).sum(axis=0) * ((inside * offers).sum(axis=0) == nodes))
    return most


def _size_on_identical_nodes(workload: Workload, cluster: Cluster) -> Workload:
    slots, needed = cluster.groups[0].slots or 1, _nodes_needed(workload, cluster)[0]
    nodes = np.maximum(workload["nodes"], np.where(needed < np.inf, needed, 1).astype(np.int64))
    workload = _with_size_notes(workload, cluster, nodes, (workload["cores"] > 0) & (workload["cores"] < nodes * slots))
    for column in sorted({"any_nodes", "cores_per_task"} & workload.columns.keys()):
        workload = workload.with_columns(**{column: np.zeros(len(workload))})
    return workload.with_columns(nodes=nodes, cores=nodes * slots)


def _with_usable_tasks(workload: Workload, cluster: Cluster) -> Workload:
    """Keep `cores_per_task` only where it divides the job's cores and bears on its place."""
    if "cores_per_task" not in workload.columns:
        return workload
    task, cores = workload["cores_per_task"], workload["cores"]
    matters = (cores > 0) & ((workload["nodes"] == 0) | (~workload["exclusive"] & bool(cluster.shared)))
    usable = (cores % _task(workload) == 0) & (task <= _per_group(cluster, "slots").max())
    workload = workload.with_note(
        "have tasks that are split, as they are uneven or larger than any node", np.sum(matters & ~usable)
    )
    return workload.with_columns(cores_per_task=task * (matters & usable))


def _with_size_notes(workload: Workload, cluster: Cluster, nodes: Column, rounded: Column) -> Workload:
    widened = (workload["nodes"] > 0) & (nodes > workload["nodes"])
    workload = workload.with_note("given more nodes than in the log, to hold their cores", np.sum(widened))
    advice = "" if cluster.shared else " (set cluster.shared to let jobs share nodes)"
    workload = workload.with_note(f"rounded up to whole nodes{advice}", np.sum(rounded))
    if cluster.shared and cluster.groups[0].gpus is not None:
        workload = workload.with_note("rounded up to as many GPUs on each node", np.sum(workload["gpus"] % nodes > 0))
    return workload


def _nodes_needed(jobs: Workload, cluster: Cluster) -> Column:
    """[group, job]: the nodes that hold the job's cores and, if it leaves their number open, its memory and GPUs."""
    with np.errstate(divide="ignore", invalid="ignore"):
        for_cores = np.ceil(jobs["cores"] / (_per_group(cluster, "slots") // _task(jobs) * _task(jobs)))
        for_memory = np.ceil(jobs["cores"] / _cores_with_memory(jobs, cluster))
        if not cluster.shared and len(cluster.groups) == 1:
            for_memory = np.ceil(_memory(jobs) / _per_group(cluster, "memory"))
        for_gpus = np.ceil(jobs["gpus"] / _capacity(jobs, cluster, "gpus"))
    return np.where(jobs["nodes"] > 0, for_cores, np.fmax(np.fmax(for_cores, for_memory), for_gpus))


def _cores_with_memory(jobs: Workload, cluster: Cluster) -> Column:
    """[group, job]: how many of the job's cores a node holds, in whole tasks with their memory and any GPUs."""
    tasks = np.maximum(jobs["cores"] // _task(jobs), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        held = np.floor(_per_group(cluster, "memory") / _share(jobs, "memory", tasks))
        if "cores_per_task" in jobs.columns:
            each = _share(jobs, "gpus", tasks) * _has_gpus_per_task(jobs)
            held = np.fmin(held, np.floor(_capacity(jobs, cluster, "gpus") / each))
    return np.asarray(np.fmin(_per_group(cluster, "slots") // _task(jobs), held) * _task(jobs))


def _task(jobs: Workload) -> Column | int:
    return np.maximum(jobs["cores_per_task"], 1) if "cores_per_task" in jobs.columns else 1


def _has_gpus_per_task(jobs: Workload) -> Column:
    return np.asarray((jobs["cores_per_task"] > 0) & (jobs["gpus"] % np.maximum(jobs["cores"] // _task(jobs), 1) == 0))


def _memory(jobs: Workload) -> Column:
    """What each job needs. One that takes all memory makes do with what there is."""
    return np.where(jobs["all_memory"], np.nan, jobs["memory"])


def _takes_even_share(jobs: Workload, cluster: Cluster, nodes: Column) -> Column:
    """[group, job]: whether a node has the slots, memory and GPUs of one of the job's `nodes`."""
    memory, gpus = (_capacity(jobs, cluster, name) >= _share(jobs, name, nodes) for name in ("memory", "gpus"))
    return np.asarray(
        memory & gpus & (_per_group(cluster, "slots") >= jobs["cores"] // _task(jobs) // nodes * _task(jobs))
    )


def _share(jobs: Workload, resource: str, pieces: Column) -> Column:
    if resource == "gpus":
        return -(-jobs["gpus"] // pieces)
    return memory_share(np.nan_to_num(_memory(jobs)), pieces)


def _allowed(jobs: Workload, cluster: Cluster) -> Column:
    """[group, job]: whether the group is in the job's partition and suits it."""
    return _by_text(jobs, "queue", cluster.groups_of_queue) & _suitable(jobs, cluster)


def _suitable(jobs: Workload, cluster: Cluster) -> Column:
    """[group, job]: whether the group has the job's features and GRES. A GRES that no group lists is not limited."""
    listed = {name for group in cluster.groups for name in group.gres}

    def groups_with_gres(text: str) -> list[bool]:
        wanted = [(name, count) for name, count in parse_counts(text).items() if name in listed]
        return [all(group.gres.get(name, 0) >= count for name, count in wanted) for group in cluster.groups]

    return _by_text(jobs, "features", cluster.groups_with) & _by_text(jobs, "gres", groups_with_gres)


def _capacity(jobs: Workload, cluster: Cluster, resource: str) -> Column:
    """[group, job]: a node's memory, or its GPUs of the job's type."""
    if resource != "gpus" or not any(group.gpu_types for group in cluster.groups):
        return _per_group(cluster, resource)
    return _by_text(
        jobs, "gpu_type", lambda name: [g.gpu_types.get(name, 0) if name else g.gpus or 0 for g in cluster.groups]
    )


def _all_if_none(groups: Column) -> Column:
    """A job that no group takes is rejected later. A recorded one still needs a size."""
    return np.where(groups.any(axis=0), groups, True)


def _by_text(jobs: Workload, column: str, groups_for: Callable[[str], Sequence[int]]) -> Column:
    if column not in jobs.columns:
        return np.array([groups_for("")]).T
    distinct, codes = factorize(jobs[column])
    return np.array([groups_for(text) for text in distinct]).T[:, codes]


def _per_group(cluster: Cluster, resource: str) -> Column:
    values = [getattr(group, resource) for group in cluster.groups]
    return np.array([[np.inf if value is None else value] for value in values], dtype=float)
