"""The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, -1 for "not known"."""

import re
import warnings

import numpy as np

from workloads.errors import InputError
from workloads.readers.log import Log, Options
from workloads.readers.source import Source
from workloads.table import Column

_FIELDS = (
    *("id", "submit", "wait", "run", "allocated", "cpu_time", "used_memory", "requested", "limit", "memory"),
    *("status", "user", "group", "application", "queue", "partition", "preceding", "think_time"),
)
_STATES = np.array(["", "failed", "completed", "requeued", "completed", "failed", "cancelled"], dtype=object)
_PARTIAL = (2, 3, 4)


def read(source: Source, options: Options) -> Log:
    blocks = [_numbers(source, first, lines) for first, lines in source.line_blocks()]
    table = np.concatenate([np.empty((len(_FIELDS), 0), np.int64), *(block.T for block in blocks)], axis=1)
    log = _jobs(dict(zip(_FIELDS, table, strict=True)))
    log.machine_nodes = _header(source, "MaxNodes")
    log.machine_cores = _header(source, "MaxProcs")
    log.origin = _header(source, "UnixStartTime")
    return log


def _header(source: Source, key: str) -> int:
    match = re.search(rf"^[ \t]*;[ \t]*{key}[ \t]*:[ \t]*([0-9]{{1,12}})\b", source.head[:65536], re.MULTILINE | re.I)
    return int(match[1]) if match else 0


def _numbers(source: Source, first: int, lines: list[str]) -> Column:
    # Whole numbers parse about twice as fast, and most logs hold nothing else.
    for kind in (np.int64, np.float64):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # a block of comments alone
                warnings.simplefilter("error", DeprecationWarning)  # older NumPy cuts 1.5 to 1, and only warns
                table = np.loadtxt(lines, dtype=kind, comments=";", ndmin=2)
        except (ValueError, DeprecationWarning):
            continue
        if table.shape[1] >= len(_FIELDS) and (kind is np.int64 or np.isfinite(table).all()):
            return table[:, : len(_FIELDS)]
    rows = [_row(source, number, line) for number, line in enumerate(lines, first)]
    return np.array([row for row in rows if row]).reshape(-1, len(_FIELDS))


def _row(source: Source, number: int, line: str) -> list[float]:
    """The slow way, which names the line at fault."""
    cells = line.lstrip("\ufeff").partition(";")[0].partition("#")[0].split()
    if 0 < len(cells) < len(_FIELDS):
        raise source.error(number, f"{len(cells)} fields, but an SWF job has 18. Is the file truncated?")
    row = []
    for place, cell in enumerate(cells[: len(_FIELDS)], 1):
        try:
            row.append(float(cell))
        except ValueError:
            row.append(np.nan)
        if not np.isfinite(row[-1]):
            raise source.error(number, f"field {place} is {cell[:40]!r}. SWF holds numbers alone, -1 if not known.")
    return row


def _jobs(field: dict[str, Column]) -> Log:
    if np.any(np.abs(field["id"]) > 2**53) or np.any(field["id"] % 1):
        raise InputError("SWF's first field, the job number, must be a whole number below 2^53.")
    cores = np.where(field["allocated"] > 0, field["allocated"], field["requested"]).astype(float)
    memory = np.where(field["memory"] > 0, field["memory"], field["used_memory"])
    columns = {
        "job_id": field["id"].astype(np.int64),
        "submit": field["submit"],
        "run": field["run"],
        "limit": field["limit"],
        "cores": cores,
        "requested_cores": field["requested"],
        "recorded_start": np.where(field["wait"] >= 0, field["submit"] + field["wait"], np.nan),
        "cpu_time": np.where(field["cpu_time"] >= 0, field["cpu_time"] * cores, np.nan),
        "memory": np.where(memory > 0, memory * cores / 1024, np.nan),
    }
    queue = field["queue"] if np.any(field["queue"] >= 0) else field["partition"]
    labels = {"user": field["user"], "account": field["group"], "name": field["application"], "queue": queue}
    log = Log("swf", columns | {name: _text(numbers) for name, numbers in labels.items() if np.any(numbers >= 0)})
    log.note("size taken from the requested processors", (field["allocated"] <= 0) & (field["requested"] > 0))
    log.note("memory taken from the used memory", (field["memory"] <= 0) & (memory > 0))
    _read_preceding(log, field["preceding"], field["think_time"])
    log.unused += ["partition"] * bool(queue is not field["partition"] and np.any(field["partition"] >= 0))
    _read_status(log, field["status"])
    return log


def _read_preceding(log: Log, preceding: Column, think_time: Column) -> None:
    follows = preceding > 0
    log.note("think times with no preceding job, not read", ~follows & (think_time > 0))
    if follows.any():
        log.columns["depends"] = np.where(follows, "afterany:" + _text(preceding), "")
        log.columns["think_time"] = np.where(follows, think_time, np.nan)


def _read_status(log: Log, status: Column) -> None:
    if not status.any() or not np.isin(status, range(-1, 6)).all():
        log.note("status ignored: it is 0 throughout, or holds exit codes", np.ones(len(log)))
        return
    log.columns["recorded_state"] = _STATES[status.astype(np.int64) + 1]
    partial = np.isin(status, _PARTIAL)
    if partial.any():
        repeats = partial & np.isin(log["job_id"], log["job_id"][~partial])
        log.note("partial runs left to their job's summary row", repeats)
        log.keep(~repeats)


def _text(numbers: Column) -> Column:
    small = numbers.dtype.kind == "i" and numbers.min() >= -1 and numbers.max() < len(numbers) // 4
    distinct = np.arange(-1, numbers.max() + 1) if small else np.unique(numbers)
    names = [str(number).removesuffix(".0") if number >= 0 else "" for number in distinct.tolist()]
    return np.array(names, dtype=object)[numbers + 1 if small else np.searchsorted(distinct, numbers)]
