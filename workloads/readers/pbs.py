"""The accounting log of PBS Professional, OpenPBS and Torque. A job is an E record, written when it ends."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from workloads.readers.log import Log, Options
from workloads.readers.records import read_records
from workloads.readers.source import Source

_RECORD = re.compile(r"\s*\d\d?/\d\d?/\d{4} [\d:.]+;([A-Za-z]);([^;]*);(.*)")
_PAIR = re.compile(r"""(?<!\S)([\w.-]++)=(?:"([^"]*+)"(?!\S)|'([^']*+)'(?!\S)|(\S*))""")
_SIZE = re.compile(r"(\d{1,18})([kmgtp]?)([bw]?)", re.IGNORECASE)
_SLOTS = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?(?:\*(\d{1,9}))?")
_PAST_WALLTIME = ("-11", "-29")  # Torque's exit status, and PBS's
_KILLED = ("265", "271")  # by SIGKILL or SIGTERM
_WORD_BYTES = 8


def read(source: Source, options: Options) -> Log:
    notes: Counter[str] = Counter()
    log = read_records("pbs", source, _jobs(source, notes), options)
    log.leave_out(
        "summary of an array, whose tasks are jobs", np.array([name.endswith("[]") for name in log["job_id"]], bool)
    )
    log.notes.update(notes)
    return log


def _jobs(source: Source, notes: Counter[str]) -> Iterator[tuple[int, dict[str, str]]]:
    deleted = set()
    reruns = set()
    begun = False
    for number, line in source.lines():
        record = _RECORD.match(line)
        if record is None:
            if (begun or ";E;" in line) and not line.startswith("#"):
                raise source.error(number, "expected a record like DATE TIME;E;JOB;key=value. Is the file truncated?")
            continue
        begun = True
        kind, job_id = record[1], record[2].partition(".")[0]
        if kind == "D":
            deleted.add(job_id)
        elif kind == "R":  # some servers write it twice
            reruns.add((job_id, _pairs(record[3]).get("start")))
        elif kind == "E":
            pairs = _pairs(record[3])
            if "end" not in pairs:
                raise source.error(number, "an E record has no end time. Is the file truncated?")
            yield number, _fields(job_id, pairs, deleted=job_id in deleted)
    notes["earlier attempts of rerun jobs (R records), not replayed"] = len(reruns)


def _pairs(message: str) -> dict[str, str]:
    return {key.lower(): double or single or bare for key, double, single, bare in _PAIR.findall(message)}


def _fields(job_id: str, pairs: dict[str, str], *, deleted: bool) -> dict[str, str]:
    def asked(resource: str) -> str:
        return pairs.get(f"resource_list.{resource}", "")

    hosts, slots = _hosts_and_slots(pairs.get("exec_host", ""))
    cores = max(slots, _whole(asked("ncpus"))) or _whole(asked("procs"))
    return {
        "job_id": job_id,
        "submit": pairs.get("ctime") or pairs.get("qtime", ""),
        "eligible": pairs.get("etime", ""),
        "start": pairs.get("start", ""),
        "end": pairs["end"],
        "limit": asked("walltime"),
        "nodes": str(hosts or _whole(asked("nodect"))),
        "cores": str(cores),
        "memory": str(_megabytes(asked("mem")) or _megabytes(asked("pmem")) * cores or ""),
        "gpus": asked("ngpus"),
        "exclusive": str("excl" in asked("place")),
        "cpu_time": pairs.get("resources_used.cput", ""),
        "user": pairs.get("user", ""),
        "account": pairs.get("account") or pairs.get("project", "").replace("_pbs_project_default", ""),
        "queue": pairs.get("queue", ""),
        "name": pairs.get("jobname", ""),
        "reservation": pairs.get("resvname") or pairs.get("resvid", ""),
        "state": _state(pairs.get("exit_status", ""), deleted=deleted),
    }


def _hosts_and_slots(exec_host: str) -> tuple[int, int]:
    """From PBS's a/0*8+b/0*8, or Torque's a/0+a/1 and a/0-7,9."""
    chunks = [chunk.partition("/") for chunk in exec_host.split("+") if chunk]
    slots = sum(
        (max(0, int(last or first) - int(first)) + 1) * int(times or 1)
        for _, _, indices in chunks
        for first, last, times in _SLOTS.findall(indices)
    )
    return len({host for host, _, _ in chunks}), slots


def _whole(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,12}", text) else 0


def _megabytes(text: str) -> float:
    size = _SIZE.fullmatch(text.lower())
    if size is None:
        return 0.0
    return int(size[1]) * 1024.0 ** (" kmgtp".index(size[2] or " ") - 2) * (_WORD_BYTES if size[3] == "w" else 1)


def _state(exit_status: str, *, deleted: bool) -> str:
    if exit_status in ("", "0"):
        return "completed" if exit_status else ""
    if exit_status in _PAST_WALLTIME:
        return "timeout"
    if deleted:
        return "cancelled"
    return "killed" if exit_status in _KILLED else "failed"
