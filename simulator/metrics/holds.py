"""Finds starts that the log's eligible times and dependencies would have barred."""

import re

import numpy as np

from simulator.core.schedule import Schedule
from workloads import Workload

_AWAITED_END = re.compile(r"after(?:any|ok|notok):([^,]+)")


def ignored_holds(schedule: Schedule, jobs: Workload) -> list[str]:
    """A warning if any job started too early. `jobs` are those that the schedule's `job` refers to."""
    if not {"eligible", "depends"} & jobs.columns.keys():
        return []
    job, start = schedule["job"][schedule.first_rows], schedule["start"][schedule.first_rows]
    depends = jobs["depends"][job]
    # Where the dependencies are known, the recorded eligible time is only what they once led to.
    early = (start < jobs["eligible"][job]) & (depends == "")
    if len(dependent := np.flatnonzero(depends != "")):
        ends = dict(zip(map(str, schedule["job_id"].tolist()), schedule["end"].tolist(), strict=True))
        for row in dependent:
            early[row] = all(_any_unfinished(terms, ends, start[row]) for terms in depends[row].split("?"))
    if not early.any():
        return []
    return [
        f"{np.sum(early):,} jobs started before they were eligible, or before a job that they depend on had ended. "
        "To hold them, use --policy dependencies --set policy.base=YOUR_POLICY, or --policy slurm."
    ]


def _any_unfinished(terms: str, ends: dict[str, float], time: float) -> bool:
    return any(ends.get(target, time) > time for listed in _AWAITED_END.findall(terms) for target in listed.split(":"))
