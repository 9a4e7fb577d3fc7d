"""The machine: its nodes, their kinds, the partitions, and whether jobs share nodes, from the log's host lists."""

from collections import defaultdict
from dataclasses import dataclass, replace as replace_fields

import numpy as np
from msgspec.structs import replace

from simulator.analyses.twin.hosts import Placements
from simulator.analyses.twin.record import members_of
from simulator.cluster.machine import Cluster, NodeGroup, Partition
from workloads import Workload
from workloads._common.hostlist import compress_hostlist
from workloads._common.usage import Usage
from workloads.table import Column, factorize

_SLIVER = 0.005
"""Levels that a host had for less of its busy time are taken for records that overlap by mistake."""
_LEAST_JOBS = 10
_OFTEN_FULL = 0.25
_NEAR = 1.5
_REVISITS = 10


@dataclass(frozen=True)
class Machine:
    """`jobs` and `sharing` have, for each group, the jobs that ran on it and the share of busy time with several."""

    cluster: Cluster
    jobs: list[int]
    sharing: list[float]


def infer_machine(given: Cluster, jobs: Workload, placements: Placements) -> Machine:
    """A host has as much as it was seen to hold at once, or as much as its namesakes if it was seldom full."""
    names, job, host = placements.names, placements.job, placements.host
    if (
        jobs["requeue"].mean() < 0.5
    ):  # the attempts of a requeued job are joined, so when it held its hosts is not known
        placements = replace_fields(placements, end=np.where(jobs["requeue"][job], placements.start, placements.end))
    of_host = members_of(host)
    families = factorize(np.array([name.rstrip("0123456789") for name in names], dtype=object))[1]
    spells = [_spells(placements, rows, np.ones(len(job))) for rows in of_host]
    several, busy = np.array([(time[level > 1].sum(), time.sum()) for level, time in spells]).T
    shared = bool(several.sum() > 2 * _SLIVER * busy.sum()) if given.shared is None else given.shared
    cores = _sizes(placements, of_host, families, np.maximum(jobs["cores"], 1), 1, shared)
    gpus = _sizes(placements, of_host, families, jobs["gpus"], 0, shared)
    memory = _peaks(placements, of_host, np.nan_to_num(jobs["memory"])[job] / placements.width, shared)[0]
    kinds = np.unique(np.array([families, cores, gpus]), axis=1, return_inverse=True)[1].ravel()
    queues = _queues_of_hosts(jobs, placements, kinds)
    most_memory = np.array([memory[hosts].max() for hosts in members_of(kinds)])[kinds]
    alike: dict[tuple[int, int, int, int, tuple[str, ...]], list[int]] = defaultdict(list)
    for number in range(len(names)):
        memory_class = round(np.log2(1 + most_memory[number])) if shared else 0
        alike[int(gpus[number]), len(queues[number]), int(cores[number]), memory_class, queues[number]].append(number)
    groups: list[NodeGroup] = []
    members: dict[str, list[str]] = defaultdict(list)
    # Plain nodes come first, so that jobs which can run anywhere leave the special ones free.
    ordered = sorted(alike.items())
    for (gpu_count, _, core_count, _, in_queues), hosts in ordered:
        listed = [names[number] for number in hosts]
        group = NodeGroup(
            nodes=len(hosts),
            cores=core_count,
            name=_group_name(listed, core_count, [group.name for group in groups]),
            hosts=compress_hostlist(listed),
            memory=(float(np.ceil(most_memory[hosts].max())) or None) if shared else None,
            gpus=gpu_count if gpus.any() else None,
        )
        groups.append(group)
        for queue in in_queues:
            members[queue].append(group.name)
    partitions = given.partitions or _partitions(members, groups, jobs)
    placement = given.placement or ("best_fit" if shared else None)
    return Machine(
        replace(given, groups=tuple(groups), partitions=partitions, shared=shared, placement=placement),
        [len(np.unique(job[np.isin(host, hosts)])) for _, hosts in ordered],
        [float(several[hosts].sum() / max(busy[hosts].sum(), 1)) for _, hosts in ordered],
    )


def _spells(placements: Placements, rows: Column, amount: Column) -> tuple[Column, Column]:
    """The levels above 0 that one host held, and for how long."""
    levels, time = Usage.of(placements.start[rows], placements.end[rows], amount[rows]).spells(-np.inf, np.inf)
    return levels[levels > 1e-6], time[levels > 1e-6]


