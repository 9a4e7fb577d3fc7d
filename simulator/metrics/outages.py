"""Finds downtime in a log: spells in which the recorded machine stood empty although jobs were waiting."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from simulator.cluster.machine import Cluster, Reservation
from workloads import InputError, Workload
from workloads._common.units import HOUR, counted, format_duration
from workloads._common.usage import Usage

SHORTEST_OUTAGE = HOUR
"""Shorter spells are taken to be the scheduler's own delays."""


def empty_spells(workload: Workload, shortest: float = SHORTEST_OUTAGE) -> list[tuple[float, float]]:
    """Each (start, end) of at least `shortest` seconds in which no job ran and an eligible one waited throughout."""
    jobs = workload.take(~np.isnan(workload["recorded_start"]))
    if not len(jobs):
        raise InputError(f"{workload.name} records no start times, so it shows no outages. Leave out --infer-outages.")
    start = jobs["recorded_start"]
    running = Usage.of(start, start + jobs["run"])
    waiting = Usage.of(np.minimum(np.fmax(jobs["submit"], jobs["eligible"]), start), start)
    times = np.union1d(running.times, waiting.times)
    # Before the first start, a log that was cut by date lacks the jobs that were running.
    stalled = (running.at(times) == 0) & (waiting.at(times) > 0) & (times >= start.min())
    edges = times[np.diff(stalled, prepend=False)].reshape(-1, 2)
    return [(begin, end) for begin, end in edges.tolist() if end - begin >= shortest]


def with_inferred_outages(cluster: Cluster, workload: Workload) -> tuple[Cluster, list[str]]:
    """The cluster with the log's empty spells as reservations of all nodes, and a sentence that says so.

    They are reservations, not failures, as most downtime is announced and no recorded job was running then.
    """
    spells, origin = empty_spells(workload), float(workload["submit"].min())
    if not spells:
        return cluster, [
            "No outage was inferred: the recorded machine never stood empty for an hour with jobs waiting."
        ]
    inferred = tuple(
        Reservation(start - origin, end - start, name=f"inferred outage {number}")
        for number, (start, end) in enumerate(spells, 1)
    )
    total = format_duration(sum(end - start for start, end in spells))
    return replace(cluster, reservations=cluster.reservations + inferred), [
        f"Inferred {counted(len(spells), 'outage')}, {total} in all, from spells in which the recorded "
        "machine stood empty with jobs waiting."
    ]
