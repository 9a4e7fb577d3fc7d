"""Where jobs and schedules come from: a config's workload, a recorded log or a result folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from simulator.cluster.machine import Cluster, resolve_cluster
from simulator.config.schema import WorkloadSettings
from simulator.core.schedule import Schedule, with_starts
from simulator.runs.result import load_result
from workloads import InputError, Workload, read_trace
from workloads._common.settings import Count, Duration, Memory, convert
from workloads.errors import suggestion
from workloads.readers.log import LATEST_TIME
from workloads.table import UNKNOWN

_DURATIONS = ("submit", "run", "limit", "eligible", "deadline", "min_limit", "checkpoint", "cpu_time", "recorded_start")
_INLINE_TYPES: dict[str, Any] = {
    **{name: type(unknown) for name, unknown in UNKNOWN.items()},
    **dict.fromkeys(_DURATIONS, Duration),
    "memory": Memory,
    "repeat": Count,
}
_MAX_INLINE_JOBS = 10_000_000


def read_workload(settings: WorkloadSettings, seed: int) -> Workload:
    """Read, list or generate the jobs that a config names, before its transforms."""
    if settings.trace is not None:
        return read_trace(settings.trace, format=settings.format, columns=settings.columns, timezone=settings.timezone)
    if settings.jobs is not None:
        return _inline_workload(settings.jobs)
    if settings.generate is None:
        raise InputError("No jobs were given. Give --trace FILE, or `workload` in the config.")
    from workloads.generators import generate

    return generate(settings.generate, seed)


def open_schedule(
    path: str | Path, reader: Mapping[str, Any] | None = None, cluster: Cluster | None = None
) -> tuple[Schedule, list[str]]:
    """Return the schedule of a result folder or a log, with notes on what was skipped or assumed."""
    if Path(path).is_dir():
        if reader or cluster not in (None, Cluster()):
            raise InputError(f"{path} is a run, with its own log and machine. Leave out the options for those.")
        return load_result(path).schedule, []
    workload = with_starts(read_trace(path, **(reader or {})))
    resolved, assumed = resolve_cluster(cluster or Cluster(), workload)
    schedule = Schedule.recorded(workload, resolved)
    return schedule, assumed + reading_notes(workload, schedule)


def reading_notes(workload: Workload, recorded: Schedule) -> list[str]:
    """Describe the jobs that a log's recorded schedule leaves out, and the reading rules that applied."""
    left_out = {**workload.skipped, "no recorded start": len(workload) - len(recorded)}
    skipped = [f"{count:,} jobs skipped: {reason}." for reason, count in left_out.items() if count]
    return skipped + [f"{count:,} noted: {note}." for note, count in workload.notes.items()]


def _inline_workload(listed: Sequence[Mapping[str, Any]]) -> Workload:
    jobs: list[dict[str, Any]] = []
    for position, given in enumerate(listed):
        key = f"workload.jobs[{position}]"
        for name in given.keys() - _INLINE_TYPES.keys():
            raise InputError(f"{key}.{name}: unknown key. {suggestion(name, _INLINE_TYPES)}")
        job = {name: convert(value, _INLINE_TYPES[name], f"{key}.{name}") for name, value in given.items()}
        for name in (name for name in _DURATIONS if name != "limit" and job.get(name, 0) > LATEST_TIME):
            raise InputError(f"{key}.{name}: {job[name]:g} s is over 3,000 years. Check its unit.")
        repeat = job.pop("repeat", 1)
        if len(jobs) + repeat > _MAX_INLINE_JOBS:
            raise InputError(f"{key}.repeat: a config may list {_MAX_INLINE_JOBS:,} jobs at most. Use a log.")
        jobs += [{"submit": 0.0, "limit": job.get("run")} | job] * repeat
    names = dict.fromkeys(["submit", *(name for job in jobs for name in job)])
    columns = {name: [job.get(name, UNKNOWN[name]) for job in jobs] for name in names}
    columns["job_id"] = [job.get("job_id", number) for number, job in enumerate(jobs, 1)]
    return Workload.from_columns(columns, name="listed jobs", format="config")
