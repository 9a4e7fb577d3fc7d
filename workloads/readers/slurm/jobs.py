"""The rules for Slurm's records, whether they come from sacct's text, its JSON or the job completion log."""

import re

import numpy as np

from workloads.errors import InputError
from workloads.readers.log import Log
from workloads.readers.slurm.attempts import join_truncated, same_job_keys
from workloads.readers.slurm.resources import Parsed, read_resources
from workloads.readers.slurm.values import Resources
from workloads.table import Column, factorize

MAX_ARRAY_TASKS = 4_000_001
"""The most that Slurm's MaxArraySize allows."""

_STEP = re.compile(r"[\d_+]+\.(?:batch|extern|interactive|\d+(?:\+\d+)?|\w*\+)", re.IGNORECASE)
_TASK_RANGE = re.compile(r"(\d{1,30})(?:-(\d{1,30})(?::([1-9]\d{0,9}))?)?")
_THROTTLED = re.compile(r"(\d+)_\[.*%(\d{1,9})\]")
_CONDITION = re.compile(r"[|*()\[\]]")


def fold_steps(log: Log) -> None:
    """Remove the rows of job steps, and give their CPU time to their jobs."""
    if "raw_id" in log.columns:
        log.columns.setdefault("job_id", log["raw_id"])
    if "cpu_time" not in log.columns and "user_cpu" in log.columns:
        log.columns["cpu_time"] = log["user_cpu"] + np.nan_to_num(log.columns.get("system_cpu", 0))
    ids, raw_ids = log["job_id"].tolist(), log["raw_id"].tolist()
    # A cut JobID may have lost its step; JobIDRaw is shorter.
    names = [raw if name.endswith("+") and raw else name for name, raw in zip(ids, raw_ids, strict=True)]
    step = np.fromiter(("." in name and _STEP.fullmatch(name) is not None for name in names), bool, len(names))
    if step.all() and all(name.endswith(".0") for name in names):  # ids that went through a spreadsheet
        step[:] = False
    if "job_id" in log.columns:
        log.columns["job_id"] = np.array(names, dtype=object)
    if "cpu_time" in log.columns:
        used = np.where(log["cpu_time"] > 0, log["cpu_time"], _cpu_time_of_steps(names, step, log["cpu_time"]))
        log.columns["cpu_time"] = used
    log.note("rows of job steps, which are not jobs", step)
    if step.any():
        log.keep(~step)


def apply_slurm_rules(log: Log) -> None:
    """Skip the records that cannot be replayed, and fill in each job's resources and requests."""
    _leave_out_unstarted(log)
    read_resources(log)
    _read_constraints(log)
    if "suspended" in log.columns and "end" in log.columns:  # Elapsed leaves it out already, End - Start does not
        paused = (log["suspended"] > 0) & (log["run"] == log["end"] - log["recorded_start"])
        log.note("time suspended, left out of the run time", paused)
        log.columns["run"] = np.where(paused, np.maximum(log["run"] - log["suspended"], 0), log["run"])
    if "end" in log.columns and "recorded_state" not in log.columns:
        running = (log["recorded_start"] > 0) & np.isnan(log["end"])
        log.columns["recorded_state"] = np.where(running, "running", "").astype(object)
    if "cpu_time" in log.columns:  # only the steps that have ended are in it, so the job would look idle
        unfinished = (log["recorded_state"] == "running") | (log["recorded_state"] == "suspended")
        log.columns["cpu_time"] = np.where(unfinished, np.nan, log["cpu_time"])
    _read_array_ranges(log)
    if len(set(log["job_id"].tolist())) < len(log):
        join_truncated(log)
        _leave_out_repeats(log)


def _cpu_time_of_steps(ids: list[str], step: Column, cpu_time: Column) -> Column:
    """For each job, the sum over its steps. With no steps, as under `sacct -X`, a job's 0 means "not known"."""
    latest: dict[str, int] = {}
    jobs = np.full(len(ids), -1)
    for row, (name, is_step) in enumerate(zip(ids, step.tolist(), strict=True)):
        if is_step:
            jobs[row] = latest.get(name.partition(".")[0], -1)
        else:
            latest[name] = row
    counted = (jobs >= 0) & (cpu_time >= 0)
    total = np.bincount(jobs[counted], cpu_time[counted], len(ids))
    # A site that gathers no usage shows 0 on every step.
    return np.where((np.bincount(jobs[counted], minlength=len(ids)) > 0) & total.any(), total, np.nan)


