"""Requests for particular nodes, reservations, GPU types, GRES and licences: which apply, and which cannot be met."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Series
from simulator.cluster.sizing import fits_empty_machine, parse_counts
from workloads import Workload
from workloads.table import Column, factorize


def with_known_requests(jobs: Workload, cluster: Cluster, series: list[Series]) -> Workload:
    """Note the requests of which the cluster says nothing, and give a job that requires nodes at least those."""
    groups, named = cluster.groups, {one.first.name for one in series if one.first.named}
    if not any(group.hosts for group in groups):
        for column in sorted({"required_nodes", "excluded_nodes"} & jobs.columns.keys()):
            jobs = jobs.with_note(f"have `{column}`, ignored as no group has `hosts`", np.sum(jobs[column] != ""))
            jobs = jobs.with_columns(**{column: [""] * len(jobs)})
    if "gpu_type" in jobs.columns and not any(group.gpu_types for group in groups):
        jobs = jobs.with_note("ask for a GPU type, ignored as no group has `gpu_types`", np.sum(jobs["gpu_type"] != ""))
    gres = {name for group in groups for name in group.gres}
    for column, known, what in (("gres", gres, "GRES"), ("licenses", set(cluster.licenses), "licence")):
        unknown = _map_text(jobs, column, lambda text, known=known: not parse_counts(text).keys() <= known)  # type: ignore[misc]
        jobs = jobs.with_note(f"ask for a {what} that the cluster does not list, which is not limited", np.sum(unknown))
    if named:
        unknown = _map_text(jobs, "reservation", lambda name: name not in named and name != "")
        jobs = jobs.with_note("name a reservation that is not `named` here, and run outside it", np.sum(unknown))
    if "required_nodes" not in jobs.columns:
        return jobs
    required = _map_text(jobs, "required_nodes", lambda hosts: len(cluster.nodes_named(hosts)))
    return jobs.with_columns(nodes=np.where(jobs["nodes"] > 0, jobs["nodes"], required))


def with_even_cores(jobs: Workload, cluster: Cluster) -> Workload:
    """A sized job that needs other nodes beside those that it requires has as many cores on each."""
    if "required_nodes" not in jobs.columns:
        return jobs
    required = _map_text(jobs, "required_nodes", lambda hosts: len(cluster.nodes_named(hosts)))
    step = jobs["nodes"] * np.maximum(jobs["cores_per_task"], 1)
    uneven = (required > 0) & (required < jobs["nodes"]) & (jobs["cores"] % step > 0)
    jobs = jobs.with_columns(cores=np.where(uneven, -(-jobs["cores"] // step) * step, jobs["cores"]))
    return jobs.with_note("rounded up to as many cores on each node", np.sum(uneven))


def restriction_rejections(jobs: Workload, cluster: Cluster, series: list[Series]) -> Iterator[tuple[str, Column]]:
    """Each reason for which sized jobs that fit the machine still cannot run, with the jobs that it applies to."""

    def lacks_licenses(text: str) -> bool:
        return any(count > cluster.licenses.get(name, count) for name, count in parse_counts(text).items())

    yield "needs more licences than the cluster has", _map_text(jobs, "licenses", lacks_licenses)
    unknown = _map_text(jobs, "required_nodes", lambda hosts: -1 in cluster.nodes_named(hosts))
    yield "requires a node that the cluster does not have", unknown
    named: dict[str, list[Series]] = {}
    for one in series:
        if one.first.named:
            named.setdefault(one.first.name, []).append(one)
    columns = ("required_nodes", "excluded_nodes", "reservation") if named else ("required_nodes", "excluded_nodes")
    restricted = np.zeros(len(jobs), dtype=bool)
    for column in columns:
        restricted |= _map_text(jobs, column, bool)
    alike: dict[tuple[str, ...], list[int]] = {}
    rows = np.flatnonzero(restricted & ~unknown)
    some = jobs.take(rows)
    for row, *key in zip(
        rows.tolist(), some["required_nodes"], some["excluded_nodes"], some["reservation"], strict=True
    ):
        alike.setdefault(tuple(key), []).append(row)
    off_nodes, off_reservation = np.zeros((2, len(jobs)), dtype=bool)
    for (required, excluded, reservation), members in alike.items():
        some = jobs.take(np.array(members))
        off_nodes[members] = ~_fits(some, cluster, required, excluded, None)
        if own := named.get(reservation):
            fits = np.any([_fits(some, cluster, required, excluded, one) for one in own], axis=0)
            off_reservation[members] = ~fits & (some["submit"] < max(one.last_end for one in own))
    yield "its required and excluded nodes leave it no place", off_nodes
    yield "does not fit its reservation", off_reservation


def _fits(jobs: Workload, cluster: Cluster, required: str, excluded: str, within: Series | None) -> Column:
    """Whether each job fits an empty machine, on the nodes that these leave it."""
    reserved = within.first.node_ids if within else None
    if within and within.first.cores:
        groups = tuple(replace(group, slots=min(group.slots or 1, within.first.cores)) for group in cluster.groups)
        cluster = replace(cluster, groups=groups)
    anywhere = _stretches(cluster, cluster.nodes_within("", excluded, reserved))
    if not required:
        return fits_empty_machine(jobs, cluster, anywhere, cluster.placement == "contiguous")
    only = _stretches(cluster, cluster.nodes_within(required, excluded, reserved))
    count = np.minimum(jobs["nodes"], len(cluster.nodes_named(required)))
    return fits_empty_machine(jobs, cluster, anywhere, False, (only, count))


def _stretches(cluster: Cluster, usable: Column) -> list[tuple[int, int, Column | bool]]:
    group = np.repeat(range(len(cluster.groups)), [group.nodes for group in cluster.groups])
    edges = [0, *(np.flatnonzero(np.diff(2 * group + usable)) + 1).tolist(), cluster.node_count]
    return [(int(group[first]), stop - first, not usable[first]) for first, stop in pairwise(edges)]


def _map_text(jobs: Workload, column: str, function: Callable[[str], int]) -> Column:
    """The function's value for each job's text. It is called once for each distinct one."""
    if column not in jobs.columns or not len(jobs):
        return np.full(len(jobs), function(""))
    distinct, codes = factorize(jobs[column])
    return np.array([function(text) for text in distinct])[codes]
