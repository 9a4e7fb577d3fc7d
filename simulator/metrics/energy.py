"""The machine's power over time, and the energy, cost and carbon that it comes to."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.time_series import Steps, TimeSeries
from simulator.core.schedule import Schedule
from simulator.core.sleep import Sleeps
from simulator.metrics.holdings import Holdings
from simulator.metrics.series import slots_in_use, time_within
from simulator.metrics.steady import busy_span, steady_span
from simulator.metrics.window import WHOLE_RUN
from workloads import InputError, Workload
from workloads._common.settings import Settings
from workloads._common.usage import Usage, share_or_zero
from workloads.table import Column

JOULES_PER_KWH = 3.6e6
_TIMELINE_STEPS = 300
_NEARLY_ALL = 0.99
# A measured draw is doubted if it is below this part of its nodes' idle draw, or above this many times the model's.
_LEAST_CREDIBLE, _MOST_CREDIBLE = 0.25, 3.0

Draw = tuple[Column, Column, Column]
"""Watts that are each drawn over [start, end): start, end and watts."""


class EnergySettings(Settings, frozen=True):
    """What electricity costs and emits. The draws themselves are the cluster's `power`."""

    price: float | TimeSeries | None = None
    """Of a kilowatt-hour, in any currency."""
    carbon: float | TimeSeries | None = None
    """Grams of CO2 for a kilowatt-hour."""
    measured: bool = True
    """Whether a job's measured joules, where the log has them, take the place of its modelled draw."""

    def rates(
        self, cluster: Cluster, workload: Workload, time_of: Callable[[float | str, str], float]
    ) -> dict[str, Steps]:
        """The "price" and "carbon" that are given, on the log's time base."""
        given = {name: rate for name in ("price", "carbon") if (rate := getattr(self, name)) is not None}
        if given and not has_watts(cluster) and not (self.measured and "recorded_energy" in workload.columns):
            raise InputError(
                f"energy.{next(iter(given))} needs watts. Give cluster.power: {{idle: WATTS, busy: WATTS}}."
            )
        return {name: TimeSeries.of(rate).resolve(time_of, f"energy.{name}") for name, rate in given.items()}


def has_watts(cluster: Cluster) -> bool:
    """Whether the cluster says what its nodes draw."""
    return any(power.has_watts for power in cluster.node_powers())


def energy_use(
    schedule: Schedule, span: tuple[float, float], rates: Mapping[str, Steps], measured: bool, sleeps: Sleeps | None
) -> dict[str, Any]:
    """The summary's `energy`, with its `warnings`. Empty if there are no watts, measured joules or sleeping nodes."""
    start, end = span
    section = _sleep_metrics(schedule, sleeps, start, end) if sleeps else {}
    modelled = has_watts(schedule.cluster)
    if not modelled and not (measured and "recorded_energy" in schedule.columns):
        return section
    logged = _measured_watts(schedule) if measured else np.full(len(schedule), np.nan)
    known, work = ~np.isnan(logged), schedule["cores"] * time_within(schedule, start, end)
    coverage = share_or_zero(work[known].sum(), work.sum())
    if not modelled and coverage < _NEARLY_ALL:
        if rates:
            raise InputError(
                f"The log has joules for only {coverage:.0%} of the work. Give cluster.power for the rest."
            )
        return section
    idle, added = _modelled_watts(schedule) if modelled else (np.zeros(len(schedule)),) * 2
    floor = sum(g.nodes * p.idle for g, p in zip(schedule.cluster.groups, schedule.cluster.node_powers(), strict=True))
    draws = [
        (np.array([start]), np.array([end]), np.array([floor])),
        (schedule["start"], schedule["end"], np.where(known, logged - idle, added)),
    ]
    asleep = list(_sleep_draws(schedule.cluster, sleeps, end)) if sleeps and modelled else []
    power = Usage.of(*map(np.concatenate, zip(*draws, *asleep, strict=True)))
    joules = float(np.diff(power.area_until(np.array(span)))[0])
    section = {
        "joules": joules,
        "mean_watts": share_or_zero(joules, end - start),
        "peak_watts": float(power.spells(start, end)[0].max(initial=0)),
    } | section
    if schedule.window == WHOLE_RUN and (busy := busy_span(schedule, slots_in_use(schedule))):
        first, last = steady_span(schedule, *busy)
        steady_joules = float(power.area_until(last) - power.area_until(first))
        section["steady_mean_watts"] = share_or_zero(steady_joules, last - first)
    for rate, key, scale in (("price", "cost", 1.0), ("carbon", "carbon", 1e-3)):
        if rate in rates:
            edges, values = rates[rate].between(start, end)
            section[key] = float(np.sum(np.diff(power.area_until(edges)) * values)) / JOULES_PER_KWH * scale
    if asleep:
        saved = (watts * (np.clip(since, start, end) - np.clip(until, start, end)) for since, until, watts in asleep)
        section["saved_by_sleep"] = float(np.sum(list(saved)))
    if known.any():
        section["measured_share"] = coverage
    if end > start:
        edges = np.linspace(start, end, _TIMELINE_STEPS + 1)
        section["timeline"] = (np.diff(power.area_until(edges)) / np.diff(edges)).round(1).tolist()
    return section | {"warnings": list(_doubts(schedule, logged[known], idle[known], added[known], modelled))}


