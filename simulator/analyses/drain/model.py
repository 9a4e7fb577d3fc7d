"""The drain of each large job, user and reservation, and their totals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import fsum, inf
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.drain import Drains, DrainSettings, Load, drop_off_loss, find_drains
from simulator.metrics.drain_blocks import Reserved, distinct_reservations
from simulator.metrics.series import queued_since, slots_in_use
from simulator.metrics.window import WHOLE_RUN, Window
from workloads import InputError
from workloads._common.units import HOUR
from workloads._common.usage import Usage, share_or_zero
from workloads.errors import suggestion
from workloads.table import Column

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_SHORTEST_EMPTY_SPELL = HOUR
_EMPTY_SHARE_TO_WARN = 0.1
_EARLY_SHARE_TO_WARN = 0.5
_DRAIN_KEYS = ("counted", "drain_start", "start", "drop_off_time", "drain_node_hours", "empty_node_hours")
_JOB_KEYS = ("job_id", "user", "qos", "nodes", "submit", "node_hours", "after_submit_node_hours", "drop_off_ratio")
_USER_KEYS = ("user", "large_jobs", "mean_nodes", "mean_drop_off_time", "node_hours", "drain_node_hours")


@dataclass(frozen=True, eq=False, repr=False)
class DrainAnalysis:
    """What the large jobs and the reservations of a schedule cost."""

    summary: dict[str, Any]
    """As `schedsim drain --json`, but for the causes of idle nodes."""
    schedule: Schedule
    load: Load

    @cached_property
    def jobs(self) -> pd.DataFrame:
        """A row for each start of a large job."""
        return _frame(self.summary["by_job"], (*_JOB_KEYS, *_DRAIN_KEYS, "length", "drop_off_loss"))

    @cached_property
    def users(self) -> pd.DataFrame:
        """A row for each user with a large job that counts."""
        return _frame(self.summary["by_user"], (*_USER_KEYS, "drop_off_ratio", "rank"))

    @cached_property
    def reservations(self) -> pd.DataFrame:
        """A row for each reservation."""
        return _frame(
            self.summary["by_reservation"], ("name", "nodes", "end", "parts", *_DRAIN_KEYS, "length", "drop_off_loss")
        )


def measure_drains(
    schedule: Schedule,
    settings: DrainSettings,
    window: Window = WHOLE_RUN,
    users: Collection[str] = (),
    qos: Collection[str] = (),
    exclude_users: Collection[str] = (),
) -> DrainAnalysis:
    """Measure the drains. The last three arguments choose the large jobs to report; the use is that of all jobs."""
    start, end = window.span(schedule)
    load = Load.of(schedule, slots_in_use(schedule), settings)
    job_drains, reservation_drains = find_drains(schedule, load, settings, window)
    used = load.used(start, end) / HOUR
    in_qos, of_users = _matching(schedule, "qos", qos), _matching(schedule, "user", users)
    if exclude_users:
        of_users &= ~_matching(schedule, "user", exclude_users)
    jobs, others = (
        _job_rows(schedule, load, job_drains.take((in_qos & chosen)[job_drains.which]))
        for chosen in (of_users, ~of_users)
    )
    reservations = _reservation_rows(load, reservation_drains, distinct_reservations(schedule))
    counted, reserved = _counted(jobs), _counted(reservations)
    for rows in (jobs, reservations):
        whole = used + _sum(rows, "drain_node_hours")
        for row in rows:
            row["drop_off_loss"] = share_or_zero(row["drain_node_hours"], whole)
    summary: dict[str, Any] = {
        "nodes": schedule.cluster.node_count,
        "node_noun": schedule.node_noun,
        "threshold": load.threshold,
        "large": load.large,
        "lookback": settings.lookback,
        "sample": settings.sample,
        "window": {"start": start, "end": end},
        "used_node_hours": used,
        "total_jobs": int(window.holds(schedule["start"][schedule.first_rows]).sum()),
        **_job_totals(jobs, used),
        "other_users": _job_totals(others, used) if users or exclude_users else None,
        "reservations": {"count": len(reserved), "left_out": len(reservations) - len(reserved)}
        | _totals(reserved, used),
        "by_job": jobs,
        "by_user": _user_rows(counted),
        "by_reservation": reservations,
        "empty_spells": _empty_spells(load, counted),
    }
    return DrainAnalysis(summary | {"warnings": _warnings(summary, load, schedule.node_noun)}, schedule, load)


def _matching(schedule: Schedule, column: str, wanted: Collection[str]) -> Column:
    if not wanted:
        return np.ones(len(schedule), dtype=bool)
    known = set(schedule[column].tolist()) - {""}
    for name in wanted:
        if name not in known:
            advice = suggestion(name, known) if known else "It records none: leave out that option."
            raise InputError(f"No job of {schedule.name} has the {column} {name!r}. {advice}")
    return np.isin(schedule[column], list(wanted))


def _job_rows(schedule: Schedule, load: Load, drains: Drains) -> list[Row]:
    rows = drains.which
    nodes = schedule.slots[rows] / load.slots_per_node
    waiting_since = np.clip(queued_since(schedule)[rows], drains.since, drains.start)
    columns = {name: schedule[name][rows] for name in ("job_id", "user", "qos", "submit")} | {
        "nodes": nodes,
        "length": schedule["end"][rows] - drains.start,
        "node_hours": nodes * (schedule["end"][rows] - drains.start) / HOUR,
        "after_submit_node_hours": load.shortfall(waiting_since, drains.start) / HOUR,
    }
    return [row | {"drop_off_ratio": _drop_off_ratio([row])} for row in _rows(columns | _drain_columns(load, drains))]


def _reservation_rows(load: Load, drains: Drains, reserved: list[Reserved]) -> list[Row]:
    listed = [reserved[place] for place in drains.which.tolist()]
    return [
        {"name": one.name, "nodes": one.slots / load.slots_per_node, "end": one.end, "parts": one.parts}
        | {"length": one.end - one.start}
        | row
        for one, row in zip(listed, _rows(_drain_columns(load, drains)), strict=True)
    ]


def _drain_columns(load: Load, drains: Drains) -> dict[str, Column]:
    times = load.occupied.times  # after the last of them, the machine stays empty
    empty = Usage(np.append(times, drains.start.max(initial=times[-1])), np.append(load.occupied.levels == 0, False))
    return {
        "counted": drains.counted,
        "drain_start": drains.since,
        "start": drains.start,
        "drop_off_time": drains.start - drains.since,
        "drain_node_hours": drains.node_seconds / HOUR,
        "empty_node_hours": load.threshold * (empty.area_until(drains.start) - empty.area_until(drains.since)) / HOUR,
    }


def _user_rows(jobs: list[Row]) -> list[Row]:
    """The costliest first. Rank 1 has the best ratio; no drain at all is better than any."""
    by_user = defaultdict(list)
    for job in jobs:
        by_user[job["user"]].append(job)
    rows = [
        {
            "user": user,
            "large_jobs": len(own),
            "mean_nodes": _mean(own, "nodes"),
            "mean_drop_off_time": _mean(own, "drop_off_time"),
            "node_hours": _sum(own, "node_hours"),
            "drain_node_hours": _sum(own, "drain_node_hours"),
            "drop_off_ratio": _drop_off_ratio(own),
        }
        for user, own in by_user.items()
    ]
    ratios = [inf if row["drop_off_ratio"] is None else row["drop_off_ratio"] for row in rows]
    for row, better in zip(rows, len(rows) - np.searchsorted(sorted(ratios), ratios, side="right"), strict=True):
        row["rank"] = int(better) + 1
    return sorted(rows, key=lambda row: -row["drain_node_hours"])


def _job_totals(jobs: list[Row], used: float) -> Row:
    counted = _counted(jobs)
    return {
        "large_jobs": len(counted),
        "large_jobs_left_out": len(jobs) - len(counted),
        **_totals(counted, used),
        "large_node_hours": _sum(counted, "node_hours"),
        "drop_off_ratio": _drop_off_ratio(counted),
        "after_submit_node_hours": _sum(counted, "after_submit_node_hours"),
    }


def _totals(rows: list[Row], used: float) -> Row:
    loss = drop_off_loss(_sum(rows, "drain_node_hours"), used)
    return {
        "mean_nodes": _mean(rows, "nodes"),
        "mean_length": _mean(rows, "length"),
        "mean_drop_off_time": _mean(rows, "drop_off_time"),
        "drain_node_hours": _sum(rows, "drain_node_hours"),
        "mean_drain_node_hours": _mean(rows, "drain_node_hours"),
        "drop_off_loss": loss,
        "mean_drop_off_loss": loss / len(rows) if rows else None,
        "empty_node_hours": _sum(rows, "empty_node_hours"),
    }


def _empty_spells(load: Load, jobs: list[Row]) -> list[Row]:
    """The long stretches of large jobs' drains in which nothing ran: in a log, mostly maintenance."""
    times = load.occupied.times
    empty = np.concatenate([[False], load.occupied.levels == 0, [False]])
    edges = np.append(times, np.inf)[np.flatnonzero(np.diff(empty))]
    begins, ends = edges[0::2], edges[1::2]
    spells = []
    for job in jobs:
        if job["empty_node_hours"]:
            since, until = np.maximum(begins, job["drain_start"]), np.minimum(ends, job["start"])
            long = until - since >= _SHORTEST_EMPTY_SPELL
            spells += [row | {"job_id": job["job_id"]} for row in _rows({"start": since[long], "end": until[long]})]
    return spells


