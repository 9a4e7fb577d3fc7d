"""Grid Engine's accounting file: fields between colons or, from version 9, a JSON object on each line."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from workloads._common.hostlist import compress_hostlist
from workloads._common.units import parse_duration
from workloads.errors import InputError
from workloads.readers.accounting import Findings, Records, number, read_accounting
from workloads.readers.log import LATEST_TIME, Log, Options
from workloads.readers.source import Source

# A dash is a field that is not read.
_FIELDS = (
    "qname hostname - owner job_name job_number account - submission_time start_time end_time failed exit_status"
    + " -" * 18
    + " project - granted_pe slots task_number cpu - -"
).split()
# The category may hold colons, and some versions add fields after arid.
_TAIL = re.compile(r"(?P<category>.*?):[\d.]++:(?P<pe_taskid>NONE|\d++\.[^:]*+):[\d.]++(?::(?P<arid>\d++))?(?::|\s*$)")
_SIZE = re.compile(r"(\d{1,18}(?:\.\d{0,9})?)([kmgtKMGT]?)")
_LIMITS = ("h_rt", "s_rt", "d_rt")
_MEMORY = ("m_mem_free", "mem_free", "mem", "memory", "h_data", "h_rss", "virtual_free", "h_vmem", "s_vmem")
_GPUS = ("gpu", "gpus", "ngpus", "num_gpus", "gpu_card", "cuda")
_GPU_TYPES = ("gpu_type", "gpu_model")
_EXCLUSIVE = ("exclusive", "excl")
_READ = {*_LIMITS, *_MEMORY, *_GPUS, *_GPU_TYPES, *_EXCLUSIVE}
_ONE_HOST = re.compile(r"smp|shm|shared|openmp|omp|thread", re.IGNORECASE)  # usual names of such environments
_RESCHEDULED = (24, 25)
_PAST_A_LIMIT = 37


class _Usage(msgspec.Struct):
    cpu: float = 0


class _Usages(msgspec.Struct):
    usage: _Usage | None = None
    eusage: _Usage | None = None  # its later name


class _Record(msgspec.Struct):
    job_number: int
    submission_time: float
    start_time: float = 0
    end_time: float = 0
    task_number: int = 0
    qname: str = ""
    hostname: str = ""
    owner: str = ""
    job_name: str = ""
    account: str = ""
    project: str = ""
    failed: int = 0
    exit_status: int = 0
    granted_pe: str = ""
    slots: int = 0
    cpu: float = 0
    category: str = ""
    pe_taskid: str | None = None
    arid: int | None = None
    usage: _Usages | None = None


def read(source: Source, options: Options) -> Log:
    """Read the jobs that ended, and the attempts that were rescheduled."""
    return read_accounting("gridengine", source, options, _jobs)


def _jobs(source: Source, findings: Findings) -> Records:
    tasks: dict[tuple[int, int], list[_Record]] = defaultdict(list)  # they end before their job does
    for line_number, line, record in _records(source):
        skip = findings.repeated(line)
        job = record.job_number, record.task_number
        if record.pe_taskid not in (None, "", "NONE"):
            findings.notes["records of a parallel job's tasks, which are not jobs"] += 1
            tasks[job] += [record] * (not skip)
            continue
        try:
            yield line_number, _fields(record, tasks.pop(job, []), findings) | {"left_out": skip}
        except InputError as error:
            raise source.error(line_number, str(error)) from None


def _records(source: Source) -> Iterator[tuple[int, str, _Record]]:
    begun = False
    for line_number, text in source.lines():
        line = text.lstrip("\ufeff").strip()
        if line.startswith("#") or len(line) < 2 or not (begun or line.count(":") > 8 or line.startswith("{")):
            continue
        begun = True
        try:
            if line.startswith("{"):
                record = msgspec.json.decode(line, type=_Record, strict=False)
            else:
                *cells, rest = line.split(":", len(_FIELDS))
                if len(cells) < len(_FIELDS) or not (tail := _TAIL.match(rest)):
                    raise source.error(line_number, "too few fields for an accounting record. Is the file truncated?")
                record = msgspec.convert(
                    dict(zip(_FIELDS, cells, strict=True)) | tail.groupdict(), _Record, strict=False
                )
        except (msgspec.DecodeError, RecursionError) as error:
            raise source.error(line_number, f"not a whole accounting record ({str(error)[:200]}). Mend it.") from None
        yield line_number, line, record


def _fields(job: _Record, tasks: list[_Record], findings: Findings) -> dict[str, str]:
    start, end = _seconds(job.start_time), _seconds(job.end_time)
    asked = _hard_requests(job.category)
    findings.unused.update(f"-l {name[:40]}" for name in asked.keys() - _READ)

    def first(names: tuple[str, ...]) -> str:
        return next((asked[name] for name in names if asked.get(name, "INFINITY").upper() != "INFINITY"), "")

    limit = parse_duration(first(_LIMITS)[:40] or 0)
    memory, gpus = _megabytes(first(_MEMORY)), first(_GPUS).partition("(")[0].replace("true", "1").replace("false", "")
    if job.slots > 1:
        findings.notes["memory of a parallel job, read as for each slot"] += bool(memory)
        findings.notes["GPUs of a parallel job, read as for the whole job"] += bool(gpus)
    # A record names the first host alone.
    hosts_known = tasks or job.slots <= 1 or _ONE_HOST.search(job.granted_pe)
    hosts = dict.fromkeys(record.hostname for record in (job, *tasks) if hosts_known and _text(record.hostname))
    return {
        "job_id": f"{job.job_number}[{job.task_number}]" if job.task_number > 0 else str(job.job_number),
        "submit": number(_seconds(job.submission_time)),
        "start": number(start),
        "end": number(end),
        "limit": number(limit),
        "cores": str(job.slots),
        "memory": number(memory * job.slots),
        "gpus": gpus,
        "gpu_type": first(_GPU_TYPES) if gpus else "",
        "exclusive": str(first(_EXCLUSIVE) in ("true", "1")),
        "cpu_time": number(sum(map(_cpu_time, (job, *tasks)))),
        "user": job.owner,
        "account": _text(job.project) or ("" if job.account == "sge" else _text(job.account)),
        "queue": _text(job.qname),
        "name": job.job_name,
        "reservation": str(job.arid or ""),
        "array": str(job.job_number) if job.task_number > 0 else "",
        "recorded_hosts": compress_hostlist(hosts),
        "state": _state(job, reached_limit=0 < limit <= end - start + 1),
    }


def _hard_requests(category: str) -> dict[str, str]:
    hard = re.sub(r"-soft\b.*?(?=-hard\b|$)", "", category)
    items = [item.partition("=") for group in re.findall(r"(?<!\S)-l (\S+)", hard) for item in group.split(",")]
    return {name: value.lower() if value.lower() in ("true", "false") else value or "true" for name, _, value in items}


def _seconds(time: float) -> float:
    """Versions differ: they write seconds, milliseconds or microseconds."""
    return time / 1e6 if time > 1000 * LATEST_TIME else time / 1000 if time > LATEST_TIME else time


def _megabytes(text: str) -> float:
    """From bytes. Small letters are powers of 1000, and capitals of 1024."""
    if not (size := _SIZE.fullmatch(text or "0")):
        raise InputError(f"{text[:40]!r} is not a memory size. Expected the like of 4G.")
    base = 1000.0 if size[2].islower() else 1024.0
    return float(size[1]) * base ** " kmgt".index(size[2].lower() or " ") / 2**20


def _text(field: str) -> str:
    return "" if field in ("NONE", "UNKNOWN") else field


def _cpu_time(record: _Record) -> float:
    usage = record.usage and (record.usage.eusage or record.usage.usage)
    return usage.cpu if usage else record.cpu


def _state(job: _Record, *, reached_limit: bool) -> str:
    if not job.failed and not job.exit_status:
        return "completed"
    if job.failed in _RESCHEDULED:
        return "requeued"
    killed = job.failed == _PAST_A_LIMIT or job.exit_status > 128
    return "failed" if not killed else "timeout" if reached_limit else "killed"
