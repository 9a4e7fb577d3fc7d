"""Slurm writes several records for a job that was preempted, resized, or cut by the period of a dump."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from workloads._common.units import HOUR
from workloads.readers.log import Log
from workloads.table import Column, factorize

_UNFINISHED = ("running", "suspended")
_ENDED_EARLY = ("requeued", "preempted", "node_fail", "resizing")
_STILL_RUNNING = "still running: replayed with the run time so far"
_OF_LAST_ATTEMPT = ("run", "recorded_state", "cpu_time", "recorded_energy")


def same_job_keys(log: Log) -> Column:
    """Number the rows, so that those with one id on one cluster have one number."""
    (ids, codes), clusters = factorize(log["job_id"]), factorize(log["cluster"])[1]
    keys: Column = codes + len(ids) * clusters
    return keys


def join_truncated(log: Log) -> None:
    """Make one record of the parts that `sacct --truncate` cut a job into, one for each period that it ran in."""
    start, run, state = log["recorded_start"], log["run"], log["recorded_state"]
    earlier = np.zeros(len(log), dtype=bool)
    for rows in _records(log, (run > 0) & (start >= 0) & (log["left_out"] == "")):
        for first, second in pairwise(rows):
            adjoins = abs(start[first] + run[first] - start[second]) <= 1 and state[first] not in _ENDED_EARLY
            is_later_part = log["submit"][first] == log["submit"][second] and start[first] < start[second]
            if is_later_part and (adjoins or state[first] in _UNFINISHED):
                run[second] += start[second] - start[first]
                start[second] = start[first]
                earlier[first] = True
    if earlier.any():
        log.note("parts of a job in a truncated dump, joined to its next part", earlier)
        log.keep(~earlier)
        recount_running(log)


def recount_running(log: Log) -> None:
    """Correct the count of running jobs, once later records have replaced some."""
    if _STILL_RUNNING in log.notes:
        log.notes[_STILL_RUNNING] = int(np.sum(np.isin(log["recorded_state"], _UNFINISHED) & (log["left_out"] == "")))


def join_preempted(log: Log) -> None:
    """Make one job of the attempts that preemption cut: the first one's request and start, and the whole run time."""
    preempted = log["recorded_state"] == "preempted"
    if not preempted.any():
        return
    later = np.zeros(len(log), dtype=bool)
    log.columns["requeue"] = log["requeue"]
    for rows in _records(log, np.ones(len(log), dtype=bool)):
        attempts = rows[:1]
        for previous, row in pairwise(rows):
            if preempted[previous] and _comes_next(log, previous, row):
                attempts.append(row)
                later[row] = True
            else:
                _merge(log, attempts)
                attempts = [row]
        _merge(log, attempts)
    log.note("attempts after a preemption, joined to their job", later)
    log.keep(~later)
    log.note(
        "ended by preemption: the time that it ran stands in for its run time", log["recorded_state"] == "preempted"
    )


def resized_records(log: Log) -> list[tuple[int, int]]:
    """Return each row that a resize ended, with the row in which the job goes on."""
    resizing = log["recorded_state"] == "resizing"
    return [
        (previous, row)
        for rows in (_records(log, np.ones(len(log), dtype=bool)) if resizing.any() else ())
        for previous, row in pairwise(rows)
        if resizing[previous] and _comes_next(log, previous, row)
    ]


def link_resized(log: Log, pairs: list[tuple[int, int]]) -> None:
    """Let each later record follow the one before it, for what was left of the limit. Ids must be unique by now."""
    if not pairs:
        return
    ids, run = log["job_id"], log["run"]
    follows, part_of, resized, limit = (log[name].copy() for name in ("follows", "part_of", "resized", "limit"))
    for previous, row in pairs:
        part_of[row] = part_of[previous] = part_of[previous] or ids[previous]
        follows[row], resized[row] = ids[previous], True
        if limit[previous] - run[previous] >= run[row]:
            limit[row] = limit[previous] - run[previous]
    depends = np.where(resized, "", log["depends"])
    log.columns.update(follows=follows, part_of=part_of, resized=resized, limit=limit, depends=depends)
    log.note("resized while running: goes on at its new size, without queueing", resized)


def _records(log: Log, among: Column) -> Iterator[list[int]]:
    """The rows of each id that has several, in the order in which they were submitted and started."""
    keys = same_job_keys(log)
    among = among & (log["job_id"] != "")
    rows = np.flatnonzero(among & (np.bincount(keys, among)[keys] > 1))
    rows = rows[np.lexsort((log["recorded_start"][rows], log["submit"][rows], keys[rows]))]
    for group in np.split(rows, np.flatnonzero(np.diff(keys[rows])) + 1) if len(rows) else ():
        yield group.tolist()


def _comes_next(log: Log, previous: int, row: int) -> bool:
    """Slurm submits the next record when one ends. One that comes much later is another job, whose id wrapped round."""
    began = log.columns["recorded_start"][previous] if "recorded_start" in log.columns else np.nan
    return not log["submit"][row] > began + log["run"][previous] + HOUR


def _merge(log: Log, attempts: list[int]) -> None:
    """A requeued job starts from nothing, so its last attempt is its whole run, unless that was cut short too."""
    if len(attempts) < 2:
        return
    first, last, runs = attempts[0], attempts[-1], log["run"][attempts]
    for name in log.columns.keys() & _OF_LAST_ATTEMPT:
        log[name][first] = log[name][last]
    log["requeue"][first] = True
    if runs[-1] < runs.max():
        resumed = log["recorded_state"][last] == "completed"
        log.notes["completed sooner than an earlier attempt ran, so taken to resume: its attempts are added"] += resumed
        log["run"][first] = runs.sum() if resumed else runs.max()
        if "cpu_time" in log.columns:
            log["cpu_time"][first] = log["cpu_time"][attempts].sum() if resumed else np.nan
