"""What each job asks of this cluster, and which jobs it can never run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from simulator.cluster.gaps import gap_rejections
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Series
from simulator.cluster.restrictions import restriction_rejections, with_even_cores, with_known_requests
from simulator.cluster.sizing import size_jobs, size_rejections
from workloads import InputError, Workload
from workloads._common.settings import Duration, Settings
from workloads._common.units import format_duration
from workloads.table import Column


class Limits(Settings, frozen=True):
    """What time limits do."""

    overrun: Literal["keep", "kill"] = "keep"
    """Whether a job that passes its limit runs on, or ends there as `timeout`."""
    fallback: Duration | None = None
    """The limit of a job that has none; by default the longest limit in the log, or such a job's run time if longer."""

    def __post_init__(self) -> None:
        if self.fallback == 0:
            raise InputError("`fallback` must be above 0")


@dataclass(frozen=True)
class Demand:
    """The jobs to simulate, in submit order, with `nodes`, `cores` and `limit` as they apply on the cluster."""

    jobs: Workload
    rejected: Counter[str]


def make_demand(workload: Workload, cluster: Cluster, limits: Limits, series: list[Series]) -> Demand:
    """Size the jobs, fill in missing limits, and reject those that can never run."""
    jobs = with_known_requests(_as_requested(_with_limits(workload, limits), cluster), cluster, series)
    jobs = with_even_cores(size_jobs(jobs, cluster), cluster)
    rejected: Counter[str] = Counter()
    possible = np.ones(len(jobs), dtype=bool)
    for reason, impossible in _rejections(jobs, cluster, series):
        rejected += Counter({reason: int(np.sum(impossible & possible))})
        possible &= ~impossible
    rows = np.flatnonzero(possible)
    jobs = jobs.take(rows[np.argsort(jobs["submit"][rows], kind="stable")])
    effect = "keep their run time" if limits.overrun == "keep" else "are killed there"
    jobs = jobs.with_note(f"run past their limit and {effect}", int(np.sum(jobs["run"] > jobs["limit"])))
    return Demand(jobs, rejected)


def _with_limits(workload: Workload, limits: Limits) -> Workload:
    missing = np.isnan(workload["limit"])
    if not missing.any():
        return workload
    fallback = limits.fallback or max(1.0, float(np.where(missing, workload["run"], workload["limit"]).max()))
    note = f"have no time limit and get {format_duration(fallback)} (limits.fallback)"
    return workload.with_columns(limit=np.where(missing, fallback, workload["limit"])).with_note(note, missing.sum())


def _as_requested(workload: Workload, cluster: Cluster) -> Workload:
    """A job that asked for cores is not held to the nodes that it once got, unless they are like whole nodes here."""
    if cluster.shared and "requested_cores" in workload.columns:
        asked = workload["exclusive"] & (workload["requested_cores"] > 0)  # its cores are those of the nodes it got
        workload = workload.with_columns(cores=np.where(asked, workload["requested_cores"], workload["cores"]))
    if "any_nodes" not in workload.columns or (len(cluster.groups) == 1 and not cluster.shared):
        return workload
    return workload.with_columns(nodes=np.where(workload["any_nodes"] & (workload["cores"] > 0), 0, workload["nodes"]))


def _rejections(jobs: Workload, cluster: Cluster, series: list[Series]) -> Iterator[tuple[str, Column]]:
    if "rejection" in jobs.columns:
        for reason in sorted(set(jobs["rejection"]) - {""}):
            yield reason, jobs["rejection"] == reason
    yield from size_rejections(jobs, cluster)
    yield from restriction_rejections(jobs, cluster, series)
    shortest_grant = np.fmin(jobs["limit"], jobs["min_limit"])
    yield "its checkpoint costs as much as its shortest run", jobs["checkpoint"] >= shortest_grant
    yield from gap_rejections(jobs, cluster, series)
