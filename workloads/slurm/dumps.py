"""Reads sacctmgr's tables of associations and QOS, and sshare's."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence

from workloads.errors import InputError
from workloads.readers.delimited import read_rows
from workloads.readers.slurm.cells import TRES, parse_tres
from workloads.readers.source import read_text
from workloads.slurm.entries import Entries, Entry

PathLike = str | os.PathLike[str]


def read_associations(path: PathLike, cluster: str = "") -> list[Entries]:
    """The rows of `sacctmgr -P show assoc`, by column names in lower case and without spaces."""
    return of_cluster(read_table(path, ("account", "user"), "assoc"), cluster, path)


def read_qos(path: PathLike) -> list[Entries]:
    """The rows of `sacctmgr -P show qos`."""
    return read_table(path, ("name", "priority"), "qos")


def read_shares(path: PathLike) -> list[Entries]:
    """The rows of `sshare -a -P`. An account's row gains its ParentName, which sshare shows by indenting."""
    rows = read_table(path, ("account", "rawusage"), "", "sshare -a -P")
    lines = read_text(path).split("\n")
    above: list[tuple[int, Entry]] = []
    for row in rows:
        if not row.text("user"):
            line = lines[int(row["account"].place.rpartition(" ")[2]) - 1]
            indent = re.search(rf"( *){re.escape(row['account'].text)}", line)
            depth = len(indent[1]) if indent else 0
            above = [one for one in above if one[0] < depth]
            if above:
                row["parentname"] = above[-1][1]
            above.append((depth, row["account"]))
    return rows


def resources(entry: Entry | None) -> dict[str, float]:
    """The cores, nodes, memory and gpus that a TRES list names."""
    if entry is None:
        return {}
    try:
        amounts = dict(zip(TRES, parse_tres(entry.text), strict=True))
    except InputError as error:
        raise InputError(f"{entry.place}: {entry.name}: {error}") from None
    return {name: amount for name, amount in amounts.items() if not math.isnan(amount)}


def read_table(path: PathLike, needed: Sequence[str], entity: str, command: str = "") -> list[Entries]:
    """The rows of `sacctmgr -P show ENTITY`, or of another command, which must have the `needed` columns."""
    header, rows = read_rows(path)
    names = [re.sub(r"\W", "", name) for name in header]
    for name in needed:
        if name not in map(str.lower, names):
            command = command or f"sacctmgr -P show {entity}"
            raise InputError(f"{path} has no column {name.title()}. Export it with `{command}`.")
    return [
        Entries.of(Entry(name, cell, f"{path}, line {number}") for name, cell in zip(names, cells, strict=True))
        for number, cells in rows
    ]


def of_cluster(rows: list[Entries], cluster: str, path: PathLike) -> list[Entries]:
    """Keep the rows of one cluster, as a database may serve several."""
    if len({row.text("cluster").lower() for row in rows}) < 2:
        return rows
    own = [row for row in rows if row.text("cluster").lower() == cluster.lower()]
    if not own:
        raise InputError(f"{path} covers several clusters. Export it with `cluster=NAME`, or give that --slurm-conf.")
    return own
