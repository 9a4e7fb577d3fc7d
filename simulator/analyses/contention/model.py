"""Estimates how utilization slows jobs, from the repeated runs of one application and size.

The runs of a group are taken to do the same work. A run that spends the share s of its time in a band of
utilization with the factor f does s / f of a second's work per second there, so

    log(run time) = log(the group's work) − log Σ s / f + noise,

which is fitted by least squares. The factor of the lowest band is 1.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.series import slots_in_use
from workloads import InputError
from workloads._common.usage import Usage
from workloads.errors import suggestion
from workloads.table import Column, factorize

EDGES = (0.5, 0.7, 0.8, 0.9, 0.95)
GROUPINGS = ("name", "user", "account", "queue", "qos", "nodes", "cores", "limit")

_SHORTEST_RUN = 60.0
_FEWEST_REPEATS = 3
_FEWEST_RUNS_PER_BAND = 10
_WIDEST_SPREAD = 2.0
_MOST_STEPS = 50
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Band:
    """The utilization above `above`, up to and with `up_to`."""

    above: float
    up_to: float
    utilization: float
    """The mean that the runs met in this band."""
    runs: float
    """A run counts by the share of its time in this band."""
    factor: float
    low: float
    high: float
    """The factor's 95% confidence interval."""


@dataclass(frozen=True)
class Estimate:
    """The factor of each band, and the runs behind them."""

    bands: list[Band]
    by: tuple[str, ...]
    runs: int
    groups: int
    left_out: dict[str, int]

    @property
    def points(self) -> list[tuple[float, float]]:
        """The points for the model `curve`, in which a full machine speeds no job up."""
        points = {round(band.utilization, 3): max(1.0, round(band.factor, 3)) for band in self.bands}
        return list(points.items())

    @property
    def shows_slowdown(self) -> bool:
        """Whether the fullest band's interval lies above 1."""
        return self.bands[-1].low > 1 + 1e-6


def estimate_curve(schedule: Schedule, by: Sequence[str] = (), edges: Sequence[float] = EDGES) -> Estimate:
    """Fit the bands that `edges` part; one with few runs joins the next. A job's repeats share the columns `by`."""
    if not edges or not all(low < high for low, high in pairwise([0, *edges, 1])):
        raise InputError("--edges takes rising shares between 0 and 1, such as 0.5,0.8,0.95.")
    by = tuple(by) or _default_grouping(schedule)
    rows, group, left_out = _repeated_runs(schedule, _groups(schedule, by))
    start, end = schedule["start"][rows], schedule["end"][rows]
    use = slots_in_use(schedule)
    utilization = Usage(use.times, use.levels / schedule.cluster.slot_count)
    edges = _filled_edges(list(edges), _exposure(utilization, edges, start, end)[0].sum(axis=0).tolist())
    if not edges:
        raise _too_little(f"{len(rows):,} repeated runs do not fill two bands of utilization", left_out)
    shares, loads = _exposure(utilization, edges, start, end)
    fitted = _fit(shares, np.log(end - start), group)
    if fitted is None:
        raise _too_little(f"too few of the {group.max() + 1:,} groups ran at different utilizations", left_out)
    log_factor, half_width = fitted
    runs = shares.sum(axis=0)
    limits = np.exp([log_factor, log_factor - half_width, log_factor + half_width])
    table = np.array([[0, *edges], [*edges, 1], loads.sum(axis=0) / runs, runs, *limits])
    return Estimate([Band(*band) for band in table.T.tolist()], by, len(rows), int(group.max()) + 1, left_out)


def _default_grouping(schedule: Schedule) -> tuple[str, ...]:
    """Where names are missing or seldom repeat, one user's jobs of one size and limit stand in for an application."""
    names = schedule["name"][_known(schedule["name"])]
    named = len(names) - len(set(names.tolist())) > len(schedule) / 2
    wanted = ("user", "name", "nodes", "cores") if named else ("user", "nodes", "cores", "limit")
    return tuple(name for name in wanted if _known(schedule[name]).any())


def _known(values: Column) -> Column:
    return np.asarray(values != "" if values.dtype == object else ~np.isnan(values))


def _groups(schedule: Schedule, by: Sequence[str]) -> Column:
    """A number for each attempt's group, or -1 if one of the columns is not known."""
    group, known = np.zeros(len(schedule), dtype=np.int64), np.ones(len(schedule), dtype=bool)
    for name in by:
        if name not in GROUPINGS:
            raise InputError(f"--by: unknown column {name!r}. {suggestion(name, GROUPINGS)}")
        if not _known(schedule[name]).any():
            raise InputError(f"--by: {schedule.name} records no {name}. Leave it out.")
        values, codes = factorize(schedule[name])
        group = np.unique(group * len(values) + codes, return_inverse=True)[1]
        known &= _known(schedule[name])
    return np.where(known, group, -1)


