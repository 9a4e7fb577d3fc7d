"""What each job asks of this cluster, and which jobs it can never run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, repeat
from math import inf
from typing import Any, Literal

import numpy as np
from msgspec.structs import fields

from simulator.core.calendar import Series
from simulator.core.cluster import Cluster
from simulator.core.views import JobView
from workloads import InputError, Workload
from workloads.settings import Duration, Settings
from workloads.table import Column
from workloads.units import format_duration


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

    def views(self, capacity: int) -> Iterator[JobView]:
        """The jobs' views, each made only when it is needed."""
        given = {**self.jobs.columns, "id": self.jobs["job_id"], "claim": np.minimum(self.jobs["cores"], capacity)}
        wanted = list(fields(JobView)[1:])
        while wanted[-1].name not in given:
            wanted.pop()
        values: list[Any] = [given[f.name].tolist() if f.name in given else repeat(f.default) for f in wanted]
        return map(JobView, count(), *values)


def size_jobs(workload: Workload, cluster: Cluster) -> Workload:
    """The workload with the fewest nodes and slots that each job holds on this cluster."""
    slots = cluster.groups[0].slots or 1
    for_cores = -(-workload["cores"] // slots)
    nodes = np.maximum(workload["nodes"], for_cores)
    recorded = workload["nodes"] > 0
    workload = workload.with_note(
        "given more nodes than in the log, to hold their cores", np.sum(recorded & (for_cores > workload["nodes"]))
    )
    workload = workload.with_note(
        "rounded up to whole nodes", np.sum((workload["cores"] > 0) & (workload["cores"] < nodes * slots))
    )
    return workload.with_columns(nodes=nodes, cores=nodes * slots)


def make_demand(workload: Workload, cluster: Cluster, limits: Limits, series: list[Series]) -> Demand:
    """Size the jobs, fill in missing limits, and reject those that can never run."""
    jobs = size_jobs(_with_limits(workload, limits), cluster)
    rejected: Counter[str] = Counter()
    possible = np.ones(len(jobs), dtype=bool)
    for reason, impossible in _impossible(jobs, cluster, series):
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


def _impossible(jobs: Workload, cluster: Cluster, series: list[Series]) -> Iterator[tuple[str, Column]]:
    yield "larger than the machine", jobs["nodes"] > cluster.node_count
    shortest_grant = np.fmin(jobs["limit"], jobs["min_limit"])
    yield "its checkpoint costs as much as its shortest run", jobs["checkpoint"] >= shortest_grant
    for one in series:
        block = one.first
        if block.kind == "reservation" and one.every < inf and one.until == inf:
            unreserved = 0 if block.node_ids is None else cluster.node_count - len(block.node_ids)
            too_long = (jobs["limit"] > one.every - (block.end - block.start)) & (jobs["nodes"] > unreserved)
            if block.users:
                too_long &= ~np.isin(jobs["user"], block.users)
            yield f"limit longer than the gap between occurrences of {block.name}", too_long
