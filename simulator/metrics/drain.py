"""NERSC's drain analysis: the use lost while the machine gathers nodes for a large job."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.window import Window
from workloads.settings import Positive, Settings
from workloads.table import Column
from workloads.units import DAY
from workloads.usage import Usage


class DrainSettings(Settings, frozen=True):
    """Both in nodes."""

    threshold: Positive | None = None
    """Normal use; by default 95% of the machine."""
    large: Positive | None = None
    """A large job has more nodes than this; by default 20% of the machine."""


@dataclass(frozen=True)
class Drains:
    """One value for each large job that counts."""

    rows: Column
    since: Column
    slot_seconds: Column


def find_drains(schedule: Schedule, use: Usage, settings: DrainSettings, window: Window) -> Drains:
    cluster = schedule.cluster
    slots_per_node = cluster.slot_count / cluster.node_count
    threshold = (settings.threshold or 0.95 * cluster.node_count) * slots_per_node
    rows = np.flatnonzero(schedule.slots > (settings.large or 0.2 * cluster.node_count) * slots_per_node)
    start = schedule["start"][rows]
    normal_until = np.maximum.accumulate(np.where(use.levels >= threshold, np.append(use.times[1:], np.inf), -np.inf))
    fell = np.append(-np.inf, normal_until)[np.searchsorted(use.times, start)]
    counted = (start - fell <= DAY) & window.holds(start)
    since = np.maximum(np.maximum(fell, np.append(-np.inf, start[:-1])), window.start)[counted]
    start = start[counted]
    lost = threshold * (start - since) - (use.area_until(start) - use.area_until(since))
    return Drains(rows[counted], since, lost)


def drain_loss(schedule: Schedule, use: Usage, settings: DrainSettings, window: Window) -> float:
    """Drained node-time, over that plus the node-time used."""
    drained = float(find_drains(schedule, use, settings, window).slot_seconds.sum())
    start, end = window.span(schedule)
    return drained / (drained + float(use.area_until(end) - use.area_until(start))) if drained else 0.0
