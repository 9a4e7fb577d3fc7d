"""From a table's parsed fields to jobs: the rules that every format with named fields shares."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice

import numpy as np

from workloads._common.dates import find_zone, local_to_epoch
from workloads._common.units import DAY, HOUR
from workloads.errors import InputError
from workloads.readers.cells import Cells, Fields
from workloads.readers.fields import PER_UNIT, Choice, choose_columns, kind_of
from workloads.readers.log import Log, Options, naming
from workloads.readers.slurm import resources
from workloads.readers.slurm.jobs import apply_slurm_rules, fold_steps
from workloads.readers.source import Source
from workloads.table import Column

_WHOLE_FLOAT = re.compile(r"\d+[.,]0+|")


def read_records(
    format: str,
    source: Source,
    records: Iterator[tuple[int, dict[str, str]]],
    options: Options,
    counted_in: str = "line",
) -> Log:
    """The jobs of a format with fixed fields, from numbered records whose keys are the same known column names."""
    first = list(islice(records, 1))
    header = list(first[0][1]) if first else []
    chosen = choose_columns(header)
    if "left_out" in header:
        chosen["left_out"] = Choice(header.index("left_out"), "left_out", "label")
    rows = ((number, list(record.values())) for number, record in chain(first, records))
    cells = Cells(slurm=True, guarded=False)
    fields = cells.collect(f"{source}, {counted_in}", chosen, rows)
    if cells.spelling.doubts:
        doubt = next(iter(cells.spelling.doubts.values()))
        raise InputError(f"{source}: {doubt!r} is ambiguous. Use the file as the scheduler wrote it.")
    with naming(source):
        return build_log(format, fields, options, slurm=format in ("sacct-json", "jobcomp"))


def build_log(format: str, fields: Fields, options: Options, *, slurm: bool = False, exact: bool = False) -> Log:
    """The jobs of a table's parsed fields. `exact` says that schedsim wrote it, so nothing needs tidying."""
    if not fields:
        return Log(format, {"submit": np.empty(0)})
    log = Log(format, fields, from_slurm=slurm)
    if slurm:
        fold_steps(log)
    _settle_times(log, options.timezone, zero_is_never=not exact)
    if slurm:
        apply_slurm_rules(log)
    elif log.columns.keys() & resources.COLUMNS and (not exact or any("gpu" in gres for gres in set(log["gres"]))):
        resources.read_resources(log)
    if format != "htcondor":  # whose 12.0 is a cluster and a process
        _tidy_ids(log)
    if not exact:
        _settle_sizes(log)
        _settle_states(log)
    return log


def _settle_times(log: Log, timezone: str | None, *, zero_is_never: bool) -> None:
    """Put every time on one clock, and derive the start and the run time where they are not given."""
    local = np.zeros(len(log), dtype=bool)
    later: dict[str, Column] = {}
    for name in [name for name in log.columns if kind_of(name) == "time"]:
        seconds, is_local = log[name][:, 0], log[name][:, 1] > 0
        first, second = local_to_epoch(np.where(is_local, seconds, 0), find_zone(timezone))
        log.columns[name], later[name] = np.where(is_local, first, seconds), np.where(is_local, second, seconds)
        local |= is_local
    if zero_is_never and log.dated:
        for name in later:  # in any zone, the time 0 falls within the epoch's first day
            log.columns[name] = np.where(log[name] > DAY, log[name], np.nan)
            later[name] = np.where(log[name] > DAY, later[name], np.nan)
    _choose_in_repeated_hour(log, later)
    if timezone is None:
        log.note("dates with no time zone, read as UTC", local)
    if timezone is None and "end" in log.columns:
        hour_off = np.abs(log["end"] - log["recorded_start"] - log["run"]) == HOUR
        log.note("ran across a clock change: give --timezone", local & hour_off)
    _derive_start_and_run(log)


def _derive_start_and_run(log: Log) -> None:
    if "wait" in log.columns:
        after_wait = np.where(log["wait"] >= 0, log["submit"] + log["wait"], np.nan)
        log.columns["recorded_start"] = np.where(log["recorded_start"] >= 0, log["recorded_start"], after_wait)
    started = log["recorded_start"] >= 0
    if "end" in log.columns:
        span = np.where(started, log["end"] - log["recorded_start"], np.nan)
        if "suspended" in log.columns and not log.from_slurm:
            paused = (log["suspended"] > 0) & (span > 0) & ~(log["run"] >= 0)
            log.note("time suspended, left out of the run time", paused)
            span = np.where(paused, np.maximum(span - log["suspended"], 0), span)
        log.columns["run"] = np.where(log["run"] >= 0, log["run"], span)
    log.note("recorded start is before the submit time", started & (log["recorded_start"] < log["submit"]))


def _choose_in_repeated_hour(log: Log, later: Mapping[str, Column]) -> None:
    """When a clock is put back, an hour occurs twice. Take the first, unless the job's other times rule it out."""
    twice = np.any([later[name] > log[name] for name in later], axis=0)
    if not twice.any():
        return
    log.note("times in the hour that a clock change repeats", twice)
    for name in later.keys() & {"eligible", "recorded_start"}:
        log.columns[name] = np.where(log[name] < log["submit"], later[name], log[name])
    if later.keys() >= {"recorded_start", "end"}:
        early, late = (
            np.minimum(*(np.abs(end - start - log["run"]) for end in (log["end"], later["end"])))
            for start in (log["recorded_start"], later["recorded_start"])
        )
        log.columns["recorded_start"] = np.where(late < early, later["recorded_start"], log["recorded_start"])
        log.columns["end"] = np.where(log["end"] < log["recorded_start"], later["end"], log["end"])


def _tidy_ids(log: Log) -> None:
    ids = log.columns.get("job_id")
    if ids is None:
        return
    if all(map(_WHOLE_FLOAT.fullmatch, ids)):  # numbers that went through pandas
        ids = log.columns["job_id"] = np.array([item.rstrip("0")[:-1] for item in ids], dtype=object)
    missing = np.flatnonzero(ids == "")
    ids[missing] = [f"row{row + 1}" for row in missing.tolist()]
    log.note("no job id: named after the row", missing >= 0)


def _settle_sizes(log: Log) -> None:
    for size in ("nodes", "cores"):
        if (requested := log.columns.get(f"requested_{size}")) is not None:
            missing = ~(log[size] > 0) & (requested > 0)
            log.note(f"{size} taken from the request", missing & (log["left_out"] == ""))
            log.columns[size] = np.where(missing, requested, log[size])
    for name, (total, size) in PER_UNIT.items():
        if name in log.columns:
            missing = ~(log[total] > 0) & (log[name] > 0)
            log.note(f"{name} not read, as the job's {size} are not known", missing & ~(log[size] > 0))
            log.columns[total] = np.where(missing & (log[size] > 0), log[name] * log[size], log[total])


def _settle_states(log: Log) -> None:
    state = log["recorded_state"]
    if "recorded_start" in log.columns:
        no_start = ~(log["recorded_start"] >= 0)
        # A table with no start at all says nothing by leaving one out.
        if not no_start.all() or log.format not in ("csv", "json", "parquet", "dataframe"):
            log.leave_out("never started", no_start & ~(log["run"] > 0))
    log.leave_out("never started", (state == "pending") & ~(log["run"] > 0))
    running = ((state == "running") | (state == "suspended")) & (log["left_out"] == "")
    log.leave_out("still running", running & ~(log["run"] >= 0))
    log.note("still running: replayed with the run time so far", running & (log["run"] >= 0))
