"""Reads what sacctmgr and scontrol print of associations, QOS and reservations."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from workloads._common.dates import parse_date
from workloads.errors import InputError
from workloads.readers.delimited import read_rows
from workloads.readers.slurm_cells import TRES, parse_tres
from workloads.readers.source import read_text
from workloads.slurm.entries import Entries, Entry, parse_pairs

PathLike = str | os.PathLike[str]


class Reserved(NamedTuple):
    """One reservation. Its size is known by the first of `hosts`, `nodes` and `cpus` that is not empty."""

    name: str
    start: float
    end: float
    hosts: list[str]
    nodes: int
    cpus: int
    place: str


def read_associations(path: PathLike, cluster: str = "") -> list[Entries]:
    """The rows of `sacctmgr -P show assoc`, by column names in lower case and without spaces."""
    return of_cluster(read_table(path, ("account", "user"), "assoc"), cluster, path)


def read_qos(path: PathLike) -> list[Entries]:
    """The rows of `sacctmgr -P show qos`."""
    return read_table(path, ("name", "priority"), "qos")


def read_reservations(path: PathLike, cluster: str = "", timezone: str | None = None) -> list[Reserved]:
    """From `sacctmgr -P show reservation` or `scontrol show res`."""
    text = read_text(path).strip().lower()
    if text.startswith("no reservations"):
        return []
    if text.startswith("reservationname="):
        rows = _read_scontrol(path)
    else:
        rows = of_cluster(read_table(path, ("name",), "reservation"), cluster, path)
    return [_reserved(row, timezone) for row in rows]


def resources(entry: Entry | None) -> dict[str, float]:
    """The cores, nodes, memory and gpus that a TRES list names."""
    if entry is None:
        return {}
    try:
        amounts = dict(zip(TRES, parse_tres(entry.text), strict=True))
    except InputError as error:
        raise InputError(f"{entry.place}: {entry.name}: {error}") from None
    return {name: amount for name, amount in amounts.items() if not math.isnan(amount)}


def read_table(path: PathLike, needed: Sequence[str], entity: str) -> list[Entries]:
    header, rows = read_rows(path)
    names = [re.sub(r"\W", "", name) for name in header]
    for name in needed:
        if name not in map(str.lower, names):
            raise InputError(f"{path} has no column {name.title()}. Export it with `sacctmgr -P show {entity}`.")
    return [
        Entries.of(Entry(name, cell, f"{path}, line {number}") for name, cell in zip(names, cells, strict=True))
        for number, cells in rows
    ]


def of_cluster(rows: list[Entries], cluster: str, path: PathLike) -> list[Entries]:
    """A database may serve several clusters."""
    if len({row.text("cluster").lower() for row in rows}) < 2:
        return rows
    own = [row for row in rows if row.text("cluster").lower() == cluster.lower()]
    if not own:
        raise InputError(f"{path} covers several clusters. Export it with `cluster=NAME`, or give that --slurm-conf.")
    return own


def _read_scontrol(path: PathLike) -> list[Entries]:
    rows: list[Entries] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        entries = Entries.of(parse_pairs(line, f"{path}, line {number}"))
        if "reservationname" in entries:
            rows.append(entries)
        elif entries:
            rows[-1].update(entries)
    return rows


def _reserved(row: Entries, timezone: str | None) -> Reserved:
    name = row.get("reservationname") or row["name"]
    start, end = (_time(row.find(f"time{key}", f"{key}time", key), name, timezone) for key in ("start", "end"))
    if end < start:
        raise name.error("ends before it starts. Mend that row.")
    listed, amounts = row.find("nodes", "nodename", "nodenames", "nodelist"), resources(row.find("tres"))
    hosts = listed.hosts() if listed and listed.text.upper() != "ALL" else []
    nodes = row.count("nodecnt", default=int(amounts.get("nodes", 0)))
    return Reserved(name.text, start, end, hosts, nodes, int(amounts.get("cores", 0)), name.place)


def _time(entry: Entry | None, name: Entry, timezone: str | None) -> float:
    if entry is None:
        raise name.error("lacks its start or end. Export it with `sacctmgr -P show reservation`.")
    try:
        return parse_date(entry.text, timezone)
    except InputError as error:
        raise InputError(f"{entry.place}: {error}") from None
