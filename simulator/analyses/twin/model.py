"""Puts the parts, and the search's choices among them, into a config."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from simulator.analyses.twin.parts import Parts
from simulator.analyses.twin.rules.caps import Cap
from simulator.analyses.twin.rules.priority import HALF_LIFE
from simulator.cluster.machine import Cluster, Outage, Reservation
from simulator.runs.folders import write_table
from workloads._common.hostlist import compress_hostlist, name_order
from workloads._common.units import DAY, HOUR, MINUTE
from workloads.table import Column

Table = dict[str, Column]
SWITCHES = ("holds", "dependencies", "capacity", "caps", "standing_caps", "lost_hosts", "latency")


@dataclass(frozen=True)
class Choices:
    """What the search decides. By default, plain EASY."""

    priority: Mapping[str, Any] = field(default_factory=lambda: {"age": 1.0})
    depth: int | None = 1
    """None for no backfill."""
    window: float | None = None
    """How far ahead a reservation may lie."""
    turnaround: float = 0.0
    outages: Literal["announced", "unannounced", "off"] = "off"
    closed_below: float = 0.0
    on: frozenset[str] = frozenset()
    """Those of `SWITCHES` that are used."""

    def keeps(self, cap: Cap) -> bool:
        return ("standing_caps" if cap.standing else "caps") in self.on


class Model:
    """`given` are the options of the policy that the user or the site's files settle. Tables go into `folder`."""

    def __init__(self, parts: Parts, given: Mapping[str, Any], origin: float, folder: Path) -> None:
        self.parts, self.given, self._origin, self._folder = parts, given, origin, folder
        self.tables = {name: table for name, table in _tables(parts).items() if len(next(iter(table.values())))}
        folder.mkdir(exist_ok=True)
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.csv")

    def policy(self, choices: Choices) -> dict[str, Any]:
        """The config's `policy`, without the parts that are empty or switched off."""
        parts, on = self.parts, choices.on
        options: dict[str, Any] = {"name": "twin"}
        if "base" not in self.given:
            priority = {key: value for key, value in choices.priority.items() if value}
            if priority.get("usage"):
                priority["half_life"] = duration_text(round(HALF_LIFE * parts.record.pace))
            options["priority"] = priority
            if not {"backfill", "depth"} & self.given.keys():
                options |= {"backfill": False} if choices.depth is None else {"depth": choices.depth}
            backfills = self.given.get("backfill", True) and choices.depth is not None
            optional = {
                "window": backfills and choices.window and duration_text(choices.window),
                "turnaround": choices.turnaround,
                "latency": "latency" in on and parts.latency.delays,
                "closed_hours": self._closed_hours(choices.closed_below),
            }
            options |= {name: value for name, value in optional.items() if value}
        if "standing_caps" in on and (standing := [cap_row(cap) for cap in parts.caps if cap.standing]):
            options["caps"] = {"rows": standing}
        for name in self.tables:
            if name in on:
                options.setdefault(name, {})["table"] = str(self._folder / f"{name}.csv")
        return options | dict(self.given)

    def cluster(self, cluster: Cluster, choices: Choices) -> Cluster:
        """The cluster with the downtime that was inferred."""
        reservations, outages = list(cluster.reservations), list(cluster.outages)
        for number, one in enumerate(self.parts.outages if choices.outages != "off" else (), 1):
            start, duration, name = one.start - self._origin, one.end - one.start, f"inferred outage {number}"
            if choices.outages == "announced":
                reservations.append(Reservation(start, duration, name=name))
            else:
                outages.append(Outage(start, duration, name=name, jobs="drain"))
        for number, one in enumerate(self.parts.lost_hosts if "lost_hosts" in choices.on else (), 1):
            start, duration, name = one.start - self._origin, one.end - one.start, f"lost hosts {number}"
            hosts = compress_hostlist(sorted(one.hosts, key=name_order))
            outages.append(Outage(start, duration, nodes=hosts, name=name, jobs="drain"))
        return replace(cluster, reservations=tuple(reservations), outages=tuple(outages))

    def _closed_hours(self, threshold: float) -> list[dict[str, Any]]:
        rules = []
        for week in self.parts.weeks:
            if hours := week.spans(threshold):
                limits = {"limit_above": week.above, "limit_up_to": week.up_to}
                rules.append({key: duration_text(v) for key, v in limits.items() if 0 < v < inf} | {"hours": hours})
        return rules


def duration_text(seconds: float) -> str:
    """A duration as a config spells it, in the largest unit that divides it."""
    unit, size = next(((u, s) for u, s in (("d", DAY), ("h", HOUR), ("m", MINUTE)) if seconds % s == 0), ("s", 1))
    return f"{seconds / size:.15g}{unit}"


def cap_row(cap: Cap) -> dict[str, Any]:
    """The cap, as a row of the policy's `caps`."""
    period = {} if cap.standing else {"start": cap.start, "end": cap.end}
    return cap.scope | {cap.levels.resource: cap.level} | period


def _tables(parts: Parts) -> dict[str, Table]:
    jobs, slots = parts.record.jobs, parts.record.cluster.slot_count
    held, dependent = np.flatnonzero(parts.holds), np.flatnonzero(parts.after >= 0)
    caps = sorted((cap_row(cap) for cap in parts.caps if not cap.standing), key=lambda row: row["start"])
    spells = [{"start": one.start, "end": one.end, "usable": round(one.slots / slots, 8)} for one in parts.capacity]
    names = {"job_id": jobs["job_id"], "user": jobs["user"]}
    return {
        "caps": _columns(caps, ("user", "queue", "qos", "jobs", "cores", "gpus", "start", "end")),
        "capacity": _columns(spells, ("start", "end", "usable")),
        "dependencies": {key: one[dependent] for key, one in names.items()}
        | {"after": jobs["job_id"][parts.after[dependent]]},
        "holds": {key: one[held] for key, one in names.items()} | {"hold": parts.holds[held]},
    }


def _columns(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Table:
    return {name: np.array([row.get(name) for row in rows], dtype=object) for name in names}