def _repeated_runs(schedule: Schedule, group: Column) -> tuple[Column, Column, dict[str, int]]:
    """The rows that can be compared, their groups numbered from 0, and how many others there are by reason."""
    duration = schedule["end"] - schedule["start"]
    rows = np.arange(len(schedule))
    left_out: Counter[str] = Counter()

    def keep(mask: Column, reason: str) -> Column:
        left_out[reason] += int(np.sum(~mask))
        return np.asarray(rows[mask])

    whole = np.isin(schedule["state"], ("completed", "")) & (np.bincount(schedule["job"])[schedule["job"]] == 1)
    rows = keep(whole, "did not complete in one attempt")
    if not schedule.simulated:
        rows = keep(~(duration >= schedule["limit"])[rows], "ran until its limit")
    rows = keep(duration[rows] >= _SHORTEST_RUN, "ran for under a minute")
    rows = keep(group[rows] >= 0, "its group is not known")
    counts = np.bincount(group[rows])
    rising = duration[rows][np.lexsort((duration[rows], group[rows]))]
    ratio = duration[rows] / rising[(np.cumsum(counts) - (counts + 1) // 2)[group[rows]]]  # over its group's median
    rows = keep(np.maximum(ratio, 1 / ratio) <= _WIDEST_SPREAD, "over twice or under half its group's median")
    rows = keep(np.bincount(group[rows])[group[rows]] >= _FEWEST_REPEATS, f"fewer than {_FEWEST_REPEATS} like runs")
    if not len(rows):
        raise _too_little("no job was run repeatedly", +left_out)
    return rows, np.unique(group[rows], return_inverse=True)[1], dict(+left_out)


def _exposure(utilization: Usage, edges: Sequence[float], start: Column, end: Column) -> tuple[Column, Column]:
    """For each run and band: the share of the run's time in the band, and that times the mean utilization there."""

    def mean_of(levels: Column) -> Column:
        series = Usage(utilization.times, levels)
        return np.asarray((series.area_until(end) - series.area_until(start)) / (end - start))

    band = np.searchsorted(edges, utilization.levels)
    inside = [(band == number).astype(float) for number in range(len(edges) + 1)]
    loads = [mask * np.minimum(utilization.levels, 1) for mask in inside]
    return np.column_stack(list(map(mean_of, inside))), np.column_stack(list(map(mean_of, loads)))


def _filled_edges(edges: list[float], runs: list[float]) -> list[float]:
    """Without the edges that would leave a band too few runs."""
    kept, gathered = [], 0.0
    for number, edge in enumerate(edges):
        gathered += runs[number]
        if min(gathered, sum(runs[number + 1 :])) >= _FEWEST_RUNS_PER_BAND:
            kept.append(edge)
            gathered = 0.0
    return kept


def _fit(shares: Column, log_time: Column, group: Column) -> tuple[Column, Column] | None:
    """Each band's log factor and half its interval, by Gauss-Newton; None if the runs do not settle them."""
    from scipy.special import stdtrit

    counts = np.bincount(group)

    def centred(values: Column) -> Column:
        return np.asarray(values - (np.bincount(group, values) / counts)[group])

    log_factor = np.zeros(shares.shape[1])
    for _ in range(_MOST_STEPS):
        work = shares * np.exp(-log_factor)
        rate = work.sum(axis=1)
        residual = centred(log_time + np.log(rate))
        slopes = np.column_stack([centred(column / rate) for column in work.T[1:]])
        information = slopes.T @ slopes
        if np.linalg.eigvalsh(information)[0] < 1e-3:
            return None
        step = np.linalg.solve(information, slopes.T @ residual)
        log_factor[1:] += np.clip(step, -0.5, 0.5)
        if np.abs(step).max() < 1e-9:
            break
    else:
        return None
    # The runs of a group are not independent, so each group is one observation of the error.
    scores = np.column_stack([np.bincount(group, column * residual) for column in slopes.T])
    informative = np.count_nonzero(np.bincount(group, np.abs(slopes).sum(axis=1)) > 1e-6)
    if informative < 2:
        return None
    variance = np.sum(np.linalg.solve(information, scores.T) ** 2, axis=1) * informative / (informative - 1)
    return log_factor, np.append(0.0, stdtrit(informative - 1, (1 + _CONFIDENCE) / 2) * np.sqrt(variance))


def _too_little(problem: str, left_out: dict[str, int]) -> InputError:
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    return InputError(
        f"No curve can be estimated: {problem}{f' (left out: {reasons})' if reasons else ''}. "
        "Give a longer log, or change --by or --edges."
    )