def _warnings(summary: Row, load: Load, noun: str) -> list[str]:
    drained, warnings = summary["drain_node_hours"], []
    if (peak := load.use.levels.max()) > summary["nodes"] + 0.5:
        warnings.append(
            f"The log has up to {peak:,.0f} {noun}s in use, on a machine of {summary['nodes']:,}. Check --nodes."
        )
    if summary["nodes"] > 5 and min(summary["threshold"], summary["large"]) < 1:
        warnings.append(f"The threshold and a large job's size are numbers of {noun}s, not shares of the machine.")
    if drained and (share := summary["empty_node_hours"] / drained) > _EMPTY_SHARE_TO_WARN:
        warnings.append(
            f"The machine was empty for {share:.0%} of the large jobs' drain. "
            "If that was maintenance, name it as reservations or outages, so that the jobs are not blamed for it."
        )
    if drained and (share := 1 - summary["after_submit_node_hours"] / drained) > _EARLY_SHARE_TO_WARN:
        warnings.append(
            f"{share:.0%} of the large jobs' drain came before they were submitted, so they did not cause it. "
            "The measure assumes a standing backlog."
        )
    return warnings


def _counted(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["counted"]]


def _rows(columns: dict[str, Column]) -> list[Row]:
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _sum(rows: list[Row], key: str) -> float:
    return fsum(row[key] for row in rows)


def _mean(rows: list[Row], key: str) -> float | None:
    return _sum(rows, key) / len(rows) if rows else None


def _drop_off_ratio(jobs: list[Row]) -> float | None:
    return _sum(jobs, "node_hours") / drained if (drained := _sum(jobs, "drain_node_hours")) else None


def _frame(rows: list[Row], columns: tuple[str, ...]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows, columns=list(columns))
