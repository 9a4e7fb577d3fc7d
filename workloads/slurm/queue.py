"""A live Slurm queue as a table of jobs."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from workloads._common.dates import parse_date
from workloads.errors import InputError
from workloads.readers.log import Log, naming
from workloads.readers.slurm.dependencies import resolve_dependencies
from workloads.slurm.entries import Entries
from workloads.slurm.queue_records import EXPORT, read_records
from workloads.slurm.queue_requests import request_of_record
from workloads.table import UNKNOWN, Column, Workload

MAX_JOBS = 200_000

_STATES = {
    "pending": "PENDING PD REQUEUED RQ REQUEUE_FED RF REQUEUE_HOLD RH RESV_DEL_HOLD RD SPECIAL_EXIT SE",
    "running": "RUNNING R CONFIGURING CF RESIZING RS SIGNALING SI STOPPED ST",
    "suspended": "SUSPENDED S",
    "ended": "COMPLETED CD COMPLETING CG CANCELLED CA FAILED F TIMEOUT TO NODE_FAIL NF PREEMPTED PR BOOT_FAIL BF "
    "DEADLINE DL OUT_OF_MEMORY OOM REVOKED RV STAGE_OUT SO",
}
_STATE_OF = {name: state for state, names in _STATES.items() for name in names.split()}
# The reasons that last until someone acts.
_HOLD = re.compile(
    r"held|hold|neversatisfied|special_?exit|invalid(qos|account)|badconstraints|notallowed|perjob"
    r"|partition(down|inactive|timelimit|nodelimit|config)",
    re.IGNORECASE,
)
_TASKS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?")
_NO_TIME = ("unknown", "0", "unlimited")

Job = dict[str, Any]
Clock = Callable[[str], float]


@dataclass(frozen=True, eq=False)
class Queue:
    """The jobs that have not ended at `now`. The other columns go row by row with `jobs`."""

    now: float
    jobs: Workload
    """`run` is the time run so far. `recorded_state` is pending, running, suspended, or held if it awaits a person."""
    reason: Column
    slurm_start: Column
    """Slurm's own forecast, or NaN."""
    min_memory: Column
    """squeue's MIN_MEMORY, which may be for each CPU or for each node, where nothing else gives the memory."""


def read_queue(path: Path, now: float | None = None, timezone: str | None = None) -> Queue:
    """Read a queue, with a row for each task of an array. `now` is by default the latest time that the file shows."""
    records, written = read_records(path)
    clock = cache(partial(parse_date, timezone=timezone))
    notes: Counter[str] = Counter()
    if now is None:
        now = max([written, *(_latest_time(record, clock) for record in records)])
        if not now > 0:
            raise InputError(f"{path} does not show when it was saved. Give --now.")
    jobs: dict[str, Job] = {}
    for record in records:
        if _state(record) != "ended" and (job := _job(record, now, clock, notes)):
            for ids in _identities(record, MAX_JOBS - len(jobs)):
                if ids["job_id"] in jobs:
                    raise record["jobid"].error("is there twice. Give one snapshot, of one cluster.")
                jobs[ids["job_id"]] = job | ids
    rows = sorted(
        jobs.values(), key=lambda job: (job["submit"], [int(n) for n in re.findall(r"\d{1,18}", job["job_id"])])
    )
    _infer_throttles(rows, notes)
    return queue_of(rows, now, path.name, notes)


def queue_of(rows: list[Job], now: float, name: str, notes: Counter[str]) -> Queue:
    """Make a queue of jobs that are given by their columns."""
    blank = {**UNKNOWN, "raw_id": "", "reason": "", "slurm_start": math.nan, "min_memory": math.nan}
    used = {"job_id", "submit", "run", "raw_id", "reason", "slurm_start", "min_memory"}.union(*rows)
    columns = {
        key: np.array([row.get(key, empty) for row in rows], dtype=object if empty == "" else float)
        for key, empty in blank.items()
        if key in used
    }
    log = Log("queue", columns, notes, from_slurm=True)
    resolve_dependencies(log, log["job_id"])
    jobs = log.to_workload(name=name, dated=True)
    return Queue(now, jobs, columns["reason"], columns["slurm_start"], columns["min_memory"])


def _state(record: Entries) -> str:
    """JSON gives a state and then its flags."""
    entry = record.find("jobstate")
    if entry is None:
        raise record["jobid"].error(f"has no state. Is the file cut short? {EXPORT}")
    if (state := _STATE_OF.get(entry.text.upper().partition(",")[0])) is None:
        raise entry.error("is not a state of a Slurm job. If the column is cut short, widen it.")
    return state


def _time(record: Entries, name: str, clock: Clock) -> float:
    if (entry := record.find(name)) is None or entry.text.lower() in _NO_TIME:
        return math.nan
    with naming(f"{entry.place}, {entry.name}"):
        return clock(entry.text)


def _duration(record: Entries, name: str) -> float:
    entry = record.find(name)
    return (
        math.nan
        if entry is None or entry.text.upper() in ("INVALID", "NOT_SET", "PARTITION_LIMIT")
        else entry.duration()
    )


