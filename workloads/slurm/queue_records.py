"""Splits the output of `scontrol show job`, `squeue --json` and `squeue -o` into records with scontrol's names."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workloads.errors import InputError
from workloads.readers.delimited import DELIMITERS, read_rows
from workloads.readers.source import MAX_WHOLE, Source
from workloads.slurm.entries import Entries, Entry

EXPORT = "Save the output of `scontrol -o show job`."

# scontrol's name, then that in squeue's JSON, then squeue's headers. Nothing else is read: not Command, nor SubmitLine.
_NAMES = """
    JobId job_id JOBID
    ArrayJobId array_job_id ARRAY_JOB_ID
    ArrayTaskId array_task_id ARRAY_TASK_ID
    ArrayTaskThrottle array_max_tasks
    JobName name NAME
    UserId user_name USER
    Account account ACCOUNT
    QOS qos QOS
    Partition partition PARTITION
    Nice nice NICE
    JobState job_state STATE ST
    Reason state_reason REASON
    Dependency dependency DEPENDENCY
    Requeue requeue REQUEUE
    RunTime - TIME
    TimeLeft - TIME_LEFT
    TimeLimit time_limit TIME_LIMIT TIME_LIMI TIMELIMIT
    TimeMin time_minimum
    SubmitTime submit_time SUBMIT_TIME
    EligibleTime eligible_time ELIGIBLE_TIME
    StartTime start_time START_TIME
    LastSchedEval last_sched_evaluation
    SecsPreSuspend pre_sus_time
    NodeList nodes NODELIST NODELIST(REASON)
    ReqNodeList required_nodes REQ_NODES
    ExcNodeList excluded_nodes EXC_NODES
    NumNodes node_count NODES
    MaxNodes max_nodes
    NumCPUs cpus CPUS
    NumTasks tasks TASKS
    CPUs/Task cpus_per_task CPUS_PER_TASK
    TRES -
    ReqTRES tres_req_str
    AllocTRES tres_alloc_str TRES_ALLOC
    TresPerNode tres_per_node TRES_PER_NODE GRES
    TresPerJob tres_per_job TRES_PER_JOB
    TresPerTask tres_per_task TRES_PER_TASK
    MinMemoryNode memory_per_node
    MinMemoryCPU memory_per_cpu
    MinMemory - MIN_MEMORY
    Features features FEATURES
    Licenses licenses LICENSES
    Reservation resv_name RESERVATION
    OverSubscribe shared OVER_SUBSCRIBE
    Exclusive exclusive
