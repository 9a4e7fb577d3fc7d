"""What a forecast takes from a Slurm site beyond a run's rules: the nodes that are out, past usage and job limits."""

import re
from collections import Counter
from collections.abc import Mapping
from math import exp, inf, log
from typing import Any

import numpy as np

from simulator.cluster.machine import Cluster, Outage
from simulator.config.schema import Config
from simulator.config.slurm.calendar import SiteCalendar
from workloads import Workload
from workloads._common.dates import parse_date
from workloads._common.units import DAY, WEEK, parse_duration
from workloads.slurm.conf import read_conf
from workloads.slurm.reservations import NodeEvent, read_events
from workloads.transforms import apply_transforms

_BILLED = {"cpu": "cores", "mem": "memory", "node": "nodes", "gres/gpu": "gpus"}
_MOST_DECAY, _MOST_USAGE = 100, 1e15
_OUT = re.compile("DOWN|DRAIN|FAIL")


def slurm_options(policy: Any) -> dict[str, Any] | None:
    """Return the options of `slurm`, also where that is a base; None if the policy has no such part."""
    given = dict(policy) if isinstance(policy, Mapping) else {"name": policy}
    return given if given.get("name") == "slurm" else slurm_options(given["base"]) if "base" in given else None


def with_options(policy: Any, **options: Any) -> Any:
    """Return the policy with these options given to `slurm`, if it has that part."""
    given = dict(policy) if isinstance(policy, Mapping) else {"name": policy}
    if given.get("name") == "slurm":
        return given | options
    return given | {"base": with_options(given["base"], **options)} if "base" in given else policy


def backfill_interval(policy: Any) -> float:
    """Return the seconds between the backfill passes of the policy's `slurm` part; infinity if it has none."""
    given = policy if isinstance(policy, Mapping) else {"name": policy}
    if given.get("name") == "slurm":
        return parse_duration(given.get("bf_interval", 30))
    return backfill_interval(given["base"]) if "base" in given else inf


def outages_at(now: float, config: Config, cluster: Cluster, jobs: Workload) -> tuple[Outage, ...]:
    """Return the outages that the site's events, or its list of nodes, show in force. Their durations mean nothing."""
    files, zone = config.slurm, config.workload.timezone
    name = read_conf(files.conf).settings.text("clustername") if files.conf and files.events else ""
    recorded = read_events(files.events, name, zone) if files.events else []
    since = {event.host: event.start for event in recorded if event.start <= now < event.end}
    for host, line in (read_conf(files.nodes).node_lines if files.nodes else {}).items():
        if _OUT.search(line.text("state_now")):
            since.setdefault(host, min(_dated(line.text("reason"), zone) or now - DAY, now))
    # The queue shows which jobs survived, so none is killed.
    events = [NodeEvent(host, start, inf, False, f"out since {start:.0f}") for host, start in since.items()]
    return SiteCalendar(cluster, jobs, zone).outages(events, requeue=True)


def _dated(reason: str, zone: str | None) -> float | None:
    found = re.search(r"@(\d{4}-\d\d-\d\dT[\d:]{8})\]", reason)
    return parse_date(found[1], zone) if found else None


def with_past_usage(policy: Any, ended: Workload, running: Workload, now: float) -> Any:
    """Return the policy with each user's usage: as sshare gave it for `now`, or else from the jobs that have ended.

    A run begins at the oldest running job's start, and charges the running jobs itself. So their part of sshare's usage
    is taken off, and the rest is dated back to then.
    """
    options = slurm_options(policy) or {}
    if not options.get("weights", {}).get("fair_share"):
        return policy
    associations = {(one["account"], one.get("user", "")): one for one in options.get("associations", ())}
    rate = log(2) / (parse_duration(options.get("half_life", WEEK)) or inf)
    usage = Counter({key: one["usage"] for key, one in associations.items() if one.get("usage")})
    usage = usage - _usage(running, options, rate, now) if usage else _usage(ended, options, rate, now)
    growth = exp(min(rate * (now - running["recorded_start"].min(initial=now)), _MOST_DECAY))
    given = {(account, user): {"account": account, "user": user} for account, user in usage} | associations
    dated_back = [one | {"usage": min(float(usage[key]) * growth, _MOST_USAGE)} for key, one in given.items()]
    return with_options(policy, associations=dated_back)


def _usage(jobs: Workload, options: dict[str, Any], rate: float, now: float) -> Counter[tuple[str, str]]:
    """Billing-seconds by account and user, decayed until `now`."""
    age, seconds = now - np.fmax(jobs["recorded_start"], jobs["submit"]), jobs["run"]
    if rate:
        seconds = (np.exp(rate * (seconds - age)) - np.exp(-rate * age)) / rate
    factors = [options.get("qos", {}).get(name, {}).get("usage_factor", 1) for name in jobs["qos"].tolist()]
    amounts = (seconds * factors * _billing(jobs, options)).tolist()
    usage: Counter[tuple[str, str]] = Counter()
    for account, user, amount in zip(jobs["account"].tolist(), jobs["user"].tolist(), amounts, strict=True):
        usage[account or "root", user or "?"] += amount
    return usage


def _billing(jobs: Workload, options: dict[str, Any]) -> np.ndarray:
    billing = np.maximum(jobs["cores"], jobs["nodes"]).astype(float)
    used = np.where(jobs["recorded_queue"] != "", jobs["recorded_queue"], jobs["queue"])
    combine = np.max if "max_tres" in options.get("priority_flags", ()) else np.sum
    for name, partition in options.get("partitions", {}).items():
        if weights := partition.get("billing"):
            rows = used == name
            terms = [weights.get(tres, 0) * np.nan_to_num(jobs[column][rows]) for tres, column in _BILLED.items()]
            billing[rows] = combine(terms, axis=0)
    return billing


def submit_limits(config: Config) -> list[dict[str, Any]]:
    """Return the options of the transforms that hold jobs to a site's limits."""
    return [
        one["submit_limits"] for one in config.workload.transforms if isinstance(one, dict) and "submit_limits" in one
    ]


def refusal(config: Config, job: Workload) -> str | None:
    """Return why the site's limits would refuse this one job, if they would."""
    strict = [{"submit_limits": one | {"too_long": "reject", "not_allowed": "reject"}} for one in submit_limits(config)]
    return "".join(apply_transforms(job, strict, config.seed)["rejection"]) or None
