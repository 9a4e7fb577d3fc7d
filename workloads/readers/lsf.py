"""LSF's lsb.acct. A job is a JOB_FINISH record: fields in a fixed order, with lists that begin with their length."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import takewhile

import numpy as np

from workloads._common.hostlist import compress_hostlist
from workloads.errors import InputError
from workloads.readers.accounting import Findings, Records, read_accounting
from workloads.readers.conditions import NOT_READ, from_lsf
from workloads.readers.log import Log, Options
from workloads.readers.lsf_resources import resources
from workloads.readers.source import Source

_FIELD = re.compile(r'"((?:[^"]++|"")*+)"|(\S+)')
_EVENT = re.compile(r'[\s\ufeff]*"[A-Z_0-9]+" "')
_EXCLUSIVE = 0x40  # among the options: bsub -x
_DONE = "64"
_STATE_BY_REASON = {"1": "preempted", "5": "timeout", "6": "timeout", "16": "out_of_memory"}
_STATE_BY_REASON |= dict.fromkeys(("8", "9", "14", "15"), "cancelled") | dict.fromkeys(("10", "11"), "requeued")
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
    """Read the jobs that ended, and the attempts that were requeued."""
    log = read_accounting("lsf", source, options, _jobs)
    if not len(log) and any(f'"{event}"' in source.head for event in ("JOB_NEW", "JOB_START", "JOB_STATUS")):
        raise InputError(f"{source} is LSF's event log, lsb.events. Name lsb.acct, in the same folder.")
    _translate_dependencies(log)
    return log


def _jobs(source: Source, findings: Findings) -> Records:
    for number, text in _records(source):
        event = text.lstrip("\ufeff \t")
        findings.notes["resizes (JOB_RESIZE), not replayed: a job has one size"] += event.startswith('"JOB_RESIZE"')
        if event.startswith('"JOB_FINISH"'):
            try:
                yield number, _fields(_Record(event), findings) | {"left_out": findings.repeated(event)}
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


def _fields(record: _Record, findings: Findings) -> dict[str, str]:
    job = record.named(_BEFORE_HOSTS)
    record.counted()  # the hosts that it asked for
    hosts = [host.rpartition("*") for host in record.counted()]  # one for each slot, or 16*name
    job |= record.named(_AFTER_HOSTS)
    job |= _newer_fields(record)
    names = list(dict.fromkeys(name for _, _, name in hosts))
    # numProcessors is what a job got, or the least of a range that it asked for.
    cores = max(sum(int(slots or 1) for slots, _, _ in hosts), int(job["processors"]))
    # The effective requirement adds the queue's, and what -gpu asked for.
    requirement = f"{job.get('effective', '')} {job['resources']}"
    user_cpu, system_cpu = float(job["user_cpu"]), float(job["system_cpu"])
    return {
        "job_id": job["id"] if int(job["index"]) <= 0 else f"{job['id']}[{job['index']}]",
        "submit": job["submit"],
        "eligible": job["begin"],
        "deadline": job["deadline"],
        "start": job["start"],
        "end": job["end"],
        "limit": job.get("limit", ""),
        "run": findings.run_time(float(job["start"]), float(job["end"]), float(job.get("running", 0))),
        "nodes": str(len(names)),
        "cores": str(cores),
        **resources(requirement, len(names), cores, findings),
        "recorded_hosts": compress_hostlist(names),
        "depends": job["depends"],
        "array": job["id"] if int(job["index"]) > 0 else "",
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
        job["limit"] = str(limit)
        job["effective"] = record.take(1)[0]
        job["running"] = str(int(record.take(10)[-1]))
    except ValueError:
        pass
    return job


def _translate_dependencies(log: Log) -> None:
    """A name means the user's latest job of that name; one that ends in * means the latest of each name so begun."""
    rows = np.flatnonzero(log["depends"] != "").tolist()
    submit, users = log["submit"], log["user"]
    by_name: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in np.argsort(submit, kind="stable").tolist() if rows else ():
        by_name[users[row], log["name"][row].partition("[")[0]].append(row)
    keys = sorted(by_name)

    def ids_named(row: int, name: str) -> list[str]:
        user, stem = users[row], name.partition("[")[0].removesuffix("*")
        following = map(keys.__getitem__, range(bisect_left(keys, (user, stem)), len(keys)))
        ids = []
        for key in takewhile(lambda key: key[0] == user and key[1].startswith(stem), following):
            if key[1] != stem and not name.endswith("*"):
                break
            count = bisect_right(by_name[key], submit[row], key=submit.__getitem__)
            for latest in [other for other in by_name[key][max(0, count - 2) : count] if other != row][-1:]:
                ids.append(log["array"][latest] or log["job_id"][latest])
        log.notes["dependencies on jobs that are not in the log, taken as met"] += not ids
        return ids

    for row in rows:
        depends = from_lsf(log["depends"][row], partial(ids_named, row))
        log.notes[NOT_READ] += depends is None
        log["depends"][row] = depends or ""
