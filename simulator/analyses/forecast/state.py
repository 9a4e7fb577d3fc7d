"""The site as it is now: its machine and rules, its live jobs, and the past jobs that futures are drawn from."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace as replace_fields
from datetime import UTC, datetime
from math import inf
from typing import Any

import numpy as np
from msgspec.structs import replace

from simulator.analyses.forecast.history import UNFINISHED
from simulator.analyses.forecast.site import outages_at, submit_limits, with_past_usage
from simulator.cluster.machine import Cluster, Outage
from simulator.config.schema import Config, MetricsSettings
from simulator.config.slurm.files import FILE_KEYS
from simulator.runs.run import prepare
from workloads import InputError, Workload
from workloads._common.moments import resolve_moment
from workloads._common.units import DAY, format_duration
from workloads.slurm.queue import Queue
from workloads.table import Column

HORIZON = 365 * DAY
_LAST = "+horizon"


@dataclass(frozen=True, eq=False)
class State:
    """`jobs` has the past jobs, the queue's and those asked about; `role` tells which each is."""

    now: float
    config: Config
    """Resolved, with dates in place of offsets, and without `outages`."""
    jobs: Workload
    role: Column
    """ended, unfinished (but not in the queue), running, suspended, pending, held or asked."""
    outages: list[tuple[Outage, float]]
    """Those that Slurm's files show in force, each with its start. Their ends are not known yet."""
    assumed: list[str]

    def rows(self, *roles: str) -> Column:
        """Return the rows of the jobs in these roles."""
        return np.flatnonzero(np.isin(self.role, roles))


def state_of(config: Config, queue: Queue, past: Workload | None, asked: Queue | None) -> State:
    """Apply the config and the site's files to all the jobs."""
    now, parts = queue.now, [part for part in (past, queue.jobs, asked.jobs if asked else None) if part is not None]
    if past is None and not (config.slurm.conf or config.cluster.groups or config.cluster.nodes or config.slurm.nodes):
        raise InputError(
            "A queue does not show the machine. Give --slurm-conf, --nodes, a config, or a log in --trace."
        )
    jobs = _joined(parts, now)
    files = replace(config.slurm, events=None)
    if any(getattr(files, key) for key in FILE_KEYS) or submit_limits(config):  # Slurm has accepted the queue's jobs
        files = replace(files, too_long="run", not_allowed="run")
    source = replace(config.workload, start=None, feedback=False)
    scenario = prepare(replace(config, metrics=MetricsSettings(), workload=source, slurm=files), jobs)
    jobs = scenario.workload.take(np.flatnonzero(scenario.workload["job_id"] != _LAST))
    ids = [str(name) for name in jobs["job_id"].tolist()]
    roles = {str(name): "asked" for name in (asked.jobs["job_id"].tolist() if asked else ())} | _roles(queue.jobs)
    if lost := roles.keys() - set(ids):
        raise InputError(f"The config's transforms drop or split {len(lost):,} of the queue's jobs. Leave those out.")
    earlier = np.where(np.isin(jobs["recorded_state"], UNFINISHED), "unfinished", "ended")
    role = np.array([roles.get(name, other) for name, other in zip(ids, earlier.tolist(), strict=True)], dtype=object)
    zone = config.workload.timezone
    cluster = _with_dates(scenario.config.cluster, now, scenario.workload, zone)
    outages = [
        (outage, resolve_moment(outage.start, jobs, "slurm.events", zone))
        for outage in outages_at(now, config, cluster, scenario.workload)
    ]
    jobs, notes = _with_limits(jobs, role, config.limits.fallback)
    jobs = replace_fields(jobs, columns={**jobs.columns, "job_id": np.array(ids, dtype=object)}, skipped={}, notes={})
    jobs, guessed = _with_memory(jobs, role, queue, cluster)
    ended, running = (jobs.take(np.flatnonzero(role == name)) for name in ("ended", "running"))
    policy = with_past_usage(scenario.config.policy, ended, running, now)
    workload = replace(scenario.config.workload, start=as_date(now))
    resolved = replace(scenario.config, cluster=cluster, policy=policy, workload=workload)
    # A replay leaves drained nodes in service, and says so. A forecast does not.
    assumed = [note for note in scenario.assumed if "as down or drained are in service" not in note]
    return State(now, resolved, jobs, role, outages, assumed + notes + guessed)


