"""Transforms of what users ask for: time limits and deadlines."""

from typing import Literal

import numpy as np

from workloads._common.settings import Duration, Share
from workloads.errors import InputError
from workloads.table import Column, Workload
from workloads.transforms.arrivals import Factor
from workloads.transforms.selection import Selection, selected, share_of

_MIN_LIMIT = 1.0


def exact_limits(workload: Workload) -> Workload:
    """Set each limit to the true run time, as if users knew it."""
    return _with_limits(workload, workload["run"]).with_note("limit set to the run time", len(workload))


def perturb_limits(
    workload: Workload,
    rng: np.random.Generator,
    high: Factor = 2.0,
    low: Factor = 1.0,
    base: Literal["limit", "run"] = "limit",
) -> Workload:
    """Set each limit to the user's limit, or to the run time, times a factor drawn evenly from `low` to `high`."""
    if high < low:
        raise InputError(f"high ({high:g}) is below low ({low:g}). Give both.")
    values = workload["run"]
    if base == "limit":
        workload, values = _limits_or_run_times(workload)
    limits = np.ceil(values * rng.uniform(low, high, len(workload)))
    too_short = np.sum((limits < workload["run"]) & ~(workload["limit"] < workload["run"]))
    perturbed = _with_limits(workload, limits).with_note(
        f"limit set to {low:g} to {high:g} × the {base}", len(workload)
    )
    return perturbed.with_note("perturbed limit is shorter than the run time", too_short)


def deadlines(
    workload: Workload,
    rng: np.random.Generator,
    factor: Factor = 3.0,
    max_factor: Factor | None = None,
    slack: Duration = 0.0,
    share: Share = 1.0,
    where: Selection | None = None,
) -> Workload:
    """Give jobs the deadline submit + factor × limit + slack. With `max_factor`, each draws its factor up to that."""
    if max_factor is not None and max_factor < factor:
        raise InputError(f"max_factor ({max_factor:g}) is below factor ({factor:g}). Give both.")
    rows = share_of(selected(workload, where), share, rng)
    workload, limits = _limits_or_run_times(workload)
    factors = rng.uniform(factor, max_factor or factor, len(workload))
    deadline = workload["deadline"].copy()
    deadline[rows] = (workload["submit"] + factors * limits + slack)[rows]
    return workload.with_columns(deadline=deadline).with_note("given a deadline", len(rows))


def _limits_or_run_times(workload: Workload) -> tuple[Workload, Column]:
    missing = np.isnan(workload["limit"])
    noted = workload.with_note("no limit: a transform took the run time for it", np.sum(missing))
    return noted, np.where(missing, workload["run"], workload["limit"])


def _with_limits(workload: Workload, limits: Column) -> Workload:
    limits = np.maximum(limits, _MIN_LIMIT)
    if "min_limit" in workload.columns:
        workload = workload.with_columns(min_limit=np.minimum(workload["min_limit"], limits))
    return workload.with_columns(limit=limits)
