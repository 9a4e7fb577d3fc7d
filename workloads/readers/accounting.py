"""What the readers of PBS, LSF, Grid Engine and HTCondor share: logs with a record for each attempt that ended."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from workloads.readers.log import Log, Options
from workloads.readers.records import read_records
from workloads.readers.source import Source

_MAX_OVERHEAD = 300
"""Seconds. Prologues and polling make a scheduler's own count of the run time this much shorter than end − start."""

Records = Iterator[tuple[int, dict[str, str]]]
"""Each record's line and fields. All have the same keys: names of job columns, and `left_out`."""


@dataclass
class Findings:
    """What a reader notices on its way through one file."""

    notes: Counter[str] = field(default_factory=Counter)
    unused: set[str] = field(default_factory=set)
    """Resources that jobs asked for, and that are not read."""
    _seen: set[int] = field(default_factory=set)

    def repeated(self, record: str) -> str:
        """The reason to skip a record that has come before, as in files joined with `cat`; else nothing."""
        key = hash(record.strip("\ufeff \t"))
        known = key in self._seen
        self._seen.add(key)
        return "repeated record" if known else ""

    def run_time(self, start: float, end: float, running: float) -> str:
        """The `run` field: the time that the scheduler counted as running, if the job was suspended. Else nothing."""
        if start > 0 and 0 < running < end - start - _MAX_OVERHEAD:
            self.notes["time suspended, left out of the run time"] += 1
            return number(running)
        return ""


def read_accounting(format: str, source: Source, options: Options, jobs: Callable[[Source, Findings], Records]) -> Log:
    """The log of the records that `jobs` finds in `source`."""
    findings = Findings()
    log = read_records(format, source, jobs(source, findings), options)
    log.notes.update(findings.notes)
    log.unused += sorted(findings.unused)
    return log


def number(value: float) -> str:
    """A field that holds an amount, or nothing if it is not above 0."""
    return f"{value:.6f}".rstrip("0").rstrip(".") if value > 0 else ""


def resubmit_attempts(log: Log) -> None:
    """Submit each further attempt of a job when the one before it ended, as Slurm records a requeue."""
    ids = log["job_id"].tolist()
    if len(set(ids)) < len(ids):
        submit, start, run = log["submit"], log["recorded_start"], log["run"]
        latest: dict[tuple[str, float], int] = {}
        for row in np.argsort(start, kind="stable").tolist():
            job = ids[row], submit[row]
            if (before := latest.get(job)) is not None and start[before] + run[before] <= start[row] + 1:
                submit[row] = min(start[before] + run[before], start[row])
                log["recorded_state"][before] = "requeued"
            latest[job] = row
    log.note("requeued attempts, each replayed as a job", log["recorded_state"] == "requeued")
