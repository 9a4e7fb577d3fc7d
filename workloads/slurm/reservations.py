"""Reads the reservations and the node events that sacctmgr or scontrol prints."""

import math
import re
from typing import NamedTuple

import numpy as np

from workloads._common.dates import find_zone, local_to_epoch, parse_date
from workloads.readers.log import naming
from workloads.readers.source import read_text
from workloads.readers.spelling import Spelling
from workloads.slurm.dumps import PathLike, of_cluster, read_table
from workloads.slurm.entries import Entries, Entry, parse_pairs
from workloads.slurm.tres import tres_amounts

_OPEN = ("", "unknown", "none")


class Reserved(NamedTuple):
    """One reservation. Its size is known by the first of `hosts`, `nodes` and `cpus` that is not empty."""

    name: str
    start: float
    end: float
    hosts: list[str]
    nodes: int
    cpus: int
    flags: frozenset[str]
    """In lower case."""
    licenses: str


class NodeEvent(NamedTuple):
    """A time for which a node took no jobs. `end` is infinite if that had not ended."""

    host: str
    start: float
    end: float
    down: bool
    """Whether its jobs were killed, as they are not in a drain."""
    reason: str


def read_reservations(path: PathLike, cluster: str = "", timezone: str | None = None) -> list[Reserved]:
    """Read the output of `sacctmgr -P show reservation` or `scontrol show res`."""
    text = read_text(path).strip().lower()
    if text.startswith("no reservations"):
        return []
    if text.startswith("reservationname="):
        rows = _read_scontrol(path)
    else:
        rows = of_cluster(read_table(path, ("name",), "reservation"), cluster, path)
    clock = _Clock(rows, timezone, "reservation")
    return [_reserved(row, clock) for row in rows]


def read_events(path: PathLike, cluster: str = "", timezone: str | None = None) -> list[NodeEvent]:
    """Read the output of `sacctmgr -P show event`. Events of the whole cluster, and power saving, are left out."""
    rows = of_cluster(read_table(path, ("nodename",), "event"), cluster, path)
    events, clock = [], _Clock(rows, timezone, "event")
    for row in rows:
        if (name := row.find("nodename")) is None:
            continue
        state = row.text("state").lower()
        if re.search("power|~$", state) and not re.search(r"drain|\bdown", state):
            continue
        start, end = clock.period(row, name)
        is_down = state.startswith("down")
        events += [NodeEvent(host, start, end, is_down, row.text("reason")) for host in name.hosts()]
    return events


def _read_scontrol(path: PathLike) -> list[Entries]:
    rows: list[Entries] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        entries = Entries.of(parse_pairs(line, f"{path}, line {number}"))
        if "reservationname" in entries:
            rows.append(entries)
        elif entries:
            rows[-1].update(entries)
    return rows


def _reserved(row: Entries, clock: "_Clock") -> Reserved:
    name = row.get("reservationname") or row["name"]
    listed, amounts = row.find("nodes", "nodename", "nodenames", "nodelist"), tres_amounts(row.find("tres"))
    licenses = [f"{tres.removeprefix('license/')}:{count:g}" for tres, count in amounts.items() if "license/" in tres]
    is_all = listed is not None and listed.text.upper() == "ALL"
    return Reserved(
        name.text,
        *clock.period(row, name),
        hosts=listed.hosts() if listed and not is_all else [],
        nodes=row.count("nodecnt", default=int(amounts.get("node", 0))),
        cpus=int(amounts.get("cpu", 0)),
        flags=frozenset([*row.within("flags"), *["all_nodes"] * is_all]),
        licenses=row.text("licenses") or ",".join(licenses),
    )


class _Clock:
    """Reads the starts and ends of one file, in which any date may settle whether the day or the month comes first."""

    def __init__(self, rows: list[Entries], timezone: str | None, entity: str) -> None:
        self.timezone, self.entity, self.spelling = timezone, entity, Spelling()
        for row in rows:
            for entry in filter(None, (row.find(*_columns(key)) for key in ("start", "end"))):
                if entry.text.lower() not in _OPEN:
                    self._seconds(entry)
                    self.spelling.locate_doubts(entry.place)
        self.spelling.needs_second_pass()

    def period(self, row: Entries, name: Entry) -> tuple[float, float]:
        times = []
        for key in ("start", "end"):
            entry = next((row[column] for column in _columns(key) if column in row), None)
            if entry is None:
                raise name.error(f"lacks its {key}. Export it with `sacctmgr -P show {self.entity}`.")
            times.append(math.inf if key == "end" and entry.text.lower() in _OPEN else self._seconds(entry))
        if times[1] < times[0]:
            raise name.error("ends before it starts. Mend that row.")
        return times[0], times[1]

    def _seconds(self, entry: Entry) -> float:
        with naming(entry.place):
            if entry.text.replace(".", "", 1).isdigit():
                return parse_date(entry.text)
            seconds, local, _ = self.spelling.date(entry.text)
        return float(local_to_epoch(np.array([seconds]), find_zone(self.timezone))[0][0]) if local else seconds


def _columns(key: str) -> tuple[str, ...]:
    return f"time{key}", f"{key}time", key