def _leave_out_unstarted(log: Log) -> None:
    """Older versions give a job that was cancelled while pending a start, equal to its end."""
    nothing_allocated = np.zeros(len(log), dtype=bool)
    if "recorded_hosts" in log.columns:
        hosts, codes = factorize(log["recorded_hosts"])
        nothing_allocated = np.array([text.lower().startswith("none assig") for text in hosts])[codes]
        cut_short = np.array([text.endswith("+") for text in hosts])[codes]
        log.columns["recorded_hosts"] = np.where(nothing_allocated | cut_short, "", log["recorded_hosts"])
        nothing_allocated |= (log["recorded_hosts"] == "") & (log["recorded_state"] == "cancelled") & any(hosts)
    if "allocated_tres" in log.columns:
        allocated = Parsed(log["allocated_tres"], Resources(), len(log))
        empty = np.isnan([allocated[name] for name in ("cores", "nodes", "memory", "gpus")]).all(axis=0)
        nothing_allocated |= empty & (log["recorded_state"] == "cancelled") & (not empty.all())
    if "cores" in log.columns:
        nothing_allocated |= log["cores"] == 0
    if "recorded_start" in log.columns:
        nothing_allocated |= np.isnan(log["recorded_start"])
    log.leave_out("never started", ~(log["run"] > 0) & nothing_allocated)


def _leave_out_repeats(log: Log) -> None:
    """Dumps that were joined with `cat` repeat the jobs that span them. The last record is the newest."""
    keys = (np.nan_to_num(log["recorded_start"]), np.nan_to_num(log["submit"]), same_job_keys(log))
    order = np.lexsort(keys)
    repeated = np.zeros(len(log), dtype=bool)
    repeated[order[:-1]] = np.all([key[order[:-1]] == key[order[1:]] for key in keys], axis=0)
    log.leave_out("repeated record", repeated & (log["job_id"] != ""))


def _read_constraints(log: Log) -> None:
    """`features` lists what a node must have. A constraint with alternatives or counts keeps its plain terms."""
    if "features" not in log.columns:
        return
    constraints, codes = factorize(log["features"])
    log.columns["features"] = np.array([required_features(text) for text in constraints], dtype=object)[codes]
    conditional = np.array([_CONDITION.search(text) is not None for text in constraints], dtype=bool)
    log.note("constraints with alternatives or counts, of which only the plain terms are kept", conditional[codes])


def required_features(constraint: str) -> str:
    """Return the plain terms of a --constraint, which every node of the job must have."""
    outer = re.sub(r"\([^()]*\)", "*", re.sub(r"\[[^\[\]]*\]", "*", constraint))
    terms = [] if "|" in outer else re.split(r"[&,]", outer)
    return ",".join(term for term in terms if term and not _CONDITION.search(term) and not term.endswith("+"))


def _read_array_ranges(log: Log) -> None:
    """Tasks that never left the queue share one row, such as 7_[1-100%4]. They are counted, never expanded."""
    ids = log["job_id"].tolist()
    shared_rows = [name for name in ids if "_[" in name]
    for name in shared_rows:
        ranges = _TASK_RANGE.findall(name.partition("_[")[2].partition("%")[0])
        tasks = sum(max(0, int(last or first) - int(first)) // int(step or 1) + 1 for first, last, step in ranges)
        if tasks > MAX_ARRAY_TASKS:
            raise InputError(f"the array {name[:60]!r} has over {MAX_ARRAY_TASKS:,} tasks, the limit. Mend that row.")
        log.notes["array tasks that share a row, which counts as one job"] += tasks
    throttles = {match[1]: int(match[2]) for name in shared_rows if (match := _THROTTLED.fullmatch(name))}
    if throttles:  # such a row shows the throttle even where the job script set it
        found = np.array([throttles.get(name.partition("_")[0], 0) for name in ids])
        log.columns["throttle"] = np.where(found > 0, found, log["throttle"])