def as_date(time: float) -> str:
    """Write a time as a config takes it."""
    return datetime.fromtimestamp(time, UTC).isoformat()


def _joined(parts: list[Workload], now: float) -> Workload:
    """One more job, far ahead, keeps the site's coming reservations from being dropped as outside the log."""
    last = Workload.from_columns({"job_id": [_LAST], "submit": [now + HORIZON], "run": [0], "limit": [1], "nodes": [1]})
    parts = [*parts, last]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
    columns["job_id"] = np.array([str(name) for name in columns["job_id"].tolist()], dtype=object)
    return replace_fields(parts[0], columns=columns, skipped={}, notes={}, sha256="")


def _roles(queue: Workload) -> dict[str, str]:
    """A job that depends on a held one is as good as held."""
    ids = [str(name) for name in queue["job_id"].tolist()]
    roles = dict(zip(ids, queue["recorded_state"].tolist(), strict=True))
    held: set[str] = set()
    for name, array, depends in zip(ids, queue["array"].tolist(), queue["depends"].tolist(), strict=True):
        blocked = [term.partition(":")[2].partition("+")[0] in held for term in re.split("[,?]", depends)]
        if roles[name] == "held" or (all(blocked) if "?" in depends else any(blocked)):
            roles[name] = "held"
            held |= {name, array or name}
    return roles


def _with_dates(cluster: Cluster, now: float, jobs: Workload, zone: str | None) -> Cluster:
    """An offset counts from the first submission, which differs from future to future. What is over is dropped."""
    kept: dict[str, list[Any]] = {"reservations": [], "outages": []}
    for section, periods in kept.items():
        for period in getattr(cluster, section):
            start = resolve_moment(period.start, jobs, f"cluster.{section}", zone)
            until = inf if period.until is None else resolve_moment(period.until, jobs, f"cluster.{section}", zone)
            if (until if period.every else start) + period.duration > now:
                periods.append(replace(period, start=as_date(start), until=as_date(until) if until < inf else None))
    return replace(cluster, **{section: tuple(periods) for section, periods in kept.items()})


def _with_limits(jobs: Workload, role: Column, fallback: float | None) -> tuple[Workload, list[str]]:
    missing = np.isnan(jobs["limit"])
    limit = fallback or float(np.where(missing, 2 * jobs["run"], jobs["limit"]).max(initial=0)) or DAY
    count = np.sum(missing & ~np.isin(role, ("ended", "unfinished")))
    notes = [f"{count:,} jobs have no time limit and get {format_duration(limit)} (limits.fallback)."] * bool(count)
    return jobs.with_columns(limit=np.where(missing, limit, jobs["limit"])), notes


def _with_memory(jobs: Workload, role: Column, queue: Queue, cluster: Cluster) -> tuple[Workload, list[str]]:
    """Read squeue's MIN_MEMORY as past jobs asked for that amount, or else as the nodes' memory per core allows."""
    shown = dict(zip(map(str, queue.jobs["job_id"].tolist()), queue.min_memory.tolist(), strict=True))
    amount = np.array([shown.get(name, np.nan) for name in jobs["job_id"].tolist()])
    nodes = np.maximum(jobs["nodes"], 1)
    cores = np.maximum(jobs["cores"], nodes)
    telling = (role == "ended") & (cores > nodes) & (jobs["memory"] > 0)
    by_core, by_node = (Counter((jobs["memory"] / size)[telling].round().tolist()) for size in (cores, nodes))
    most = max((group.memory or 0) / group.cores for group in cluster.groups)
    per_core = np.array([(by_core[one], one <= most) > (by_node[one], False) for one in amount.round().tolist()], bool)
    memory = np.where(amount > 0, amount * np.where(per_core, cores, nodes), jobs["memory"])
    doubtful = (amount > 0) & (cores > nodes)
    note = (
        f"squeue does not say what MIN_MEMORY is for. It is read as per CPU for {np.sum(doubtful & per_core):,} jobs, "
        f"and per node for {np.sum(doubtful & ~per_core):,}; `scontrol show job` tells."
    )
    return jobs.with_columns(memory=memory), [note] * bool(doubtful.any() and most)