"""
_TABLE = [line.split() for line in _NAMES.strip().splitlines()]
_BY_KEY = {key: name for name, key, *_ in _TABLE}
_BY_HEADER = {header: name for name, _, *headers in _TABLE for header in headers}
_PAIR = re.compile(rf"(?<!\S)({'|'.join(name for name, *_ in _TABLE)})=(\S*)")
_JOB_NAME = re.compile(r"JobName=(.*?)\s+(?=UserId=\S*\(\d+\))", re.DOTALL)
_FREE_TEXT = re.compile(
    r"\s(?:Command|SubmitLine|\w*Comment)=.*?(?=\s(?:WorkDir|StdErr|StdIn|TresPer\w+)=|$)", re.MULTILINE
)
_HEADER = re.compile(r"\bJOBID\b", re.IGNORECASE)
_NO_VALUE = 0xFFFFFFFE  # older versions write Slurm's own marks for "not set" and, one above it, "infinite"


def read_records(path: Path) -> tuple[list[Entries], float]:
    """Return a record for each job, and the time at which Slurm wrote them if the file says, or else 0."""
    text = Source(path, MAX_WHOLE).whole()
    lines = text.splitlines()
    if text.lstrip().startswith(("{", "[")):
        return _from_json(text, path)
    if any(line.lstrip().startswith("JobId=") for line in lines[:20]):
        return list(_from_scontrol(lines, path)), 0
    if text.strip() == "No jobs in the system":
        return [], 0
    for number, line in enumerate(lines[:20]):  # `squeue -l` and -M print a line before the header
        if _HEADER.search(line):
            header, rows = read_rows(path) if set(line) & set(DELIMITERS) else _split_at_spaces(lines, number)
            return list(_from_table(header, rows, path)), 0
    raise InputError(f"{path} is not a queue from scontrol, squeue --json, or squeue with its header. {EXPORT}")


def _from_scontrol(lines: list[str], path: Path) -> Iterator[Entries]:
    firsts = [number for number, line in enumerate(lines) if line.lstrip().startswith("JobId=")]
    for first, last in zip(firsts, [*firsts[1:], len(lines)], strict=True):
        text, place = "\n".join(lines[first:last]), f"{path}, line {first + 1}"
        # Users' text may hold anything, even what looks like another field.
        name = _JOB_NAME.search(text)
        pairs = _PAIR.findall(_FREE_TEXT.sub("", _JOB_NAME.sub("", text, count=1)))
        pairs = [("JobName", name[1] if name else ""), *pairs]
        yield Entries.of(Entry(key, value, place) for key, value in reversed(pairs))


def _from_json(text: str, path: Path) -> tuple[list[Entries], float]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not whole JSON: {error}. Save the output of `squeue --json` again.") from None
    document = document if isinstance(document, dict) else {"jobs": document}
    jobs = document.get("jobs")
    if not isinstance(jobs, list) or not all(isinstance(job, dict) and "job_state" in job for job in jobs):
        raise InputError(f"{path} is not the output of `squeue --json`, whose `jobs` each have a `job_state`. {EXPORT}")
    if document.get("errors") and not jobs:
        raise InputError(f"{path} holds an error of squeue's and no jobs. Save the queue again.")
    records = []
    for number, job in enumerate(jobs):
        texts = {_BY_KEY[key]: _text(value) for key, value in job.items() if key in _BY_KEY}
        texts["ArrayTaskId"] = _text(job.get("array_task_string")) or texts.get("ArrayTaskId", "")
        texts["UserId"] = texts.get("UserId") or _text(job.get("user_id"))
        if texts.get("OverSubscribe") == "none":  # which is the mark of --exclusive here, not of an empty field
            texts["OverSubscribe"] = "NO"
        records.append(Entries.of(Entry(name, value, f"{path}, jobs[{number}]") for name, value in texts.items()))
    times = (_text(document.get(key)) for key in ("last_update", "last_backfill"))
    return records, max((int(time) for time in times if time.isdecimal()), default=0)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "UNLIMITED" if value.get("infinite") else _text(value.get("number")) if value.get("set", True) else ""
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, int | float):
        return {_NO_VALUE: "", _NO_VALUE + 1: "UNLIMITED"}.get(value, f"{value:.0f}")  # type: ignore[arg-type]
    return "" if value is None else str(value)


def _split_at_spaces(lines: list[str], header_at: int) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Cells may be empty or hold spaces, so where the words do not match the header, their places decide."""
    heads = list(re.finditer(r"\S+", lines[header_at]))
    padded, rows = "  " in lines[header_at], []
    for number, line in enumerate(lines[header_at + 1 :], header_at + 2):
        cells = line.split() if padded else line.split(" ", len(heads) - 1)
        if padded and len(cells) != len(heads):
            cells, place = [""] * len(heads), 0
            for word in re.finditer(r"\S+", line):
                under = (at for at, head in enumerate(heads) if head.start() < word.end() and word.start() < head.end())
                place = next(under, place)
                cells[place] = f"{cells[place]} {word[0]}".strip()
        if line.strip():
            rows.append((number, cells + [""] * (len(heads) - len(cells))))
    return [head[0] for head in heads], rows


def _from_table(header: list[str], rows: list[tuple[int, list[str]]], path: Path) -> Iterator[Entries]:
    names = [_BY_HEADER.get(name.upper(), "") for name in header]
    needed = {"JOBID": "JobId", "STATE": "JobState", "TIME_LIMIT": "TimeLimit", "NODES": "NumNodes"}
    if missing := [shown for shown, name in needed.items() if name not in names]:
        raise InputError(f"{path} lacks squeue's column {', '.join(missing)}. {EXPORT}")
    for number, cells in rows:
        pairs = reversed(list(zip(names, cells, strict=True)))  # `-o %all` repeats some, and the first counts
        yield Entries.of(Entry(name, cell, f"{path}, line {number}") for name, cell in pairs if name)
