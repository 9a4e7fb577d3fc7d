"""Reads the reservations that sacctmgr or scontrol prints."""

from typing import NamedTuple

from workloads._common.dates import parse_date
from workloads.readers.log import naming
from workloads.readers.source import read_text
from workloads.slurm.dumps import PathLike, of_cluster, read_table, resources
from workloads.slurm.entries import Entries, Entry, parse_pairs


class Reserved(NamedTuple):
    """One reservation. Its size is known by the first of `hosts`, `nodes` and `cpus` that is not empty."""

    name: str
    start: float
    end: float
    hosts: list[str]
    nodes: int
    cpus: int


def read_reservations(path: PathLike, cluster: str = "", timezone: str | None = None) -> list[Reserved]:
    """Read the output of `sacctmgr -P show reservation` or `scontrol show res`."""
    text = read_text(path).strip().lower()
    if text.startswith("no reservations"):
        return []
    if text.startswith("reservationname="):
        rows = _read_scontrol(path)
    else:
        rows = of_cluster(read_table(path, ("name",), "reservation"), cluster, path)
    return [_reserved(row, timezone) for row in rows]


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
    return Reserved(name.text, start, end, hosts, nodes, int(amounts.get("cores", 0)))


def _time(entry: Entry | None, name: Entry, timezone: str | None) -> float:
    if entry is None:
        raise name.error("lacks its start or end. Export it with `sacctmgr -P show reservation`.")
    with naming(entry.place):
        return parse_date(entry.text, timezone)
