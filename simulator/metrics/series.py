"""A schedule's use of the machine, and its queue, over time."""

from weakref import WeakKeyDictionary

import numpy as np

from simulator.core.schedule import Schedule
from workloads._common.usage import Usage
from workloads.table import Column, factorize

_FACTORIZED: WeakKeyDictionary[Schedule, dict[str, tuple[list[str], Column]]] = WeakKeyDictionary()


def factorized(schedule: Schedule, column: str) -> tuple[list[str], Column]:
    """The distinct texts of a column, and each row's index among them. It is slow, so it is done once."""
    done = _FACTORIZED.setdefault(schedule, {})
    if column not in done:
        done[column] = factorize(schedule[column])
    return done[column]


def slots_in_use(schedule: Schedule) -> Usage:
    """The slots that running jobs hold."""
    return Usage.of(schedule["start"], schedule["end"], schedule.slots)


def queue_length(schedule: Schedule) -> Usage:
    """The jobs that wait, held ones included."""
    return Usage.of(queued_since(schedule), schedule["start"])


def queued_since(schedule: Schedule) -> Column:
    """When each attempt began to wait: its submission, or the end of the attempt before. A resumed job never waited."""
    since = schedule["submit"].copy()
    before, after = successive_rows(schedule)
    since[after] = np.where(schedule["state"][before] == "suspended", schedule["start"][after], schedule["end"][before])
    return since


def successive_rows(schedule: Schedule) -> tuple[Column, Column]:
    """The rows that another of the same job follows, and those that follow them."""
    rows = np.zeros(0, dtype=np.int64)
    if len(schedule.first_rows) < len(schedule):
        rows = np.flatnonzero((np.bincount(schedule["job"]) > 1)[schedule["job"]])
        rows = rows[np.argsort(schedule["job"][rows], kind="stable")]
    again = schedule["job"][rows[1:]] == schedule["job"][rows[:-1]]
    return rows[:-1][again], rows[1:][again]


def time_within(schedule: Schedule, start: float, end: float) -> Column:
    """How long each attempt ran between two times."""
    return np.asarray(np.clip(schedule["end"], start, end) - np.clip(schedule["start"], start, end))


def mean_levels(start: Column, end: Column, amount: Column, grid: tuple[float, float, int], group: Column) -> Column:
    """By [group, step]: the exact mean sum of the amounts in use over [start, end), in equal steps from and to a time.

    Each start and end is entered in the two steps that it lies between, and a running sum fills the rest.
    """
    first, last, steps = grid
    width, groups = steps + 2, int(group.max()) + 1
    changes, lasting = np.zeros(groups * width), np.flatnonzero(end > start)
    if len(lasting) < len(start):
        start, end, amount, group = start[lasting], end[lasting], amount[lasting], group[lasting]
    row = group * width
    for times, change in ((start, 1.0 * amount), (end, -1.0 * amount)):
        place = np.clip((times - first) * (steps / (last - first)), 0, steps)
        step = place.astype(np.int64)
        cell, later = row + step, change * (place - step)
        np.add.at(changes, cell, change - later)
        np.add.at(changes[1:], cell, later)
    levels = changes.reshape(groups, width)
    np.cumsum(levels, axis=1, out=levels)
    levels *= levels > 1e-9
    return levels[:, :steps]
