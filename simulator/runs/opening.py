"""A run that begins part of the way through a log, from the state that the log records."""

from __future__ import annotations

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.engine import Engine
from simulator.core.followers import start_unasked
from simulator.core.jobs import Jobs
from simulator.core.views import job_views
from workloads import InputError, Workload
from workloads.table import Column


def unfinished_at(workload: Workload, start: float) -> Workload:
    """Without the jobs that had ended by then. A job with no recorded start is taken to be waiting."""
    ended = (workload["recorded_start"] < start) & (workload["recorded_start"] + workload["run"] <= start)
    if ended.all():
        raise InputError(f"workload.start: every job of {workload.name} had ended by then. Give an earlier time.")
    return workload.keep(~ended, "had ended by workload.start")


def running_at(log: Workload, start: float) -> Column:
    """The rows of the jobs that were running then, in the order in which they started."""
    rows = np.flatnonzero((log["recorded_start"] < start) & (log["recorded_start"] >= log["submit"]))
    return rows[np.argsort(log["recorded_start"][rows], kind="stable")]


def start_running(
    engine: Engine, jobs: Jobs, log: Workload, rows: Column, cluster: Cluster, capacity: int
) -> list[int]:
    """Start each job at its recorded time, on its recorded nodes if it can be. Return the rows that found no room."""
    running, left = log.take(rows), []
    recorded = zip(
        *(running[name].tolist() for name in ("run", "recorded_start", "recorded_hosts", "recorded_queue")), strict=True
    )
    for view, (work, start, hosts, queue) in zip(job_views(running, rows, capacity), recorded, strict=True):
        engine.set_time(start)
        job = jobs.add(view, work)
        chosen = queue if queue != view.queue and queue in view.queue.split(",") else None
        nodes = cluster.nodes_named(hosts) if hosts and cluster.groups[0].hosts else None
        if not start_unasked(jobs, job, nodes, "already running", chosen):
            jobs.discard(job)
            left.append(view.index)
    return left
