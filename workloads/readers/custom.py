"""A user's own columns: whether each holds numbers or text."""

import re
from collections.abc import Callable

import numpy as np

from workloads.errors import InputError
from workloads.readers.cells import Cells
from workloads.readers.fields import Choice
from workloads.readers.log import Log
from workloads.table import CUSTOM, Column, Workload, factorize

_CODE = re.compile(r"0\d|\d{16}")  # a leading zero or so many digits would be lost


def type_custom_columns(log: Log) -> None:
    """Turn each column whose cells are all numbers or empty into numbers."""
    for name in [name for name in log.columns if name.startswith(CUSTOM)]:
        if not any(map(_CODE.match, set(log[name].tolist()))) and (numbers := parsed(log[name], "number")) is not None:
            log.columns[name] = numbers


def parsed(texts: Column, kind: str) -> Column | None:
    """The cells read as numbers, durations or times; or None if some are not."""
    cells, codes = factorize(texts)
    parser = Cells()
    try:
        values = parser.column(Choice(0, "", kind), cells, "", range(len(cells)))
        if parser.spelling.needs_second_pass():
            values = parser.column(Choice(0, "", kind), cells, "", range(len(cells)))
    except InputError:
        return None
    found: Column = values[codes, 0] if kind == "time" else values[codes]
    return found


def refuse_outcomes(workload: Workload) -> Workload:
    """Return `workload`, or raise InputError if a policy could work out the true run time from a custom column."""
    for name in [name for name in workload.columns if name.startswith(CUSTOM)]:
        values = workload[name]
        readings = [parsed(values, kind) for kind in ("duration", "time")] if values.dtype == object else [values]
        for numbers in (reading for reading in readings if reading is not None):
            for what, outcome, matches in _outcomes(workload):
                known = np.isfinite(numbers) & np.isfinite(outcome) & (workload["run"] > 0)
                if known.any() and matches(numbers[known], outcome[known], workload.take(known)):
                    raise InputError(
                        f"The column {name} matches the jobs' {what}, which a policy may not see. Leave it out. "
                        "To plan with true run times, use the transform exact_limits."
                    )
    return workload


def _outcomes(jobs: Workload) -> list[tuple[str, Column, Callable[[Column, Column, Workload], bool]]]:
    run = jobs["run"]
    return [
        ("run time", run, _same_amount),
        ("run time", run, _same_order),
        ("run time × nodes", np.where(jobs["nodes"] > 0, run * jobs["nodes"], np.nan), _same_amount),
        ("run time × cores", np.where(jobs["cores"] > 0, run * jobs["cores"], np.nan), _same_amount),
        ("run time over their limit", run / jobs["limit"], _same_order),
        ("limit less their run time", jobs["limit"] - run, _same_amount),
        ("end", jobs["recorded_start"] + run, _same_moment),
        ("submit time plus run time", jobs["submit"] + run, _same_moment),
    ]


def _same_amount(values: Column, outcome: Column, jobs: Workload) -> bool:
    """Whether most values are the outcome times one factor, as in another unit."""
    if np.mean((np.abs(values - outcome) < 0.5) & (np.abs(outcome) >= 1)) > 0.5:
        return True
    factor = np.median(values[outcome != 0] / outcome[outcome != 0]) if outcome.any() else 0
    close = np.abs(values - factor * outcome) <= 0.01 * np.abs(factor * outcome)
    # Jobs that run to their limit make any column that follows the limit or the size look like an outcome.
    telling = ~(np.abs(jobs["run"] - jobs["limit"]) <= 0.02 * jobs["limit"])
    runs = jobs["run"][close & telling]
    varied = len(np.unique(runs)) >= 3 and np.ptp(runs) > 0.1 * runs.max()
    return bool(factor and varied and np.mean(close[telling]) > 0.5)


def _same_order(values: Column, outcome: Column, jobs: Workload) -> bool:
    """Whether enough values rise or fall with the outcome throughout, as a rounded one or its logarithm does."""
    order = np.argsort(outcome, kind="stable")
    steps, grows = np.diff(values[order]), np.diff(outcome[order]) > 0
    agreeing = max(np.count_nonzero(steps[grows] > 0), np.count_nonzero(steps[grows] < 0))
    return bool(agreeing >= 12 and agreeing >= 0.98 * np.count_nonzero(steps))


def _same_moment(values: Column, outcome: Column, jobs: Workload) -> bool:
    """Whether most values are the outcome on some clock, in seconds or milliseconds."""
    for offsets in (values - outcome, values / 1000 - outcome):
        shift = np.median(offsets)
        close = np.abs(offsets - shift) <= 1
        # With equal run times, the submit time is the end on another clock.
        if np.mean(close) > 0.5 and (abs(shift) <= 1 or len(np.unique(jobs["run"][close] // 10)) >= 3):
            return True
    return False
