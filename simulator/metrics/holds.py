"""Warns of starts that the log's eligible times and dependencies would have barred, and of jobs that limits changed."""

import re
from collections import defaultdict

import numpy as np

from simulator.core.schedule import Schedule
from workloads import Workload
from workloads._common.units import counted
from workloads.table import OVER_TIME_LIMIT

_AWAITED_END = re.compile(r"after(?:any|ok|notok):([^,]+)")


def ignored_holds(schedule: Schedule, jobs: Workload) -> list[str]:
    """Return a warning if any job started too early. `jobs` are those that the schedule's `job` refers to."""
    if not {"eligible", "depends"} & jobs.columns.keys():
        return []
    job, start = schedule["job"][schedule.first_rows], schedule["start"][schedule.first_rows]
    depends = jobs["depends"][job]
    # Where the dependencies are known, the recorded eligible time is only what they once led to.
    early = (start < jobs["eligible"][job]) & (depends == "")
    if len(dependent := np.flatnonzero(depends != "")):
        ends = _ends(schedule, jobs)
        for row in dependent:
            early[row] = all(_any_unfinished(terms, ends, start[row]) for terms in depends[row].split("?"))
    if not early.any():
        return []
    return [
        f"{np.sum(early):,} jobs started before they were eligible, or before a job that they depend on had ended. "
        "To hold them, use --policy dependencies --set policy.base=YOUR_POLICY, or --policy slurm."
    ]


def over_time_limit(jobs: Workload) -> list[str]:
    """Return a warning that counts the jobs which asked for more time than the site allows, if there are any."""
    found = [
        f"{counted(count, 'job')} {note}" for note, count in jobs.notes.items() if note.startswith(OVER_TIME_LIMIT)
    ]
    return [f"{'; '.join(found)}. Choose what becomes of them with slurm.too_long."] if found else []


def _ends(schedule: Schedule, jobs: Workload) -> dict[str, float]:
    """When each job, and each array, ended."""
    ends, arrays = schedule["end"].tolist(), defaultdict[str, float](float)
    for array, end in zip(jobs["array"][schedule["job"]].tolist(), ends, strict=True):
        arrays[array] = max(arrays[array], end)
    return arrays | dict(zip(map(str, schedule["job_id"].tolist()), ends, strict=True))


def _any_unfinished(terms: str, ends: dict[str, float], time: float) -> bool:
    return any(ends.get(target, time) > time for listed in _AWAITED_END.findall(terms) for target in listed.split(":"))
