"""What transforms that move, copy or add jobs must keep consistent."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workloads.errors import InputError
from workloads.table import CUSTOM, Column, Workload

MAX_JOBS = 20_000_000
_RECORD = ("recorded_start", "recorded_hosts")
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
    """The jobs without their recorded starts and hosts, which say nothing about a workload that never ran."""
    known = np.sum(~np.isnan(workload["recorded_start"]))
    columns = {name: values for name, values in workload.columns.items() if name not in _RECORD}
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
        kept = [found for target in targets if (found := _renamed_target(target, new_id))]
        if kept or kind == "singleton":
            clauses.append(joint + ":".join([kind, *kept]))
    return "".join(clauses).lstrip(",?")


def renamed(jobs: Workload, ids: Column, groups: Sequence[object], note: str) -> Workload:
    """Copies of jobs under new ids. Arrays, parts and dependencies hold among the copies that are in the same group.

    `note` counts the jobs that lost a dependency on a job outside theirs.
    """
    columns: dict[str, Iterable[Any]] = {"job_id": ids}
    if "array" in jobs.columns:  # an array takes the id of its first task, and each task keeps its index
        ids = columns["job_id"] = ids.astype(object)
        arrays = columns["array"] = jobs["array"].copy()
        firsts: dict[tuple[str, object], str] = {}
        for row in np.flatnonzero(arrays != "").tolist():
            arrays[row] = firsts.setdefault((arrays[row], groups[row]), str(ids[row]))
            if index := str(jobs["job_id"][row]).partition("_")[2]:
                ids[row] = f"{arrays[row]}_{index}"
    if "part_of" in jobs.columns:
        columns["part_of"] = [whole and f"{whole}@{by}" for whole, by in zip(jobs["part_of"], groups, strict=True)]
    if not jobs.columns.keys() & {"depends", "follows"}:
        return jobs.with_columns(**columns)
    new_names: dict[object, dict[str, object]] = defaultdict(dict)
    for name in ("array", "job_id"):
        for old, new, group in zip(jobs[name].tolist(), columns.get(name, ()), groups, strict=False):
            new_names[group][str(old)] = new
    return with_new_names(jobs.with_columns(**columns), [new_names[group] for group in groups], note)


def with_new_names(jobs: Workload, names: Sequence[Mapping[str, object]], note: str) -> Workload:
    """Rewrite whom each job depends on or follows, by its row's `names`. `note` counts the jobs that lost one."""
    lost = np.zeros(len(jobs), dtype=bool)
    if "depends" in jobs.columns:
        depends = [old and renamed_dependencies(old, new.get) for old, new in zip(jobs["depends"], names, strict=True)]
        lost |= [old.count(":") != new.count(":") for old, new in zip(jobs["depends"], depends, strict=True)]
        jobs = jobs.with_columns(depends=depends)
    if "follows" in jobs.columns:
        follows = np.array([old and new.get(old, "") for old, new in zip(jobs["follows"], names, strict=True)], object)
        lost |= (follows == "") & (jobs["follows"] != "")
        jobs = jobs.with_columns(follows=follows, resized=jobs["resized"] & (follows != ""))
    return jobs.with_note(note, lost.sum())


def joined(workload: Workload, more: Workload) -> Workload:
    """The jobs of `workload`, then those of `more`."""
    columns = {name: np.concatenate([workload[name], more[name]]) for name in {**workload.columns, **more.columns}}
    mixed = {name: values for name, values in columns.items() if name == "job_id" or name.startswith(CUSTOM)}
    return replace(workload, columns=columns).with_columns(**mixed)


def _renamed_target(target: str, new_id: Callable[[str], object | None]) -> str:
    for job in (target, _TARGET_SUFFIX.sub("", target)):
        if (found := new_id(job)) is not None:
            return f"{found}{target.removeprefix(job)}"
    return ""