def _measured_watts(schedule: Schedule) -> Column:
    """NaN where not known. Slurm writes 0 where it measured nothing."""
    joules, run, duration = schedule["recorded_energy"], schedule["run"], schedule["end"] - schedule["start"]
    known = (joules > 0) & (run > 0) & (duration > 0)
    return np.asarray(np.divide(joules * schedule["work"], run * duration, out=np.full(len(run), np.nan), where=known))


def _modelled_watts(schedule: Schedule) -> tuple[Column, Column]:
    """For each attempt, its part of its nodes' idle draw, and what it adds to that."""
    cluster, powers = schedule.cluster, schedule.cluster.node_powers()
    per_slot = np.array([(power.idle, power.for_all_cores) for power in powers]).T / [g.slots for g in cluster.groups]
    per_gpu = np.array([power.for_each_gpu * bool(g.gpus) for power, g in zip(powers, cluster.groups, strict=True)])
    if len(powers) == 1:
        return per_slot[0] * schedule.slots, per_slot[1] * schedule.slots + per_gpu * schedule["gpus"]
    held = Holdings.of(schedule)
    idle, added = per_slot[:, held.group] * held.cores
    added += per_gpu[held.group] * held.on_each_node("gpus")
    return np.bincount(held.row, idle * held.nodes), np.bincount(held.row, added * held.nodes)


def _sleep_draws(cluster: Cluster, sleeps: Sleeps, end: float) -> Iterator[Draw]:
    """What shutting down, sleeping and booting each add to the idle draw."""

    def of_nodes(name: str) -> Column:
        return np.array([getattr(power, name) for power in cluster.node_powers()])[sleeps.group]

    edges = (sleeps.down, sleeps.down + of_nodes("shutdown_time"), sleeps.up, sleeps.up + of_nodes("boot_time"))
    for state, since, until in zip(("shutdown", "asleep", "boot"), edges, edges[1:], strict=False):
        yield np.minimum(since, end), np.minimum(until, end), sleeps.nodes * (of_nodes(state) - of_nodes("idle"))


def _sleep_metrics(schedule: Schedule, sleeps: Sleeps, start: float, end: float) -> dict[str, Any]:
    off = sleeps.down + np.array([power.shutdown_time for power in schedule.cluster.node_powers()])[sleeps.group]
    asleep = np.sum(sleeps.nodes * (np.clip(sleeps.up, start, end) - np.clip(off, start, end)))
    first = schedule.first_rows
    opens, closes = schedule.window
    boots = schedule["boot"][first][(schedule["submit"][first] >= opens) & (schedule["submit"][first] < closes)]
    return {
        "asleep_share": share_or_zero(asleep, schedule.cluster.node_count * (end - start)),
        "boots": int(sleeps.nodes[(sleeps.up >= start) & (sleeps.up <= end)].sum()),
        "mean_boot_wait": float(boots.mean()),
    }


def _doubts(schedule: Schedule, logged: Column, idle: Column, added: Column, modelled: bool) -> Iterator[str]:
    advice = " To model every job, set energy.measured=false." * modelled
    odd = np.count_nonzero((logged < _LEAST_CREDIBLE * idle) | (logged > _MOST_CREDIBLE * (idle + added)))
    if not modelled:
        yield "The energy is that measured for the jobs alone. For idle nodes too, give cluster.power."
    elif odd:
        yield f"The measured energy of {odd:,} jobs is far from what their nodes draw, and may be faulty.{advice}"
    if len(logged) and schedule.cluster.shared:
        yield f"Energy is usually measured for whole nodes, so jobs that shared one may count it twice.{advice}"