def _time_run(record: Entries) -> float:
    run = _duration(record, "runtime")
    return run if run >= 0 else _duration(record, "timelimit") - _duration(record, "timeleft")


def _latest_time(record: Entries, clock: Clock) -> float:
    times = [_time(record, name, clock) for name in ("submittime", "lastschedeval")]
    if _state(record) == "running":
        times += [start := _time(record, "starttime", clock), start + _time_run(record)]
    return max((time for time in times if time < math.inf), default=0)


def _job(record: Entries, now: float, clock: Clock, notes: Counter[str]) -> Job | None:
    """What the job was at `now`; None if it was submitted later."""
    state, hosts, reason = _state(record), record.text("nodelist"), record.text("reason")
    submit, start, eligible = (_time(record, name, clock) for name in ("submittime", "starttime", "eligibletime"))
    if submit > now:
        notes["submitted after --now, and left out"] += 1
        return None
    if hosts.startswith("("):
        hosts, reason = "", reason or hosts.strip("()")
    limit = _duration(record, "timelimit")
    job: Job = {"limit": limit, "min_limit": _duration(record, "timemin"), "run": 0.0, "reason": reason}
    if state == "running" and start > now:
        state = "pending"
    elif state == "running":
        if (math.isnan(start) or record.count("secspresuspend")) and _time_run(record) >= 0:
            start = now - _time_run(record)
        if math.isnan(start):
            raise record["jobid"].error(f"is running, but has neither a START_TIME nor a TIME. {EXPORT}")
        job |= {"recorded_start": start, "run": now - start, "recorded_hosts": hosts}
    elif state == "suspended":
        notes["suspended, and taken to wait for its nodes with the rest of its limit"] += 1
        done = _time_run(record) if _time_run(record) >= 0 else record.count("secspresuspend")
        job |= {"limit": max(limit - done, 1), "required_nodes": hosts}
    else:
        state = "held" if _HOLD.search(f"{reason} {record.text('jobstate')}") else state
        eligible = start if math.isnan(eligible) and reason == "BeginTime" else eligible
        job |= {"eligible": eligible, "slurm_start": start, "depends": record.text("dependency")}
        notes["waits for a dependency that the file does not show, taken as met"] += (
            reason == "Dependency" and not job["depends"]
        )
    if math.isnan(submit):
        notes["no submit time, so no age"] += state == "pending"
        submit = job.get("recorded_start", now)
    job |= {"submit": min(submit, job.get("recorded_start", now)), "recorded_state": state}
    with naming(record["jobid"].place):
        return request_of_record(record, started=state in ("running", "suspended")) | job


def _identities(record: Entries, room: int) -> list[Job]:
    """The ids that a record stands for: the pending tasks of an array share one."""
    written = record.text("jobid")
    array, _, tasks = written.partition("_")
    if not tasks and record.text("arraytaskid") and record.text("arrayjobid") not in ("", "0"):
        array, tasks = record.text("arrayjobid"), record.text("arraytaskid")
    if not re.fullmatch(r"[0-9]{1,18}(\+[0-9]{1,9})?", array):
        raise record["jobid"].error("is not a job's id. Check that the file holds nothing but the queue.")
    if not tasks:
        return [{"job_id": written}]
    listed, _, throttle = tasks.strip("[]").partition("%")
    spans = [_TASKS.fullmatch(span) for span in listed.split(",")]
    if not all(spans) or tasks.count("[") != tasks.count("]") or not re.fullmatch("[0-9]{0,9}", throttle):
        raise record["jobid"].error("has its list of tasks cut short. Use `squeue -r`, or set SLURM_BITSTR_LEN=0.")
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1, int(span[3] or 1)) for span in spans if span]
    if sum(map(len, ranges)) > room:
        raise record["jobid"].error(f"takes the queue past {MAX_JOBS:,} jobs, the limit. Leave it out of the file.")
    shared = {"array": array, "throttle": int(throttle or record.count("arraytaskthrottle"))}
    shared |= {"raw_id": written} if written != array and "_" not in written else {}
    return [shared | {"job_id": f"{array}_{task}"} for tasks_in in ranges for task in tasks_in]


def _infer_throttles(jobs: list[Job], notes: Counter[str]) -> None:
    """`squeue -r` shows no throttle, but an array that is at its throttle shows how many it lets run."""
    tasks = [job for job in jobs if "array" in job]
    running = Counter(job["array"] for job in tasks if job["recorded_state"] == "running")
    stated = {job["array"]: job["throttle"] for job in tasks if job["throttle"]}
    at_limit = {job["array"] for job in tasks if job["reason"] == "JobArrayTaskLimit"} - stated.keys()
    notes["arrays whose throttle is not shown, taken as their running tasks"] += len(at_limit)
    for job in tasks:
        job["throttle"] = max(1, running[job["array"]]) if job["array"] in at_limit else stated.get(job["array"], 0)
