"""`sacct --json`, from Slurm 21.08 on. Its fields are laid out as sacct's text, and read by the same rules."""

import msgspec

from workloads.readers.documents import decode_json
from workloads.readers.log import Log, Options
from workloads.readers.records import read_records
from workloads.readers.source import Source

_NO_VALUE = 0xFFFFFFFE  # and one above it, "infinite"
_ENDED_EARLY = ("PREEMPTED", "RESIZING", "REQUEUED")  # these say most, where a job has several states


class _Wrapped(msgspec.Struct):
    """A number as Slurm 23.02 and later write it."""

    set: bool = True
    infinite: bool = False
    number: float = 0


_Number = float | _Wrapped | None


class _CpuTime(msgspec.Struct):
    seconds: float = 0
    microseconds: float = 0


class _StepTimes(msgspec.Struct):
    total: _CpuTime | None = None


class _Step(msgspec.Struct):
    time: _StepTimes | None = None


class _Times(_StepTimes, kw_only=True):
    submission: _Number
    eligible: _Number = None
    start: _Number = None
    end: _Number = None
    elapsed: _Number = None
    limit: _Number = None


class _Resource(msgspec.Struct):
    type: str = ""
    name: str | None = None
    count: int | None = None


class _ArrayLimits(msgspec.Struct):
    max: dict[str, dict[str, _Number]] = msgspec.field(default_factory=dict)


class _Group(msgspec.Struct):
    """The array, or the heterogeneous job, that a job is in."""

    job_id: _Number = None
    task_id: _Number = None
    job_offset: _Number = None
    task: str | None = None
    limits: _ArrayLimits | None = None


class _Detail(msgspec.Struct):
    """The one field that is read of each of a job's `reservation`, `state` and `required`."""

    name: str | int | None = None
    current: str | list[str] = ""
    CPUs: _Number = None


class _Job(msgspec.Struct):
    job_id: int
    time: _Times
    name: str | None = None
    user: str | None = None
    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    cluster: str | None = None
    constraints: str | None = None
    nodes: str | None = None
    submit_line: str | None = None
    licenses: str | None = None
    allocation_nodes: _Number = None
    array: _Group = msgspec.field(default_factory=_Group)
    het: _Group = msgspec.field(default_factory=_Group)
    reservation: _Detail = msgspec.field(default_factory=_Detail)
    state: _Detail = msgspec.field(default_factory=_Detail)
    required: _Detail = msgspec.field(default_factory=_Detail)
    tres: dict[str, list[_Resource] | None] = msgspec.field(default_factory=dict)
    steps: list[_Step] | None = None


class _Document(msgspec.Struct):
    jobs: list[_Job]
    errors: list[dict[str, object]] | None = None


def read(source: Source, options: Options) -> Log:
    """Read the output of `sacct --json`."""
    document = decode_json(source, _Document, "the output of sacct --json or a Batsim workload")
    log = read_records("sacct-json", source, enumerate(map(_fields, document.jobs), 1), options, counted_in="job")
    if errors := document.errors:
        text = str(errors[0].get("description") or errors[0].get("error"))[:100]
        log.notes[f"errors of sacct's, so jobs may be missing: {text!r}"] = len(errors)
    return log


def _fields(job: _Job) -> dict[str, str]:
    states = [job.state.current] if isinstance(job.state.current, str) else job.state.current
    return {
        "JobID": _job_id(job),
        "JobIDRaw": str(job.job_id),
        "JobName": job.name or "",
        "User": job.user or "",
        "Account": job.account or "",
        "Partition": job.partition or "",
        "QOS": job.qos or "",
        "Cluster": job.cluster or "",
        "Constraints": job.constraints or "",
        "NodeList": job.nodes or "",
        "SubmitLine": job.submit_line or "",
        "Licenses": job.licenses or "",
        "ArrayTaskThrottle": _text(job.array.limits.max.get("running", {}).get("tasks")) if job.array.limits else "",
        "Reservation": str(job.reservation.name or ""),
        "State": next((state for state in _ENDED_EARLY if state in states), "".join(states[:1])),
        "Submit": _text(job.time.submission),
        "Eligible": _text(job.time.eligible),
        "Start": _text(job.time.start),
        "End": _text(job.time.end),
        "ElapsedRaw": _text(job.time.elapsed),
        "TimelimitRaw": _text(job.time.limit),
        "NNodes": _text(job.allocation_nodes),
        "ReqCPUS": _text(job.required.CPUs),
        "AllocTRES": _tres(job.tres.get("allocated") or []),
        "ReqTRES": _tres(job.tres.get("requested") or []),
        "TotalCPU": f"{_cpu_time(job.time) or sum(_cpu_time(step.time) for step in job.steps or []):.6f}",
    }


def _job_id(job: _Job) -> str:
    if (array := _text(job.array.job_id)) not in ("", "0"):
        return f"{array}_{_text(job.array.task_id) or f'[{job.array.task}]'}"
    if (leader := _text(job.het.job_id)) not in ("", "0"):
        return f"{leader}+{_text(job.het.job_offset) or 0}"
    return str(job.job_id)


def _text(number: _Number) -> str:
    if isinstance(number, _Wrapped):
        number = number.number if number.set and not number.infinite else None
    return "" if number is None or number >= _NO_VALUE else f"{number:.0f}"


def _tres(resources: list[_Resource]) -> str:
    counted = [item for item in resources if item.count is not None and item.count >= 0]
    return ",".join(
        f"{item.type}/{item.name}={item.count}" if item.name else f"{item.type}={item.count}" for item in counted
    )


def _cpu_time(times: _StepTimes | None) -> float:
    return times.total.seconds + times.total.microseconds / 1e6 if times and times.total else 0.0
