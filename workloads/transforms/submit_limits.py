"""Rejects, cuts or chains the jobs that ask for more than a site allows."""

from typing import Literal

import numpy as np

from workloads._common.settings import Duration
from workloads._common.units import MINUTE, format_duration
from workloads.errors import InputError
from workloads.table import OVER_TIME_LIMIT, Column, Workload, factorize
from workloads.transforms.admission import Admission, JobLimits
from workloads.transforms.split import in_pieces

TooLong = Literal["chain", "cut", "reject", "run"]
NotAllowed = Literal["reject", "run"]

_KILL_DELAY = 5 * MINUTE  # a job that is killed at its limit may take this long to end


def submit_limits(
    workload: Workload,
    partitions: dict[str, JobLimits] | None = None,
    qos: dict[str, JobLimits] | None = None,
    associations: dict[str, dict[str, JobLimits]] | None = None,
    too_long: TooLong = "chain",
    restart_cost: Duration = 0.0,
    not_allowed: NotAllowed = "reject",
    overrun: Duration = 0.0,
    every_partition: bool = False,
    requeue: bool = True,
    cluster: str = "",
) -> Workload:
    """Hold jobs to the limits of their partition, their QOS and their association, by account and then by user.

    A job keeps those of its partitions that allow it, unless `every_partition` must. `overrun` is how long jobs may
    pass their limits. Without `requeue`, only jobs that ask for it are requeued. `cluster` keeps that one's jobs.
    """
    if cluster:
        workload = workload.keep(workload["cluster"] == cluster, "of another cluster")
    if not requeue:
        workload = workload.with_columns(no_requeue=workload["no_requeue"] | ~workload["requeue"])
    admission = Admission(workload, partitions or {}, qos or {}, associations or {}, overrun + _KILL_DELAY)
    for rows in _classes(workload, admission.columns_that_matter()):
        admission.judge(rows, every_partition, keep_all=not_allowed == "run", keep_long=too_long == "run")
    workload = workload.with_columns(**admission.changed)
    workload = workload.with_note("given more cores, to hold their memory", admission.widened)
    workload = workload.with_note("barred from some of their partitions", admission.narrowed)
    reasons, longest = admission.reasons, admission.longest
    if not_allowed == "run":
        for reason in set(reasons.tolist()) - {""}:
            workload = workload.with_note(f"run anyway: {reason}", np.sum(reasons == reason))
    else:
        workload, longest = _rejected(workload, reasons), np.where(reasons == "", longest, np.inf)
    return _within_time(workload, longest, too_long, restart_cost) if np.isfinite(longest).any() else workload


def _classes(workload: Workload, columns: list[str]) -> list[Column]:
    """The rows of each set of jobs that agree in these columns."""
    key = np.zeros(len(workload), dtype=np.int64)
    for name in columns:
        values, codes = factorize(workload[name])
        key = key * len(values) + codes
    order = np.argsort(key, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(order) else []


def _rejected(workload: Workload, reasons: Column) -> Workload:
    if not any(reasons):
        return workload
    return workload.with_columns(rejection=np.where(workload["rejection"] != "", workload["rejection"], reasons))


def _within_time(workload: Workload, longest: Column, too_long: TooLong, restart_cost: float) -> Workload:
    """`longest` is infinite for the jobs that are within their time."""
    over = np.isfinite(longest)
    # Slurm itself lowers the limit of a job whose --time-min allows that.
    accepts_less = workload["min_limit"] <= longest
    if too_long == "run":
        return _with_counts(workload, longest, over, "run anyway")
    if too_long == "reject":
        reasons = np.full(len(workload), "", dtype=object)
        for time in np.unique(longest[over]).tolist():
            reasons[(longest == time) & ~accepts_less] = f"{OVER_TIME_LIMIT} of {format_duration(time)}"
        workload, over = _rejected(workload, reasons), over & accepts_less
    cut = over & (workload["run"] > longest) & (too_long != "reject") & ~(accepts_less & (workload["checkpoint"] >= 0))
    workload = workload.with_columns(limit=np.where(over, longest, workload["limit"]))
    if "min_limit" in workload.columns:
        workload = workload.with_columns(min_limit=np.minimum(workload["min_limit"], longest))
    workload = _with_counts(workload, longest, over & ~cut, "given that limit instead")
    if not cut.any():
        return workload
    if too_long == "cut":
        run, state = np.where(cut, longest, workload["run"]), np.where(cut, "timeout", workload["recorded_state"])
        cpu_time = workload["cpu_time"] * np.divide(run, workload["run"], out=np.ones(len(run)), where=cut)
        shortened = {"cpu_time": cpu_time} if "cpu_time" in workload.columns else {}
        workload = workload.with_columns(run=run, recorded_state=state, **shortened)
        return _with_counts(workload, longest, cut, "cut short, so work is lost")
    if restart_cost >= longest[cut].min():
        raise InputError(f"restart_cost must be below the time limit of {format_duration(longest[cut].min())}.")
    workload = _with_counts(workload, longest, cut, "chained in pieces")
    return in_pieces(workload, np.where(cut, longest, np.inf), restart_cost=restart_cost)


def _with_counts(workload: Workload, longest: Column, jobs: Column, what: str) -> Workload:
    times = np.unique(longest[jobs]).tolist()
    of_time = f" of {format_duration(times[0])}" if len(times) == 1 else ""
    return workload.with_note(f"{OVER_TIME_LIMIT}{of_time}: {what}", np.sum(jobs))
