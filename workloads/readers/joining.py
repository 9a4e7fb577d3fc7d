"""Makes one log of several files, and gives each job an id of its own."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import count

import numpy as np

from workloads.errors import InputError
from workloads.readers.log import Log
from workloads.readers.slurm.arrays import name_arrays, read_throttles
from workloads.readers.slurm.attempts import (
    join_preempted,
    join_truncated,
    link_resized,
    recount_running,
    resized_records,
    same_job_keys,
)
from workloads.readers.slurm.dependencies import resolve_dependencies
from workloads.table import Column

_TIMES = ("submit", "recorded_start", "eligible", "deadline")


def join_logs(named_logs: list[tuple[str, Log]]) -> Log:
    """Join the rows of the files in order. A job that several of them hold keeps its most complete record."""
    if len(named_logs) == 1:
        return named_logs[0][1]
    named_logs = [(name, log) for name, log in named_logs if len(log)] or named_logs[:1]
    _check_alike(named_logs)
    logs = [log for _, log in named_logs]
    _count_from_one_origin(logs)
    names = dict.fromkeys(name for log in logs for name in log.columns)
    joined = Log(
        logs[0].format,
        {name: np.concatenate([log[name] for log in logs]) for name in names},
        sum((log.notes for log in logs), Counter()),
        max(log.machine_nodes for log in logs),
        max(log.machine_cores for log in logs),
        logs[0].from_slurm,
    )
    joined.columns["file"] = np.repeat(np.arange(len(logs)), [len(log) for log in logs])
    if not all("cluster" in log.columns for log in logs):
        joined.columns.pop("cluster", None)
    if joined.from_slurm:
        join_truncated(joined)
    repeated = _repeated(joined, joined.columns.pop("file"))
    joined.note("jobs in more than one file, counted once", repeated)
    joined.keep(~repeated)
    recount_running(joined)
    return joined


def settle_ids(log: Log) -> None:
    """Make one job of a preempted job's records, give each job an id of its own, and rewrite dependencies to match."""
    if log.from_slurm and "cluster" in log.columns:
        if len(set(log["cluster"].tolist()) - {""}) > 1:
            log.notes["jobs of several clusters, read as one: export each with sacct --clusters"] = len(log)
        else:
            del log.columns["cluster"]
    resized = []
    if log.from_slurm and "job_id" in log.columns:
        join_preempted(log)
        resized = resized_records(log)
        log.note("requeued attempts, each replayed as a job", log["recorded_state"] == "requeued")
        name_arrays(log, len(set(log["job_id"].tolist())) < len(log))
    written_ids = log["job_id"]
    make_ids_unique(log)
    link_resized(log, resized)
    if "depends" in log.columns:
        resolve_dependencies(log, written_ids if "job_id" in log.columns else np.arange(1, len(log) + 1))
    if log.from_slurm:
        read_throttles(log)


def occurrences(keys: Iterable[Hashable]) -> Column:
    """For each key, how many equal ones came before it."""
    counters: dict[Hashable, Iterator[int]] = defaultdict(count)
    return np.array([next(counters[key]) for key in keys], dtype=np.int64)


def make_ids_unique(log: Log) -> None:
    """Give each repeated id a suffix: the second job with the id 7 becomes 7#2."""
    ids = log.columns.get("job_id", np.empty(0))
    if (ids.dtype != object and np.all(ids[1:] > ids[:-1])) or len(set(ids.tolist())) == len(ids):
        return
    names = [str(item) for item in ids.tolist()]
    taken = set(names)
    earlier = occurrences(names)
    for row in np.flatnonzero(earlier).tolist():
        name = f"{names[row]}#{earlier[row] + 1}"
        while name in taken:
            name += "#"
        taken.add(name)
        names[row] = name
    log.columns["job_id"] = np.array(names, dtype=object)
    log.note("repeated job ids, given a suffix such as #2", earlier)


def _check_alike(named_logs: list[tuple[str, Log]]) -> None:
    first_name, first = named_logs[0]
    for name, log in named_logs[1:]:
        if log.format.removesuffix("-json") != first.format.removesuffix("-json"):
            raise InputError(f"{first_name} is {first.format} and {name} is {log.format}. Join logs of one format.")
        if log.dated != first.dated or ("job_id" in log.columns) != ("job_id" in first.columns):
            raise InputError(f"Only one of {first_name} and {name} has dates, or job ids. Export them alike.")


def _count_from_one_origin(logs: list[Log]) -> None:
    if logs[0].dated or not all(log.origin for log in logs):
        return
    earliest = min(log.origin for log in logs)
    for log in logs:
        for name in log.columns.keys() & _TIMES:
            log.columns[name] = np.where(log[name] >= 0, log[name] + (log.origin - earliest), np.nan)
        log.notes["times moved to count from the earliest file's UnixStartTime"] += len(log) * (log.origin > earliest)


def _repeated(log: Log, files: Column) -> Column:
    """The rows that another file has too, or has in a later state."""
    ids = same_job_keys(log) if "job_id" in log.columns else log["nodes"] + log["cores"]
    jobs = list(zip(map(str, ids.tolist()), np.nan_to_num(log["submit"]).tolist(), strict=True))
    run = np.nan_to_num(log["run"], nan=-1.0)
    unfinished = np.isin(log["recorded_state"], ["pending", "running", "suspended"]) | (run < 0)
    # Array tasks can look alike, so the nth such row of one file matches only the nth of another.
    records = list(zip(jobs, np.where(unfinished, -1.0, run).tolist(), strict=True))
    nth = occurrences(zip(files.tolist(), records, strict=True)).tolist()
    most_complete_first = np.lexsort((-run, unfinished))
    repeated = np.zeros(len(log), dtype=bool)
    repeated[most_complete_first] = occurrences((records[row], nth[row]) for row in most_complete_first.tolist()) > 0
    finished_in = {jobs[row]: files[row] for row in np.flatnonzero(~unfinished).tolist()}
    for row in np.flatnonzero(unfinished).tolist():
        repeated[row] |= finished_in.get(jobs[row], files[row]) != files[row]
    return repeated