def _peaks(placements: Placements, of_host: list[Column], amount: Column, shared: bool) -> tuple[Column, Column]:
    """The most that each host held, and the share of its busy time for which it did."""
    peaks, full = np.array([amount[rows].max() for rows in of_host], dtype=float), np.ones(len(of_host))
    for number in np.flatnonzero(peaks):
        levels, time = _spells(placements, of_host[number], amount)
        if len(levels):
            if shared:
                peak = np.quantile(levels, 1 - _SLIVER, weights=time, method="inverted_cdf")
                peaks[number] = max(peaks[number], round(float(peak), 3))
            full[number] = time[levels >= peaks[number]].sum() / time.sum()
    return peaks, full


def _sizes(
    placements: Placements, of_host: list[Column], families: Column, totals: Column, least: int, shared: bool
) -> Column:
    """Each host's cores or GPUs. A job of several hosts may lie unevenly, so it proves only `least` on each."""
    job, host, width = placements.job, placements.host, placements.width
    sizes, full = _peaks(placements, of_host, np.where(width == 1, totals[job], least), shared)
    often_full = (full >= _OFTEN_FULL) & (np.bincount(host[width == 1], minlength=len(sizes)) >= _LEAST_JOBS)
    sizes = _like_namesakes(sizes, families, often_full)
    unheld = (np.bincount(job, sizes[host], len(totals)) < totals)[job]
    if unheld.any():
        even = _peaks(placements, of_host, totals[job] / width, shared)[0]
        sizes[host[unheld]] = np.maximum(sizes, np.ceil(even))[host[unheld]]
        sizes = _like_namesakes(sizes, families, often_full | (np.bincount(host[unheld], minlength=len(sizes)) > 0))
    return sizes.astype(np.int64)


def _like_namesakes(sizes: Column, families: Column, often_full: Column) -> Column:
    """Raise each size to the next that is sure in its family: the largest, or one at which two hosts were often full.

    A family that was seldom full gets the next size that is sure anywhere, if that is near.
    """

    def sure_among(hosts: Column) -> Column:
        seen, counts = np.unique(sizes[hosts[often_full[hosts]]], return_counts=True)
        return np.asarray(seen[counts > 1])

    raised, anywhere = sizes.copy(), sure_among(np.arange(len(sizes)))
    for hosts in members_of(families):
        largest = sizes[hosts].max()
        near = anywhere[(anywhere >= largest) & (anywhere <= _NEAR * largest)]
        if len(near) and not often_full[hosts[sizes[hosts] == largest]].any():
            largest = near[0]
        sure = np.union1d(sure_among(hosts), largest)
        raised[hosts] = sure[np.searchsorted(sure, sizes[hosts])]
    return raised


def _queues_of_hosts(jobs: Workload, placements: Placements, kinds: Column) -> list[tuple[str, ...]]:
    """A queue has all hosts of a kind that it used, unless it kept returning to just some of them."""
    got = np.where(jobs["recorded_queue"] != "", jobs["recorded_queue"], jobs["queue"])
    names, codes = factorize(got[placements.job])
    queues: list[list[str]] = [[] for _ in kinds]
    for name, rows in sorted(zip(names, members_of(codes), strict=True), key=lambda pair: pair[0]):
        visits = np.bincount(placements.host[rows], minlength=len(kinds))
        seen, count = np.bincount(kinds, visits > 0), np.bincount(kinds)
        some = (np.bincount(kinds, visits) >= _REVISITS * seen) & (count - seen >= np.maximum(2, count / 10))
        for number in np.flatnonzero((visits > 0) | ((seen > 0) & ~some)[kinds]) if name and "," not in name else ():
            queues[number].append(name)
    return [tuple(names) for names in queues]


def _partitions(members: dict[str, list[str]], groups: list[NodeGroup], jobs: Workload) -> tuple[Partition, ...]:
    """Jobs of a queue that was never seen on a host may run anywhere."""
    partitions = tuple(Partition(queue, tuple(names)) for queue, names in members.items())
    unseen = {name for queue in set(jobs["queue"].tolist()) for name in queue.split(",")} - set(members)
    everywhere = Partition("other queues", tuple(group.name for group in groups), default=True)
    return (*partitions, everywhere) if partitions and unseen else partitions


def _group_name(hosts: list[str], cores: int, taken: list[str]) -> str:
    stems = {host.rstrip("0123456789").rstrip("-_.") for host in hosts}
    name = stems.pop() if len(stems) == 1 and all(stems) else f"{cores}-core"
    return next(one for one in (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3))) if one not in taken)
