"""NERSC's drain analysis: the use lost while the machine gathers nodes for a large job or a reservation.

Amounts are in nodes. Where nodes differ or are shared, a node stands for the machine's mean number of slots.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import fsum, inf

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.drain_blocks import distinct_reservations, slots_set_aside
from simulator.metrics.window import Window
from workloads import InputError
from workloads._common.settings import Duration, Positive, Settings
from workloads._common.units import DAY, HOUR
from workloads._common.usage import Usage
from workloads.table import Column


class DrainSettings(Settings, frozen=True):
    """The config's `metrics.drain`."""

    threshold: Positive | None = None
    """Normal use, in nodes; by default 95% of the machine."""
    large: Positive | None = None
    """A large job has more nodes than this; by default 20% of the machine."""
    lookback: Duration = DAY
    """A start is left out if use did not reach the threshold within this time before it."""
    sample: Duration | None = None
    """Look at the use only this often, as the study did, in place of integrating exactly."""
    ignore_qos: tuple[str, ...] = ("flex",)
    """Jobs of these QOS fill drains, and are never large."""

    def __post_init__(self) -> None:
        if self.sample is not None and self.sample < 1:
            raise InputError("`sample` must be at least 1 s")
        if self.large == inf:
            raise InputError("`large` must be a number of nodes")


@dataclass(frozen=True)
class Load:
    """A schedule's use, in nodes, against the threshold."""

    use: Usage
    occupied: Usage
    """Use plus the idle nodes that a reservation or an outage has set aside, which are not draining."""
    threshold: float
    large: float
    slots_per_node: float

    @classmethod
    def of(cls, schedule: Schedule, slots_in_use: Usage, settings: DrainSettings) -> Load:
        """Convert slots to nodes, and settle the defaults."""
        nodes = schedule.cluster.node_count
        threshold = settings.threshold or 95 * nodes / 100
        if threshold > nodes:
            raise InputError(
                f"The drain threshold, {threshold:g}, is more than the {nodes:,} {schedule.node_noun}s. Lower it."
            )
        per_node = schedule.cluster.slot_count / nodes
        use = occupied = _in_nodes(slots_in_use, per_node, settings.sample)
        if schedule.blocks:
            aside = slots_set_aside(schedule)
            times = np.union1d(slots_in_use.times, aside.times)
            occupied = _in_nodes(Usage(times, slots_in_use.at(times) + aside.at(times)), per_node, settings.sample)
        return cls(use, occupied, threshold, settings.large or nodes / 5, per_node)

    def shortfall(self, since: Column, until: Column) -> Column:
        """Return the integral of the threshold minus the occupied nodes, in node-seconds."""
        before, after = self.occupied.area_until(np.array([since, until]))
        return np.asarray(np.maximum(0.0, self.threshold * (until - since) - (after - before)))

    def used(self, start: float, end: float) -> float:
        """Return the node-seconds that jobs used."""
        return float(np.diff(self.use.area_until(np.array([start, end])))[0])


@dataclass(frozen=True)
class Drains:
    """One value for each start in the window, in order of time."""

    which: Column
    """The large job's row in the schedule, or the reservation's place in `distinct_reservations`."""
    since: Column
    start: Column
    counted: Column
    """False if it is left out, because use did not reach the threshold before it. Its drain is then empty."""
    node_seconds: Column

    def take(self, chosen: Column) -> Drains:
        """Return the chosen drains."""
        return Drains(*(values[chosen] for values in vars(self).values()))


def find_drains(schedule: Schedule, load: Load, settings: DrainSettings, window: Window) -> tuple[Drains, Drains]:
    """Return the drains of the large jobs, and of the reservations.

    No two overlap. Of starts at one instant, a reservation bears the drain, or else the largest job.
    """
    reserved, rows = distinct_reservations(schedule), _large_rows(schedule, load, settings)
    start = np.concatenate([[one.start for one in reserved], schedule["start"][rows]])
    order = np.argsort(start, kind="stable")
    which, start = np.concatenate([np.arange(len(reserved)), rows])[order], start[order]
    times, normal = load.occupied.times, load.occupied.levels >= load.threshold
    last_normal = last_used = _last_held(times, normal, start)
    if load.occupied is not load.use:
        last_used = _last_held(times, normal & (load.use.at(times) > 0), start)
    counted = start - last_used <= settings.lookback
    earliest = np.maximum(np.append(-np.inf, start[:-1])[: len(start)], window.start)
    since = np.where(counted, np.maximum(last_normal, earliest), start)
    drains = Drains(which, since, start, counted, load.shortfall(since, start))
    is_job, measured = order >= len(reserved), window.holds(start)
    return drains.take(measured & is_job), drains.take(measured & ~is_job)


def drain_loss(schedule: Schedule, use: Usage, settings: DrainSettings, window: Window) -> float:
    """Return the large jobs' drop-off loss. `use` is in slots."""
    load = Load.of(schedule, use, settings)
    drained = fsum(find_drains(schedule, load, settings, window)[0].node_seconds / HOUR)
    return drop_off_loss(drained, load.used(*window.span(schedule)) / HOUR)


def drop_off_loss(drained: float, used: float) -> float:
    """Return the drain as a share of itself plus the use."""
    return drained / (drained + used) if drained else 0.0


def _in_nodes(slots: Usage, per_node: float, sample: float | None) -> Usage:
    if sample is None:
        return Usage(slots.times, slots.levels / per_node)
    # A change shows from the next sample on, so no grid of all the samples is needed.
    times = np.ceil(slots.times / sample) * sample
    last = np.append(times[1:] != times[:-1], True)
    return Usage(times[last], slots.levels[last] / per_node)


def _large_rows(schedule: Schedule, load: Load, settings: DrainSettings) -> Column:
    """The largest first."""
    slots = schedule.slots
    rows = np.flatnonzero(slots / load.slots_per_node > load.large)
    if "qos" in schedule.columns:
        rows = rows[~np.isin(schedule["qos"][rows], settings.ignore_qos)]
    return rows[np.argsort(-slots[rows], kind="stable")]


def _last_held(times: Column, holds: Column, before: Column) -> Column:
    """When a condition, which `holds` from each of `times` to the next, last held before each of `before`."""
    until = np.maximum.accumulate(np.where(holds, np.append(times[1:], np.inf), -np.inf))
    return np.asarray(np.minimum(before, np.append(-np.inf, until)[np.searchsorted(times, before)]))
