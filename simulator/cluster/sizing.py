"""How many nodes and slots each job needs, and which groups of nodes can take it. All jobs are done at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from simulator.cluster.machine import Cluster, memory_share
from workloads import Workload
from workloads.table import Column, factorize


def size_jobs(workload: Workload, cluster: Cluster) -> Workload:
    """The workload with the fewest nodes and slots that each job holds on this cluster."""
    if len(cluster.groups) == 1 and not cluster.shared:
        return _size_on_identical_nodes(workload, cluster)
    asked_nodes, asked_cores = workload["nodes"], workload["cores"]
    slots = _per_group(cluster, "slots")
    allowed = _all_if_none(_allowed(workload, cluster))
    by_cores = (asked_nodes == 0) & (workload["gpus"] == 0)
    whole = workload["exclusive"] | (asked_cores == 0) | (not cluster.shared)
    fewest = np.where(allowed, _nodes_needed(workload, cluster), np.inf).min(axis=0)
    nodes = np.maximum(asked_nodes, np.where(fewest < np.inf, fewest, 1)).astype(np.int64)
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
    if len(cluster.groups) == 1 and not cluster.partitions and {first.memory, first.gpus, first.features} == {None}:
        return
    in_partition, allowed = _by_text(jobs["queue"], cluster.groups_of_queue), _allowed(jobs, cluster)
    yield "its queue names no partition, and none is the default", ~np.any(in_partition, axis=0)
    yield "no node open to it has its features", ~np.any(allowed, axis=0)
    pieces = np.where(jobs["any_nodes"], jobs["cores"], jobs["nodes"])
    for resource, words in (("gpus", "GPUs"), ("memory", "memory")):
        enough = _per_group(cluster, resource) >= _share(jobs, resource, pieces)
        yield f"needs more {words} than a node open to it has", ~np.any(allowed & enough, axis=0)
    stretches = [(group, one.nodes, False) for group, one in enumerate(cluster.groups)]
    yield "larger than the nodes that can take it", ~fits_empty_machine(jobs, cluster, stretches, contiguous=False)
    if cluster.placement == "contiguous":
        yield "too few consecutive nodes can take it", ~fits_empty_machine(jobs, cluster, stretches, contiguous=True)


def fits_empty_machine(
    jobs: Workload, cluster: Cluster, stretches: Sequence[tuple[int, int, Column | bool]], contiguous: bool
) -> Column:
    """Whether each sized job fits the machine, given as stretches (group, nodes, the jobs barred from them)."""
    by_cores, nodes, cores = jobs["any_nodes"], jobs["nodes"], jobs["cores"]
    slots, allowed = _per_group(cluster, "slots"), _allowed(jobs, cluster)
    even = _takes_even_share(jobs, cluster, nodes)
    by_group = allowed * np.where(by_cores, _cores_with_memory(jobs, cluster), even)
    counts = np.array([count for _, count, _ in stretches])
    # By [stretch, job]: the nodes or cores that one node offers, and whether it can take the core left over.
    offers = np.array([np.where(barred, 0, by_group[group]) for group, _, barred in stretches])
    wide = (offers > 0) & (slots[[group for group, _, _ in stretches]] > cores // nodes)
    wanted, wider = np.where(by_cores, cores, nodes), np.where(by_cores, 0, cores % nodes)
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
    if "any_nodes" in workload.columns:
        workload = workload.with_columns(any_nodes=np.zeros(len(workload)))
    return workload.with_columns(nodes=nodes, cores=nodes * slots)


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
    for_cores = np.ceil(jobs["cores"] / _per_group(cluster, "slots"))
    with np.errstate(divide="ignore", invalid="ignore"):
        for_memory = np.ceil(jobs["cores"] / _cores_with_memory(jobs, cluster))
        if not cluster.shared and len(cluster.groups) == 1:
            for_memory = np.ceil(jobs["memory"] / _per_group(cluster, "memory"))
        for_gpus = np.ceil(jobs["gpus"] / _per_group(cluster, "gpus"))
    return np.where(jobs["nodes"] > 0, for_cores, np.fmax(np.fmax(for_cores, for_memory), for_gpus))


def _cores_with_memory(jobs: Workload, cluster: Cluster) -> Column:
    """[group, job]: how many of the job's cores a node holds, each with its share of the memory."""
    each = _share(jobs, "memory", np.maximum(jobs["cores"], 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.fmin(_per_group(cluster, "slots"), np.floor(_per_group(cluster, "memory") / each))


def _takes_even_share(jobs: Workload, cluster: Cluster, nodes: Column) -> Column:
    """[group, job]: whether a node has the slots, memory and GPUs of one of the job's `nodes`."""
    memory, gpus = (_per_group(cluster, name) >= _share(jobs, name, nodes) for name in ("memory", "gpus"))
    return np.asarray(memory & gpus & (_per_group(cluster, "slots") >= jobs["cores"] // nodes))


def _share(jobs: Workload, resource: str, pieces: Column) -> Column:
    if resource == "gpus":
        return -(-jobs["gpus"] // pieces)
    return memory_share(np.nan_to_num(jobs["memory"]), pieces)


def _allowed(jobs: Workload, cluster: Cluster) -> Column:
    """[group, job]: whether the group is in the job's partition and has its features."""
    return _by_text(jobs["queue"], cluster.groups_of_queue) & _by_text(jobs["features"], cluster.groups_with)


def _all_if_none(groups: Column) -> Column:
    """A job that no group takes is rejected later. A recorded one still needs a size."""
    return np.where(groups.any(axis=0), groups, True)


def _by_text(texts: Column, groups_for: Callable[[str], list[bool]]) -> Column:
    distinct, codes = factorize(texts)
    return np.array([groups_for(text) for text in distinct]).T[:, codes]


def _per_group(cluster: Cluster, resource: str) -> Column:
    values = [getattr(group, resource) for group in cluster.groups]
    return np.array([[np.inf if value is None else value] for value in values], dtype=float)
