"""From a table's parsed fields to jobs: the rules that every format with named fields shares."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice

import numpy as np

from workloads._common.dates import find_zone, local_to_epoch
from workloads._common.units import DAY, HOUR
from workloads.errors import InputError
from workloads.readers.cells import Cells, Fields
from workloads.readers.fields import Choice, choose_columns, kind_of
from workloads.readers.log import Log, Options, naming
from workloads.readers.slurm import resources
from workloads.readers.slurm.jobs import apply_slurm_rules, fold_steps
from workloads.readers.source import Source
from workloads.table import UNKNOWN, Column

_SPREADSHEET_DAYS = (25_000, 60_000)  # 1968 to 2064


def read_records(
    format: str,
    source: Source,
    records: Iterator[tuple[int, dict[str, str]]],
    options: Options,
    counted_in: str = "line",
) -> Log:
    """The jobs of a format with fixed fields, from numbered records whose keys are the same known column names."""
    first = list(islice(records, 1))
    chosen = choose_columns(list(first[0][1]) if first else [])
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
    elif not exact and log.columns.keys() & resources.COLUMNS:
        resources.read_resources(log)
    _tidy_ids(log)
    if not exact:
        _settle_sizes(log)
        _settle_states(log)
    log.columns = {name: values for name, values in log.columns.items() if name in (*UNKNOWN, "left_out", "raw_id")}
    return log


def check_units(log: Log, chosen: Mapping[str, Choice]) -> None:
    """Refuse numbers that are plainly not the seconds which they were taken for."""
    limit, submit = chosen.get("limit"), chosen["submit"]
    if limit and limit.unit is None and limit.header != "limit":
        limited = log["limit"] > 0
        far_over = log["run"][limited] > 5 * log["limit"][limited]
        if np.count_nonzero(far_over) > max(2, len(far_over) / 3):
            raise InputError(
                f"many jobs run over five times their {limit.header}, so it is hardly in seconds. "
                f"State its unit: --columns limit={limit.header}:min (or :h, :s)."
            )
    times = log["submit"][log["submit"] >= 0]
    like_days = len(times) > 1 and _SPREADSHEET_DAYS[0] < times.min() and times.max() < _SPREADSHEET_DAYS[1]
    if like_days and submit.unit is None and np.ptp(times) < 4000 and np.mean(times % 1 > 0) > 0.5:
        raise InputError(
            f"{submit.header} looks like a spreadsheet's day numbers. Format them as dates, and save again. "
            f"If they are seconds, say so: --columns submit={submit.header}:s."
        )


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
    if all(re.fullmatch(r"\d+\.0+|", item) for item in ids):  # numbers that went through pandas
        ids = log.columns["job_id"] = np.array([item.partition(".")[0] for item in ids], dtype=object)
    missing = np.flatnonzero(ids == "")
    ids[missing] = [f"row{row + 1}" for row in missing.tolist()]
    log.note("no job id: named after the row", missing >= 0)


def _settle_sizes(log: Log) -> None:
    for size in ("nodes", "cores"):
        if (requested := log.columns.get(f"requested_{size}")) is not None:
            missing = ~(log[size] > 0) & (requested > 0)
            log.note(f"{size} taken from the request", missing & (log["left_out"] == ""))
            log.columns[size] = np.where(missing, requested, log[size])


def _settle_states(log: Log) -> None:
    state = log["recorded_state"]
    if "recorded_start" in log.columns:
        no_start = ~(log["recorded_start"] >= 0)
        # A table with no start at all says nothing by leaving one out.
        if not no_start.all() or log.format not in ("csv", "parquet", "dataframe"):
            log.leave_out("never started", no_start & ~(log["run"] > 0))
    log.leave_out("never started", (state == "pending") & ~(log["run"] > 0))
    running = ((state == "running") | (state == "suspended")) & (log["left_out"] == "")
    log.leave_out("still running", running & ~(log["run"] >= 0))
    log.note("still running: replayed with the run time so far", running & (log["run"] >= 0))
