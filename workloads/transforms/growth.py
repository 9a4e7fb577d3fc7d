"""More or less demand from a part of the workload, with the log's daily and weekly cycle kept."""

import math
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from workloads._common.units import WEEK
from workloads.errors import InputError
from workloads.table import Column, Workload
from workloads.transforms.linked import leaders
from workloads.transforms.rows import (
    check_job_count,
    in_submit_order,
    joined,
    renamed,
    resubmitted,
    unused_separator,
    without_record,
)
from workloads.transforms.selection import Selection, selected, sizes

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_JITTER = 1800  # seconds


def grow(
    workload: Workload,
    rng: np.random.Generator,
    factor: Annotated[float, msgspec.Meta(ge=0, le=1000)],
    where: Selection | None = None,
) -> Workload:
    """Multiply the demand of the selected jobs by `factor`, by adding copies of them or, below 1, leaving some out.

    A copy comes a week before or after its original; where the log does not reach that far, within half an hour of it.
    """
    rows = np.flatnonzero(selected(workload, where))
    if not len(rows):
        raise InputError("no job meets the conditions. Widen them.")
    if factor == 1:
        return workload
    check_job_count(len(workload) + (factor - 1) * len(rows))
    gpus = workload["gpus"][rows]
    work = workload["run"][rows] * (gpus if gpus.all() else np.maximum(workload["cores"], sizes(workload))[rows])
    draws = _stratified(work, rng)
    whole, part = divmod(abs(factor - 1), 1)
    counts = int(whole) + (draws < part)
    change = np.sum(work * counts) / max(np.sum(work), 1e-9)
    note = f"{'left out' if factor < 1 else 'added'} by grow: {change:.1%} of the selected jobs' work"
    if factor < 1:
        kept = np.ones(len(workload), dtype=bool)
        kept[rows[counts > 0]] = False
        return without_record(workload).keep(kept, note)
    workload = without_record(workload)
    originals = np.repeat(rows, counts)
    number = np.arange(len(originals)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    copies = _copies(workload, originals, number, rng)
    return in_submit_order(joined(replace(workload, notes=copies.notes), copies)).with_note(note, len(copies))


def _stratified(work: Column, rng: np.random.Generator) -> Column:
    """A draw from 0 to 1 for each job, such that those below any share are that share of the large and the small."""
    ranks = np.argsort(np.lexsort((rng.random(len(work)), -work)))
    draws: Column = (rng.random() + ranks * _GOLDEN_RATIO) % 1
    return draws


def _copies(workload: Workload, rows: Column, number: Column, rng: np.random.Generator) -> Workload:
    """Copy these rows, under new ids. `number` counts the copies of each row, from 1."""
    copies, first, last = workload.take(rows), workload["submit"].min(), workload["submit"].max()
    # Jobs that are linked, or were submitted together, move together.
    moments, moment = np.unique(workload["submit"][leaders(workload)], return_inverse=True)
    weeks, jitter = np.zeros((2, len(rows)))
    for nth in range(1, number.max(initial=0) + 1):
        these = moment[rows[number == nth]]
        weeks[number == nth] = rng.choice([-WEEK, WEEK], len(moments))[these]
        jitter[number == nth] = rng.integers(-_JITTER, _JITTER, len(moments), endpoint=True)[these]
    anchor = moments[moment[rows]]
    stays = (anchor + weeks < first) | (anchor + weeks > last) | (copies["reservation"] != "")
    moved = copies["submit"] + np.where(stays, np.clip(jitter, np.ceil(first - anchor), (last - anchor) // 1), weeks)
    if workload["job_id"].dtype == object:
        separator = unused_separator(workload)
        ids = np.array([f"copy{separator}{n}" for n in range(1, len(rows) + 1)], object)
    else:
        ids = int(workload["job_id"].max()) + np.arange(1, len(rows) + 1)
    groups = [f"{n}{'' if stay else f'{by / WEEK:+.0f}'}" for n, stay, by in zip(number, stays, weeks, strict=True)]
    return resubmitted(renamed(copies, ids, groups, "copies whose dependency on another job is dropped"), moved)
