"""LSF's lsb.acct. A job is a JOB_FINISH record: fields in a fixed order, with lists that begin with their length."""

import re
from collections import Counter
from collections.abc import Iterator

from workloads.readers.log import Log, Options
from workloads.readers.records import read_records
from workloads.readers.source import Source

_FIELD = re.compile(r'"((?:[^"]++|"")*+)"|(\S+)')
_EVENT = re.compile(r'\s*"[A-Z_0-9]+" "')
_MEMORY_REQUEST = re.compile(r"rusage\s*\[[^\[\]]*\bmem\s*=")
_EXCLUSIVE = 0x40  # among the options: bsub -x
_DONE = "64"
_STATE_BY_REASON = {"1": "preempted", "5": "timeout", "6": "timeout", "16": "out_of_memory"}
_STATE_BY_REASON |= dict.fromkeys(("8", "9", "14", "15"), "cancelled")
_MAX_LINES = 10_000

# The fields between the lists. A dash is one that is not read.
_BEFORE_HOSTS = "- - end id - options processors submit begin deadline start user queue resources depends" + " -" * 7
_AFTER_HOSTS = "status - name - user_cpu system_cpu" + " -" * 17 + " - project - - - - index"
_LATER_VERSIONS = "- - - - reservation - - - reason" + " -" * 14


class _Record:
    def __init__(self, text: str) -> None:
        self.fields = [bare or quoted.replace('""', '"') for quoted, bare in _FIELD.findall(text)]
        self.place = 0

    def take(self, count: int) -> list[str]:
        if count < 0 or self.place + count > len(self.fields):
            raise ValueError("too few fields")
        self.place += count
        return self.fields[self.place - count : self.place]

    def named(self, names: str) -> dict[str, str]:
        return dict(zip(names.split(), self.take(len(names.split())), strict=True))

    def counted(self, width: int = 1) -> list[str]:
        return self.take(width * int(self.take(1)[0]))


def read(source: Source, options: Options) -> Log:
    notes: Counter[str] = Counter()
    log = read_records("lsf", source, _jobs(source, notes), options)
    log.notes.update(notes)
    return log


def _jobs(source: Source, notes: Counter[str]) -> Iterator[tuple[int, dict[str, str]]]:
    for number, text in _records(source):
        if text.lstrip().startswith('"JOB_FINISH"'):
            try:
                yield number, _fields(_Record(text), notes)
            except ValueError:
                raise source.error(number, "the JOB_FINISH record is incomplete. Is the file truncated?") from None


def _records(source: Source) -> Iterator[tuple[int, str]]:
    """A line break inside quotes, as in a job's command, does not end a record."""
    lines = source.lines()
    begun = False
    for number, line in lines:
        if not _EVENT.match(line):
            if (begun or "JOB_FINISH" in line) and not line.startswith("#"):
                raise source.error(number, 'expected a record such as "JOB_FINISH" "10.1" ... Is the file truncated?')
            continue
        begun = True
        parts, quotes = [line], line.count('"')
        while quotes % 2:
            following = next(lines, (0, ""))[1]
            if not following or len(parts) > _MAX_LINES or _EVENT.match(following):
                raise source.error(number, "a quote is never closed. Is the file truncated?")
            parts.append(following)
            quotes += following.count('"')
        yield number, "\n".join(parts)


def _fields(record: _Record, notes: Counter[str]) -> dict[str, str]:
    job = record.named(_BEFORE_HOSTS)
    record.counted()  # the hosts that it asked for
    hosts = [host.rpartition("*") for host in record.counted()]  # one for each slot, or 16*name
    job |= record.named(_AFTER_HOSTS)
    job |= _newer_fields(record)
    # A request's unit, and whether it is for a slot, a host or the job, are settings that the log does not show.
    notes["memory requests (rusage[mem]), not read"] += bool(_MEMORY_REQUEST.search(job["resources"]))
    notes["dependencies (bsub -w), not read"] += bool(job["depends"])
    user_cpu, system_cpu = float(job["user_cpu"]), float(job["system_cpu"])
    return {
        "job_id": job["id"] if int(job["index"]) <= 0 else f"{job['id']}[{job['index']}]",
        "submit": job["submit"],
        "eligible": job["begin"],
        "deadline": job["deadline"],
        "start": job["start"],
        "end": job["end"],
        "limit": job.get("limit", ""),
        "nodes": str(len({name for _, _, name in hosts})),
        # numProcessors is what a job got, or the least of a range that it asked for.
        "cores": str(max(sum(int(slots or 1) for slots, _, _ in hosts), int(job["processors"]))),
        "exclusive": str(bool(int(job["options"]) & _EXCLUSIVE)),
        "cpu_time": f"{user_cpu + max(system_cpu, 0):.6f}" if user_cpu >= 0 else "",
        "user": job["user"],
        "account": job["project"],
        "queue": job["queue"],
        "name": job["name"],
        "reservation": job.get("reservation", ""),
        "state": "completed" if job["status"] == _DONE else _STATE_BY_REASON.get(job.get("reason", ""), "failed"),
    }


def _newer_fields(record: _Record) -> dict[str, str]:
    """Each version has added fields at the end. The run limit came in LSF 9."""
    job: dict[str, str] = {}
    try:
        job |= record.named(_LATER_VERSIONS)
        record.counted(2)  # key-value pairs of the submission
        for _ in range(int(record.take(1)[0])):  # usage on each host, with key-value pairs of its own
            record.take(5)
            record.counted(2)
        limit, _options, _mean_memory = map(int, record.take(3))
    except ValueError:
        return job
    return job | {"limit": str(limit)}
