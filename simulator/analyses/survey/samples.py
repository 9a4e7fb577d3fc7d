"""Monitoring samples of hosts' CPU use, read as a history of load."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from simulator.display.terminal import print_warning
from simulator.slowdown.cpu.histogram import read_amount
from simulator.slowdown.cpu.history import LoadHistory
from workloads import InputError
from workloads._common.dates import parse_date
from workloads.readers.delimited import read_rows
from workloads.table import Column, factorize

_NAMES = {
    "host": ("host", "hostname", "node", "nodename"),
    "time": ("time", "timestamp", "date", "datetime"),
    "use": (
        "utilization",
        "utilisation",
        "cpuutilization",
        "cpuutilisation",
        "idle",
        "cpuidle",
        "busycores",
        "idlecores",
    ),
    "cores": ("cores", "cpus", "ncpus"),
}
_LONGEST_HOLD = 3  # in a host's usual intervals; a longer gap is time that was not observed
_MILLISECONDS_FROM = 1e11
_NOT_MEASURED = ("", "nan", "na", "n/a", "null")


def read_samples(path: Path, cores_per_node: int | None, timezone: str | None) -> tuple[list[str], LoadHistory]:
    """Return the hosts, and a spell for each sample: until the host's next, or for its usual interval before a gap."""
    header, rows = read_rows(path)
    names = [re.sub(r"[^a-z]", "", name.lower()) for name in header]
    places = {key: [place for place, name in enumerate(names) if name in known] for key, known in _NAMES.items()}
    if [len(found) for found in places.values()] != [1, 1, 1, 0 if cores_per_node else 1] or not rows:
        raise InputError(
            f"{path} needs rows under the columns host, time, one of utilization, idle, busy_cores and idle_cores, "
            f"and either the column cores or --cores-per-node. It has: {', '.join(header)[:100]}."
        )
    (host_at,), (time_at,), (use_at,), cores_at = places.values()
    if missing := sum(cells[use_at].lower() in _NOT_MEASURED for _, cells in rows):
        rows = [(line, cells) for line, cells in rows if cells[use_at].lower() not in _NOT_MEASURED]
        if not rows:
            raise InputError(f"{path} has no value in its column {header[use_at]}. Export it again.")
        print_warning(f"{path}: {missing:,} samples have no {header[use_at]}, and are left out.")
    read_time = cache(lambda text: _seconds(text, timezone))
    samples = []
    for line, cells in rows:
        where = f"{path}, line {line}"
        cores = cores_per_node or read_amount(cells[cores_at[0]], header[cores_at[0]], where)
        amount = read_amount(cells[use_at], header[use_at], where) * (1 if names[use_at].endswith("cores") else cores)
        if not cores or amount > cores * 1.05:
            raise InputError(
                f"{where}: {cells[use_at]} is more than all of {cores:g} cores. Write a share as 0.8 or 80%, "
                "or put % in its heading."
            )
        try:
            samples.append(
                (read_time(cells[time_at]), cores, max(0, cores - amount) if "idle" in names[use_at] else amount)
            )
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    hosts, host = factorize(np.array([cells[host_at] for _, cells in rows], dtype=object))
    table = np.column_stack([host, samples, [line for line, _ in rows]])
    host, time, cores_of, busy, lines = table[np.lexsort((table[:, 1], host))].T
    if len(twice := np.flatnonzero((np.diff(host) == 0) & (np.diff(time) == 0))):
        first, second = lines[twice[0] : twice[0] + 2]
        raise InputError(
            f"{path}, lines {first:.0f} and {second:.0f}: one host has two samples at one time. "
            "Remove one; if the clock was put back, export the times in UTC."
        )
    ends = np.concatenate([_ends(own) for own in np.split(time, np.flatnonzero(np.diff(host)) + 1)])
    return hosts, LoadHistory(host.astype(np.int64), time, ends, cores_of, busy, np.zeros(len(busy)))


def _seconds(text: str, timezone: str | None) -> float:
    if not re.fullmatch(r"[0-9]{1,14}(\.[0-9]*)?", text):
        return parse_date(text, timezone)
    if re.fullmatch(r"[3-5][0-9]{4}\.[0-9]*[1-9][0-9]*", text):
        raise InputError(f"{text} looks like a spreadsheet's number for a date. Format the column as dates.")
    return float(text) / (1000 if float(text) > _MILLISECONDS_FROM else 1)


def _ends(times: Column) -> Column:
    usual = np.median(np.diff(times)) if len(times) > 1 else 0.0
    following = np.append(times[1:], np.inf)
    return np.where(following - times <= _LONGEST_HOLD * usual, following, times + usual)
