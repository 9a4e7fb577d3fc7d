"""What a log knew at a moment. This is the only place where a forecast reads the log's jobs."""

from collections import Counter
from dataclasses import replace

import numpy as np

from workloads import InputError, Workload
from workloads._common.units import MINUTE, format_duration
from workloads.slurm.queue import Queue

MAX_JOBS = 100_000
UNFINISHED = ("running", "suspended", "preempted", "requeued", "node_fail")
"""The states in which a job's time so far is not its whole run."""
_ZONE_STEP = 15 * MINUTE


def history_before(log: Workload, queue: Queue) -> Workload:
    """Return the latest jobs that had started by `queue.now`, with those that had not ended cut there.

    A job of the queue is left out, as its record also tells what happened later.
    """
    if not log.dated:
        raise InputError(f"{log.name} has no dates, so it cannot be the history of a live queue. Leave out --trace.")
    submitted = dict(zip(map(str, queue.jobs["job_id"].tolist()), queue.jobs["submit"].tolist(), strict=True))
    in_queue = np.array([submitted.get(str(name), np.nan) for name in log["job_id"].tolist()])
    _check_clocks((log["submit"] - in_queue)[in_queue < queue.now], log.name)
    start = log["recorded_start"]
    if np.isnan(start).all():  # a job that has left the queue has ended, whenever it started
        known, run = log["submit"] + log["run"] <= queue.now, log["run"]
    else:
        known, run = start <= queue.now, np.minimum(log["run"], queue.now - start)
    log = log.with_columns(run=run, recorded_state=np.where(run < log["run"], "running", log["recorded_state"]))
    rows = np.flatnonzero(known & np.isnan(in_queue))
    return replace(log.take(rows[np.argsort(log["submit"][rows], kind="stable")][-MAX_JOBS:]), skipped={}, notes={})


def _check_clocks(differences: np.ndarray, name: str) -> None:
    """Slurm prints local times with no offset, so one file may be read in another zone than the other."""
    for difference, count in Counter(differences.tolist()).most_common(1):
        if difference and not difference % _ZONE_STEP and count > len(differences) / 2:
            raise InputError(
                f"The same jobs are submitted {format_duration(abs(difference))} apart in the queue and in {name}. "
                "Give the site's --timezone."
            )
