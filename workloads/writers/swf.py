"""The Standard Workload Format: 18 numbers a job, so names become numbers and the other columns are lost."""

from typing import TextIO

import numpy as np

from workloads._common.csv_text import write_rows
from workloads.table import Column, Workload, factorize, unknown_column
from workloads.transforms.rows import in_submit_order

_LABELS = ("user", "account", "name", "queue")
_HELD = {
    *("job_id", "submit", "run", "limit", "cores", "requested_cores", "memory", "cpu_time"),
    *("recorded_start", "recorded_state", "depends", "think_time", *_LABELS),
}
_STATUS = {"failed": 0, "completed": 1, "cancelled": 5, "": -1}
_OTHER_FAILURES = ("timeout", "node_fail", "out_of_memory", "boot_fail", "deadline")


def write_swf(stream: TextIO, workload: Workload) -> list[str]:
    """Write the jobs in submit order, on their own time base. Returns a sentence for each thing that was lost."""
    jobs = in_submit_order(workload)
    lost: list[str] = []
    fields = _fields(jobs, lost)
    if dropped := _dropped_columns(jobs):
        lost.append(f"SWF has no field for {', '.join(dropped)}. CSV and Parquet keep every column.")
    stream.writelines(f"; {key}: {value}\n" for key, value in _header(jobs).items())
    stream.writelines(f"; Note: {sentence}\n" for sentence in lost)
    write_rows(stream, [np.nan_to_num(values, nan=-1) for values in fields], " ")
    return lost


def _header(jobs: Workload) -> dict[str, object]:
    processors = jobs.machine_cores if np.any(jobs["cores"] > jobs["nodes"]) else jobs.machine_nodes
    header: dict[str, object] = {"Version": "2.2", "Conversion": "schedsim", "MaxJobs": len(jobs)}
    header["MaxRecords"] = len(jobs)
    if jobs.dated:
        header["UnixStartTime"] = 0
    if jobs.machine_nodes and (processors or not jobs["nodes"].any()):  # alone, it would be read as the processors
        header["MaxNodes"] = jobs.machine_nodes
    if processors:
        header["MaxProcs"] = processors
    return header


def _fields(jobs: Workload, lost: list[str]) -> list[Column]:
    unknown = np.full(len(jobs), -1)
    processors = _processors(jobs, lost)
    wait = jobs["recorded_start"] - jobs["submit"]
    if early := np.count_nonzero(wait < 0):
        lost.append(f"SWF has no negative waits: {early:,} jobs that started before their submit time have none.")
    numbers = _job_numbers(jobs, lost)
    preceding = _preceding(jobs, numbers, lost)
    return [
        numbers,
        jobs["submit"],
        np.where(wait < 0, -1, wait),
        jobs["run"],
        processors,
        np.round(jobs["cpu_time"] / processors, 6),
        unknown,  # used memory
        np.where(jobs["requested_cores"] > 0, jobs["requested_cores"], processors),
        jobs["limit"],
        np.round(jobs["memory"] * 1024 / processors, 6),
        _status(jobs, lost),
        *(_label_numbers(jobs, name, lost) for name in _LABELS),
        unknown,  # partition
        preceding,
        np.where(preceding > 0, jobs["think_time"], -1),
    ]


def _preceding(jobs: Workload, numbers: Column, lost: list[str]) -> Column:
    if "depends" not in jobs.columns:
        return np.full(len(jobs), -1)
    number_of = {f"afterany:{job}": number for job, number in zip(jobs["job_id"].tolist(), numbers, strict=True)}
    preceding = np.array([number_of.get(depends, -1) for depends in jobs["depends"]])
    if others := np.count_nonzero((jobs["depends"] != "") & (preceding <= 0)):
        lost.append(f"SWF holds one preceding job, as afterany: {others:,} jobs lose what is in their column depends.")
    return preceding


def _processors(jobs: Workload, lost: list[str]) -> Column:
    nodes, cores = jobs["nodes"], jobs["cores"]
    both = (nodes > 0) & (cores > 0)
    width = int(np.max(-(-cores[both] // nodes[both]), initial=1))
    if cores.any() and not cores.all():
        lost.append(f"{np.count_nonzero(cores == 0):,} jobs give only nodes, and count {width} processors for each.")
    return np.where(cores > 0, cores, nodes * width)


def _job_numbers(jobs: Workload, lost: list[str]) -> Column:
    ids = jobs["job_id"]
    if ids.dtype != object and np.all((ids >= 0) & (ids < 2**53)):
        return ids
    lost.append("SWF's job ids are numbers: the jobs are numbered from 1.")
    return np.arange(1, len(jobs) + 1)


def _label_numbers(jobs: Workload, column: str, lost: list[str]) -> Column:
    names, codes = factorize(jobs[column])
    given = [name for name in names if name]
    if all(name.isascii() and name.isdigit() and len(name) < 16 and name == str(int(name)) for name in given):
        numbers = {name: int(name) for name in given}
    else:
        numbers = {name: number for number, name in enumerate(given, 1)}
        lost.append(f"SWF holds no text: each {column} is numbered in order of appearance.")
    labels: Column = np.array([numbers.get(name, -1) for name in names], dtype=np.int64)[codes]
    return labels


def _status(jobs: Workload, lost: list[str]) -> Column:
    states, codes = factorize(jobs["recorded_state"])
    if failures := [state for state in states if state in _OTHER_FAILURES]:
        lost.append(f"SWF has one status for failure, which these states become: {', '.join(failures)}.")
    if others := [state for state in states if state not in _STATUS and state not in _OTHER_FAILURES]:
        lost.append(f"SWF has no status for {', '.join(map(ascii, others[:10]))}: those jobs have none.")
    status: Column = np.array([_STATUS.get(state, 0 if state in failures else -1) for state in states])[codes]
    return status


def _dropped_columns(jobs: Workload) -> list[str]:
    sizes_are_nodes = np.all((jobs["cores"] == 0) | (jobs["cores"] == jobs["nodes"]))
    return [
        name
        for name, values in jobs.columns.items()
        if name not in _HELD
        and not (name == "nodes" and sizes_are_nodes)
        and np.any((values == values) & (values != unknown_column(name, 1)))
    ]
