"""Lublin and Feitelson's model of rigid parallel jobs (2003), with its parameters for jobs of no stated type."""

import math
from collections.abc import Callable

import numpy as np

from workloads._common.settings import Duration
from workloads._common.units import DAY, HOUR, MINUTE
from workloads.errors import InputError
from workloads.generators.limits import user_limits
from workloads.generators.options import Jobs, Load, Nodes, Users
from workloads.table import Column, Workload

_SERIAL = 0.244
_POWER_OF_TWO = 0.576
_IN_LOWER_SIZES = 0.86
_BUCKETS = 48
_FIRST_BUCKET = 11


def lublin(
    rng: np.random.Generator,
    jobs: Jobs = 5000,
    nodes: Nodes = 128,
    load: Load = 0.8,
    users: Users = 50,
    max_limit: Duration = 48 * HOUR,
) -> Workload:
    """Parallel jobs with a daily cycle, whose node-time is `load` of the machine's from first to last submit."""
    if max_limit < MINUTE:
        raise InputError("max_limit must be at least 60 s. Write a unit, as in 12h.")
    max_limit = math.floor(max_limit)
    sizes = _sizes(rng, jobs, nodes)
    uncut = _run_times(rng, sizes)
    run = np.minimum(uncut, max_limit)
    columns = {
        "submit": _submit_times(rng, jobs, span=float(np.sum(run * sizes)) / (nodes * load)),
        "run": run,
        "limit": user_limits(rng, run, max_limit),
        "nodes": sizes,
        "user": _users(rng, jobs, users),
    }
    workload = Workload.from_columns(columns, name="lublin", format="generated", machine_nodes=nodes)
    return workload.with_note("run time cut to max_limit", np.sum(uncut > run))


def _sizes(rng: np.random.Generator, jobs: int, nodes: int) -> Column:
    high = math.log2(nodes)
    low = min(0.8, high)
    middle = max(low, high - 2.5)
    lower = rng.random(jobs) < _IN_LOWER_SIZES
    exponent = rng.uniform(np.where(lower, low, middle), np.where(lower, middle, high))
    kind = rng.random(jobs)
    whole = np.minimum(np.rint(exponent), math.floor(high))  # rounding up must not pass the machine's size
    exponent = np.where(kind < _SERIAL + _POWER_OF_TWO, whole, exponent)
    return np.where(kind < _SERIAL, 1, np.rint(2**exponent)).astype(np.int64)


def _run_times(rng: np.random.Generator, sizes: Column) -> Column:
    chance_of_short = np.clip(0.78 - 0.0054 * sizes, 0, 1)

    def draw(rows: Column) -> Column:
        short = rng.random(len(rows)) < chance_of_short[rows]
        return rng.gamma(np.where(short, 4.2, 312), np.where(short, 0.94, 0.03))

    return np.floor(np.exp(_redrawn_above(12, draw, len(sizes))))


def _submit_times(rng: np.random.Generator, jobs: int, span: float) -> Column:
    """Times from 0, a midnight, to `span`.

    The gaps pass on a clock that runs fast in the busy hours. They are scaled on that clock, so that a day stays 24 h.
    """
    if jobs == 1:
        return np.zeros(1)
    gaps = np.exp(_redrawn_above(13, lambda rows: rng.gamma(10.2303 * 1.0225, 0.4871, len(rows)), jobs - 1))
    elapsed = np.concatenate([[0], np.cumsum(gaps)])
    wall = np.linspace(0, DAY, _BUCKETS + 1)
    busy = np.concatenate([[0], np.cumsum(_daily_cycle())]) * DAY
    busy_span = _other_clock(np.array(span), wall, busy)
    return np.rint(_other_clock(elapsed / elapsed[-1] * busy_span, busy, wall))


def _other_clock(times: Column, marks: Column, other_marks: Column) -> Column:
    days, rest = np.divmod(times, DAY)
    converted: Column = days * DAY + np.interp(rest, marks, other_marks)
    return converted


def _daily_cycle() -> Column:
    """The share of arrivals in each half hour from midnight: a gamma density, integrated over each bucket."""
    steps = 100
    points = _FIRST_BUCKET - 0.5 + (np.arange(_BUCKETS * steps) + 0.5) / steps
    weights = (points ** (8.1737 - 1) * np.exp(-points / 3.9631)).reshape(_BUCKETS, steps).sum(axis=1)
    shares: Column = np.roll(weights / weights.sum(), _FIRST_BUCKET - 1)
    return shares


def _redrawn_above(maximum: float, draw: Callable[[Column], Column], count: int) -> Column:
    values = np.empty(count)
    rows = np.arange(count)
    while len(rows):
        values[rows] = draw(rows)
        rows = rows[values[rows] > maximum]
    return values


def _users(rng: np.random.Generator, jobs: int, users: int) -> Column:
    """User k submits in proportion to 1/k: a few users make most of a real log."""
    weights = 1 / np.arange(1, users + 1)
    return rng.choice(users, jobs, p=weights / weights.sum()) + 1
