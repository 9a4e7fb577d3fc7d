"""Rejects the jobs whose limit is longer than any gap between endlessly recurring reservations."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress, pairwise
from math import inf, lcm

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Series
from simulator.cluster.sizing import fits_empty_machine
from workloads import Workload
from workloads.table import Column

_MAX_OCCURRENCES_IN_A_CYCLE = 10_000


def gap_rejections(jobs: Workload, cluster: Cluster, series: list[Series]) -> Iterator[tuple[str, Column]]:
    """For each endless reservation, the sized jobs that it and the earlier ones always bar from too many nodes."""
    endless = [one for one in series if one.first.kind == "reservation" and one.every < inf and one.until == inf]
    endless = [one for one in endless if not one.first.cores]
    for so_far, one in enumerate(endless, 1):
        fits = fits_empty_machine(
            jobs, cluster, _stretches(jobs, cluster, endless[:so_far]), cluster.placement == "contiguous"
        )
        yield f"limit longer than the gap between occurrences of {one.first.name}", ~fits


def _stretches(jobs: Workload, cluster: Cluster, series: list[Series]) -> list[tuple[int, int, Column]]:
    """The machine as stretches of like nodes: (group, nodes, the jobs that are always barred from them)."""
    kinds = np.zeros((1 + len(series), cluster.node_count), dtype=np.int32)
    kinds[0] = np.repeat(range(len(cluster.groups)), [group.nodes for group in cluster.groups])
    for covered, one in zip(kinds[1:], series, strict=True):
        covered[slice(None) if one.first.node_ids is None else list(one.first.node_ids)] = 1
    edges = [0, *(np.flatnonzero(np.diff(kinds).any(axis=0)) + 1).tolist(), cluster.node_count]
    return [
        (int(kinds[0, first]), stop - first, _too_long(jobs, list(compress(series, kinds[1:, first]))))
        for first, stop in pairwise(edges)
    ]


def _too_long(jobs: Workload, series: list[Series]) -> Column:
    gaps = np.full(len(jobs), _longest_gap(series))
    for user in {user for one in series for user in one.first.users}:
        gaps[jobs["user"] == user] = _longest_gap([one for one in series if user not in one.first.users])
    for name in {one.first.name for one in series if one.first.named}:
        gaps[jobs["reservation"] == name] = _longest_gap([one for one in series if one.first.name != name])
    return jobs["limit"] > gaps


def _longest_gap(series: list[Series]) -> float:
    """The longest time free of them all. If they share no short cycle, the shortest of their own gaps bounds it."""
    bound = min((one.every - (one.first.end - one.first.start) for one in series), default=inf)
    if len(series) < 2 or any(one.every % 1 for one in series):
        return bound
    cycle = lcm(*(int(one.every) for one in series))
    if any(cycle > _MAX_OCCURRENCES_IN_A_CYCLE * int(one.every) for one in series):
        return bound
    blocks = sorted(
        (start, start + one.first.end - one.first.start)
        for one in series
        for start in np.arange(one.first.start % one.every - one.every, 2 * cycle, one.every).tolist()
    )
    starts, ends = np.array(blocks).T
    gaps = starts[1:] - np.maximum.accumulate(ends)[:-1]
    return float(gaps[starts[1:] >= 0].max())
