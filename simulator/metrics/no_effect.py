"""Warnings about inputs that had no effect: requests that the cluster does not model, and periods outside the run."""

import math

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.core.schedule import Schedule
from workloads import Workload
from workloads._common.moments import describe_span, resolve_moment
from workloads._common.units import counted

_NAMES_SHOWN = 3


def missing_resources(jobs: Workload, cluster: Cluster) -> list[str]:
    """A warning for each resource that jobs ask for and that the cluster does not state, so that it limits no job.

    GPUs are left to `size_warnings`.
    """
    groups = cluster.groups
    asking: dict[tuple[str, str], int] = {}
    if cluster.shared and all(group.memory is None for group in groups):  # on whole nodes, jobs do not compete for it
        asking["memory", "the node groups `memory`"] = int(np.count_nonzero(jobs["memory"] > 0))
    if "features" in jobs.columns and all(group.features is None for group in groups):
        asking["features", "the node groups `features`"] = int(np.count_nonzero(jobs["features"]))
    if "gres" in jobs.columns and not any(group.gres for group in groups):
        asking["other GRES", "the node groups `gres`"] = int(np.count_nonzero(jobs["gres"]))
    if "licenses" in jobs.columns and not cluster.licenses:
        asking["licences", "the cluster `licenses`"] = int(np.count_nonzero(jobs["licenses"]))
    return [
        f"{counted(count, 'job')} asked for {what}, which the cluster does not have, and ran without waiting for that. "
        f"Give {where}."
        for (what, where), count in asking.items()
        if count
    ]


def missed_periods(schedule: Schedule, jobs: Workload, cluster: Cluster, timezone: str | None) -> list[str]:
    """A warning about the reservations and outages that lie wholly before the first submit or after the last end."""
    if not (cluster.reservations or cluster.outages) or not len(jobs):
        return []
    first, last = jobs["submit"].min(), schedule["end"].max(initial=jobs["submit"].max())
    missed = []
    for section in ("reservations", "outages"):
        for position, period in enumerate(getattr(cluster, section)):
            key = f"cluster.{section}[{position}]"
            start = resolve_moment(period.start, jobs, key, timezone)
            until = math.inf if period.until is None else resolve_moment(period.until, jobs, key, timezone)
            if period.every and start + period.duration <= first:  # on to its first occurrence that ends later
                start += period.every * ((first - start - period.duration) // period.every + 1)
            if start + period.duration <= first or start >= until or start > last:
                missed.append(f"{key} ({period.name})" if period.name else key)
    if not missed:
        return []
    names = ", ".join(missed[:_NAMES_SHOWN]) + (
        f" and {len(missed) - _NAMES_SHOWN} more" if missed[_NAMES_SHOWN:] else ""
    )
    return [f"No job was there during {names}: the log's submits span {describe_span(jobs)}. Check `start`."]
