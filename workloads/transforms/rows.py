"""What transforms that move, copy or add jobs must keep consistent."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from workloads.errors import InputError
from workloads.table import Column, Workload

MAX_JOBS = 20_000_000
_CLAUSE = re.compile(r"([,?]?)([^,?]+)")
_TARGET_SUFFIX = re.compile(r"(?:_\*)?(?:\+\d+)?(?:\(\w*\))?$")  # a whole array, a delay in minutes, a status


def check_job_count(count: float) -> None:
    """Refuse to make more than `MAX_JOBS` jobs."""
    if count > MAX_JOBS:
        raise InputError(f"this would make {count:,.0f} jobs, and the limit is {MAX_JOBS:,}. Check the units.")


def resubmitted(workload: Workload, submit: Column) -> Workload:
    """The jobs with new submit times, in that order. Eligible times and deadlines keep their distance from them."""
    moved = {
        name: submit + (workload[name] - workload["submit"])
        for name in ("eligible", "deadline")
        if name in workload.columns
    }
    return in_submit_order(without_record(workload.with_columns(submit=submit, **moved)))


def in_submit_order(workload: Workload) -> Workload:
    """The jobs sorted by submit time. Ties keep their order."""
    return workload.take(np.argsort(workload["submit"], kind="stable"))


def without_record(workload: Workload) -> Workload:
    """The jobs without their recorded starts, which say nothing about a workload that the machine never ran."""
    known = np.sum(~np.isnan(workload["recorded_start"]))
    columns = {name: values for name, values in workload.columns.items() if name != "recorded_start"}
    return replace(workload, columns=columns).with_note(
        "recorded start dropped: the jobs or their times changed", known
    )


def unused_separator(workload: Workload) -> str:
    """Dashes that no id contains, so that ids built with them are new."""
    ids = "\n".join(workload["job_id"].tolist()) if workload["job_id"].dtype == object else ""
    separator = "-"
    while separator in ids:
        separator += "-"
    return separator


def renamed_dependencies(depends: str, new_id: Callable[[str], object | None]) -> str:
    """Slurm's list of dependencies with other job ids. Those for which `new_id` gives None are left out."""
    clauses = []
    for joint, clause in _CLAUSE.findall(depends):
        kind, *targets = clause.split(":")
        kept = [renamed for target in targets if (renamed := _renamed_target(target, new_id))]
        if kept or kind == "singleton":
            clauses.append(joint + ":".join([kind, *kept]))
    return "".join(clauses).lstrip(",?")


def with_dependencies(workload: Workload, depends: list[str], note: str) -> Workload:
    """The jobs with renamed dependencies. `note` counts the jobs that lost one."""
    broken = sum(old.count(":") != new.count(":") for old, new in zip(workload["depends"], depends, strict=True))
    return workload.with_columns(depends=depends).with_note(note, broken)


def _renamed_target(target: str, new_id: Callable[[str], object | None]) -> str:
    for job in (target, _TARGET_SUFFIX.sub("", target)):
        if (renamed := new_id(job)) is not None:
            return f"{renamed}{target.removeprefix(job)}"
    return ""
