"""Transforms that move submit times."""

from typing import Annotated

import msgspec
import numpy as np

from workloads._common.settings import Duration, Share
from workloads._common.units import MINUTE, WEEK, format_duration
from workloads.errors import InputError
from workloads.table import Column, Workload, factorize
from workloads.transforms.linked import leaders
from workloads.transforms.rows import check_job_count, renamed, resubmitted
from workloads.transforms.selection import selected, share_of

Factor = Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]


def scale_load(workload: Workload, factor: Factor) -> Workload:
    """Multiply the load by `factor`, by dividing the time between submits."""
    if factor == 1:
        return workload
    submit = workload["submit"]
    # Rounding first keeps 110 / 1.1, which is 99.999... in floats, from being cut to 99.
    offsets = np.round((submit - submit.min()) / factor, 9)
    if not np.any(submit % 1):  # fractions would break every tie in the log
        offsets = np.floor(offsets)
    return resubmitted(workload, submit.min() + offsets).with_note(f"load scaled by {factor:g}", len(workload))


def shake(workload: Workload, rng: np.random.Generator, amount: Duration = 5 * MINUTE, share: Share = 1.0) -> Workload:
    """Move the submit times of a share of the jobs by up to `amount` either way, but not before the first submit.

    An array, and jobs that depend on each other, move as the earliest of them does.
    """
    submit = workload["submit"]
    rows = share_of(selected(workload, None), share, rng)
    if amount == 0 or not len(rows):
        return workload
    shifts = np.zeros(len(workload))
    shifts[rows] = rng.uniform(-amount, amount, len(rows))
    if amount >= 1 and not np.any(submit % 1):
        shifts = np.rint(shifts)
    leader = leaders(workload, follows=False)  # so that users' think times vary
    shaken = resubmitted(workload, np.maximum(submit + shifts[leader], submit.min() + (submit - submit[leader])))
    return shaken.with_note(f"submit time moved by up to {format_duration(amount)}", len(rows))


def resample(workload: Workload, rng: np.random.Generator, period: Duration = WEEK) -> Workload:
    """Refill each week of each user with one of that user's weeks, drawn with replacement.

    A user's weeks run from the first with a job to the last, idle ones included, so the expected load stays the same.
    The log's last, incomplete week stays as it is. Jobs are numbered afresh. An array, and jobs that depend on each
    other, belong to the week of the earliest of them.
    """
    submit = workload["submit"]
    if period < MINUTE or np.ptp(submit) < 2 * period:
        span = format_duration(np.ptp(submit))
        raise InputError(f"the period must be from 1 min to half of the log, which spans {span}. Or use shake.")
    leader = leaders(workload)
    week = ((submit[leader] - submit.min()) // period).astype(np.int64)
    if not week.any():
        raise InputError("every job depends on one of the first period, so there is nothing to draw. Use shake.")
    rows, new_week = _draw_weeks(factorize(workload["user"])[1][leader], week, rng)
    copies = workload.take(rows)
    moved = copies["submit"] + (new_week - week[rows]) * period
    order = np.argsort(moved, kind="stable")
    shifts = (new_week - week[rows])[order].tolist()
    renumbered = renamed(
        copies.take(order), np.arange(1, len(rows) + 1), shifts, "dependency on a job outside the log dropped"
    )
    note = f"resampled by user and {'week' if period == WEEK else format_duration(period)}"
    return resubmitted(renumbered, moved[order]).with_note(note, len(rows))


def _draw_weeks(user: Column, week: Column, rng: np.random.Generator) -> tuple[Column, Column]:
    """The rows to copy, and the week in which each copy is submitted."""
    incomplete = week == week.max()
    rows, new_weeks = [np.flatnonzero(incomplete)], [week[incomplete]]
    order = np.lexsort((week, user))
    order = order[~incomplete[order]]
    for own in np.split(order, np.flatnonzero(np.diff(user[order])) + 1):
        weeks = week[own]
        check_job_count(weeks[-1] - weeks[0])
        targets = np.arange(weeks[0], weeks[-1] + 1)
        sources = rng.choice(targets, len(targets))
        first = np.searchsorted(weeks, sources)
        counts = np.searchsorted(weeks, sources, side="right") - first
        rows.append(own[np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())])
        new_weeks.append(np.repeat(targets, counts))
    return np.concatenate(rows), np.concatenate(new_weeks)
