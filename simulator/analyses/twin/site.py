"""What is settled before any rule applies: the machine, the period to fit, and what the user and the files state."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from msgspec.structs import replace

from simulator.analyses.twin.hosts import MAX_PLACEMENTS, Placements, too_many_placements
from simulator.analyses.twin.parts import Stated
from simulator.analyses.twin.replay import numbered
from simulator.analyses.twin.rules.machine import Machine, infer_machine
from simulator.cluster.machine import resolve_cluster
from simulator.cluster.reservations import resolve_series
from simulator.cluster.sizing import size_jobs
from simulator.config.loading import load_config
from simulator.config.plugins import make_policy
from simulator.config.schema import Config
from simulator.runs.run import Scenario, measured_window, prepare
from simulator.runs.sources import read_workload
from workloads import InputError, Workload
from workloads._common.moments import resolve_moment
from workloads._common.units import HOUR, counted, format_duration

LEAST_JOBS = 100
_LEAD_IN = 0.05


@dataclass(frozen=True, eq=False)
class Site:
    """`config` is to be completed and stored, and `scenario` is it made concrete. The fit judges `first` to `last`."""

    config: Config
    source: Workload
    scenario: Scenario
    first: float
    last: float
    stated: Stated
    machine: Machine | None
    notes: list[str]
    machine_given: bool


def read_site(settings: Mapping[str, Any], source: Workload | None = None) -> Site:
    """`settings` are dotted config keys. `source` stands in for the log that they name."""
    names_policy = "policy" in settings
    config = load_config({} if names_policy else {"policy": "twin"}, settings)
    source = read_workload(config.workload, config.seed) if source is None else source
    if np.isnan(source["recorded_start"]).all():
        raise InputError(f"{source.name} records no start times, so there is nothing to fit. Export them with the log.")
    config = replace(config, policy=_policy(config, source))
    machine_given = bool(config.cluster.groups or config.cluster.nodes or config.slurm.conf or config.slurm.nodes)
    config, machine, notes = (config, None, []) if machine_given else _with_machine(config, source)
    log = prepare(config, source).workload
    if np.isnan(log["recorded_start"]).all():
        raise InputError("workload.transforms change the jobs, so the record no longer applies. Fit without them.")
    config, first, last = _with_period(config, log, notes)
    if np.isnan(log["limit"]).any() and config.limits.fallback is None:  # or each period would have its own
        fallback = max(1.0, float(np.where(np.isnan(log["limit"]), log["run"], log["limit"]).max()))
        config = replace(config, limits=replace(config.limits, fallback=fallback))
    scenario = numbered(prepare(config, source))
    make_policy(scenario.config.policy)  # a wrong option is refused now, not after the rules have run
    return Site(config, source, scenario, first, last, _stated(config, scenario, last), machine, notes, machine_given)


def _policy(config: Config, source: Workload) -> dict[str, Any]:
    """`twin`, around the policy that the user names or the site's files describe, if any."""
    given = {"name": config.policy} if isinstance(config.policy, str) else dict(config.policy)
    if given.get("name") != "twin":
        given = {"name": "twin", "base": config.policy}
    elif config.slurm.conf:
        given.setdefault("base", "slurm")
    base = given.get("base")
    obeys_log = (base.get("name") if isinstance(base, dict) else base) in ("slurm", "dependencies")
    has_holds = (source["eligible"] > source["submit"]).any() or source["throttle"].any() or any(source["depends"])
    return ({"name": "twin", "logged_holds": True} if has_holds and not obeys_log else {}) | given


def _with_machine(config: Config, source: Workload) -> tuple[Config, Machine | None, list[str]]:
    given = config.cluster
    if not given.cores_per_node and (placements := Placements.of(source)):
        machine = infer_machine(given, source, placements)
        return replace(config, cluster=machine.cluster), machine, []
    resolved, notes = resolve_cluster(replace(given, scale=1.0), source)[0], []
    if too_many_placements(source):
        notes.append(f"The host lists were not read, as the jobs held over {MAX_PLACEMENTS:,} nodes in all.")
    nodes = resolved.node_count
    largest = int(size_jobs(source, resolved)["nodes"][source["recorded_start"] >= 0].max())
    if largest > nodes:
        notes.append(f"The machine was enlarged by {largest / nodes - 1:.1%}, to hold the largest job that ran on it.")
    cluster = replace(given, nodes=max(nodes, largest), cores_per_node=resolved.groups[0].cores)
    return replace(config, cluster=cluster), None, notes


def _with_period(config: Config, log: Workload, notes: list[str]) -> tuple[Config, float, float]:
    """The period is the window. A run begins with it, from the jobs that were then running and waiting."""
    window, started = measured_window(config, log), log["recorded_start"] >= 0
    origin, last = float(log["submit"].min()), min(window.end, float(log["submit"].max()))
    first = max(origin, window.start)
    if config.workload.start is not None:
        first = max(first, resolve_moment(config.workload.start, log, "workload.start", config.workload.timezone))
    # A log that was cut by date holds, of the jobs submitted before the cut, only those that ended after it.
    first_end = float((log["recorded_start"] + log["run"])[started].min())
    has_lead_in = first_end - origin > max(_LEAD_IN * (last - origin), HOUR)
    if first == origin and has_lead_in and np.sum(started & (log["submit"] >= first_end)) >= LEAST_JOBS:
        first = first_end
        notes.append(f"The first {format_duration(first - origin)} are not judged, as no job of the log ends in them.")
    judged = int(np.sum(started & window.holds(log["submit"]) & (log["submit"] >= first)))
    if judged < LEAST_JOBS or last <= first:
        found = counted(judged, "job") if judged < LEAST_JOBS else "only one submit time"
        raise InputError(
            f"Too little history to fit: {log.name} has {found} with a recorded start in the period. "
            f"Give a longer log or a wider metrics.window, with at least {LEAST_JOBS} jobs submitted over time."
        )
    if first > origin:
        start = config.metrics.window.start if window.start == first else first - origin
        metrics = replace(config.metrics, window=replace(config.metrics.window, start=start))
        config = replace(config, metrics=metrics, workload=replace(config.workload, start=start))
    return config, first, last


def _stated(config: Config, scenario: Scenario, last: float) -> Stated:
    cluster, policy = scenario.config.cluster, config.policy
    series = resolve_series(cluster, scenario.workload, config.seed, config.workload.timezone)
    return Stated(
        blocks=[block for one in series for block in takewhile(lambda block: block.start <= last, one)],
        lost_hosts=bool(cluster.outages or config.slurm.events),
        caps="caps" in policy or bool(config.slurm.conf and (config.slurm.qos or config.slurm.assoc)),
        scheduler="base" in policy,
    )
