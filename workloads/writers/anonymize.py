"""Takes the names out of a log, so that it can be shared."""

from dataclasses import replace

import numpy as np

from workloads.table import Column, Workload, factorize
from workloads.transforms.rows import in_submit_order, renamed_dependencies, with_dependencies

_PREFIXES = {"user": "user", "account": "account", "name": "name", "reservation": "reservation", "part_of": "whole"}


def anonymize(workload: Workload) -> Workload:
    """Number the jobs and the names in order of first submission.

    A label is no function of the name that it replaces, so trying guesses, as one can with a hash, reveals nothing.
    """
    jobs = in_submit_order(workload)
    labels = {name: _numbered(jobs[name], prefix) for name, prefix in _PREFIXES.items() if name in jobs.columns}
    if "depends" in jobs.columns:
        numbers = {str(job): number for number, job in enumerate(jobs["job_id"].tolist(), 1)}
        depends = [text and renamed_dependencies(text, numbers.get) for text in jobs["depends"]]
        jobs = with_dependencies(jobs, depends, "dependency dropped, as it names no single job of the log")
    return replace(jobs.with_columns(job_id=np.arange(1, len(jobs) + 1), **labels), name="anonymous", sha256="")


def _numbered(values: Column, prefix: str) -> Column:
    names, codes = factorize(values)
    labels = {name: f"{prefix}{number}" for number, name in enumerate(filter(None, names), 1)}
    numbered: Column = np.array([labels.get(name, "") for name in names], dtype=object)[codes]
    return numbered
