"""The accounting log of PBS Professional, OpenPBS and Torque. An E record ends a job, and an R record an attempt."""

import re
from dataclasses import dataclass
from datetime import datetime

from workloads.readers.accounting import Findings, Records, number, read_accounting
from workloads.readers.conditions import NOT_READ, from_pbs
from workloads.readers.log import Log, Options
from workloads.readers.pbs_resources import resources, whole
from workloads.readers.source import Source

_RECORD = re.compile(r"\s*(\d\d?/\d\d?/\d{4} [\d:.]+);([A-Za-z]);([^;]*);(.*)")
_PAIR = re.compile(r"""(?<!\S)([\w.-]++)=(?:"([^"]*+)"(?!\S)|'([^']*+)'(?!\S)|(\S*))""")
_CLOCK = re.compile(r"(\d{1,9}):(\d\d):(\d\d)")
_BEFORE_FREE_TEXT = ("user", "group")
_KILLED = ("265", "271")  # by SIGKILL or SIGTERM
_LINES_NAMED = 3


@dataclass(slots=True)
class _History:
    """What a job's earlier records tell."""

    deleted: bool = False
    suspended: bool = False
    depend: str = ""
    started: tuple[str, str] | None = None
    """The time and the text of its S record."""
    rerun_start: str = ""


def read(source: Source, options: Options) -> Log:
    """Read the jobs that ended, and the attempts that were rerun."""
    return read_accounting("pbs", source, options, _jobs)


def _jobs(source: Source, findings: Findings) -> Records:
    histories: dict[str, _History] = {}
    begun = False
    for line_number, line in source.lines():
        record = _RECORD.match(line.lstrip("\ufeff"))
        if record is None:
            if (begun or ";E;" in line) and not line.startswith("#"):
                raise source.error(line_number, "expected a record like DATE;E;JOB;key=value. Is the file truncated?")
            continue
        begun = True
        stamp, kind, full_id, message = record.groups()
        history = histories.setdefault(full_id, _History())
        history.deleted |= kind == "D"
        history.suspended |= kind == "z"
        if kind == "S":
            history.started = stamp, message
        elif kind == "Q" and "depend=" in message:
            history.depend = _pairs(message, line_number, findings).get("depend", "")
        elif kind == "E":
            pairs = _pairs(message, line_number, findings)
            if "end" not in pairs:
                raise source.error(line_number, "an E record has no end time. Is the file truncated?")
            yield line_number, _fields(full_id, pairs, histories.pop(full_id), findings, findings.repeated(line))
        elif kind == "R" and (pairs := _attempt(stamp, message, line_number, history, findings)):
            fields = _fields(full_id, pairs, history, findings, findings.repeated(line))
            history.suspended = False
            yield line_number, fields | {"state": "requeued"}


def _attempt(stamp: str, message: str, line: int, history: _History, findings: Findings) -> dict[str, str]:
    """The pairs of an attempt that was rerun, or none if it is known already. Some servers write it twice."""
    pairs = _pairs(message, line, findings)
    if "end" not in pairs and history.started:  # Torque's record is empty
        pairs = _pairs(history.started[1], line, findings)
        try:
            began, ended = (datetime.strptime(t[:19], "%m/%d/%Y %H:%M:%S") for t in (history.started[0], stamp))
            pairs["end"] = number(whole(pairs.get("start", "")) + max(0, (ended - began).total_seconds()))
        except ValueError:
            pass
    if not pairs.keys() >= {"start", "end"}:
        findings.notes["reruns (R records) whose start is not in the file, not replayed"] += not history.rerun_start
        return {}
    known, history.rerun_start = history.rerun_start == pairs["start"], pairs["start"]
    return {} if known else pairs


def _pairs(message: str, line: int, findings: Findings) -> dict[str, str]:
    """The keys and values. A job's name or account may hold the like of a pair, which must not replace the real one."""
    found = [(key.lower(), double or single or bare) for key, double, single, bare in _PAIR.findall(message)]
    pairs = dict(found)
    if len(pairs) < len(found):
        first = dict(reversed(found))
        for key in [key for key in pairs if pairs[key] != first[key]]:
            which = "first" if key in _BEFORE_FREE_TEXT else "last"
            pairs[key] = first[key] if which == "first" else pairs[key]
            named = sum(note.startswith("line ") for note in findings.notes) < _LINES_NAMED
            note = f"line {line} has {key[:40]}= twice: the {which} is used"
            findings.notes[note if named else "more keys that a line has twice"] += 1
    return pairs


def _fields(full_id: str, pairs: dict[str, str], history: _History, findings: Findings, skip: str) -> dict[str, str]:
    job_id = full_id.partition(".")[0]
    start, end = whole(pairs.get("start", "")), whole(pairs["end"])
    limit, running = pairs.get("resource_list.walltime", ""), _seconds(pairs.get("resources_used.walltime", ""))
    run = findings.run_time(start, end, running)
    if history.suspended and not run and 0 < running < end - start:
        findings.notes["time suspended, left out of the run time"] += 1
        run = number(running)
    depends = from_pbs(pairs.get("depend") or pairs.get("resource_list.depend") or history.depend)
    findings.notes[NOT_READ] += depends is None
    return {
        "job_id": job_id,
        "submit": pairs.get("ctime") or pairs.get("qtime", ""),
        "eligible": pairs.get("etime", ""),
        "start": pairs.get("start", ""),
        "end": pairs["end"],
        "run": run,
        "limit": limit,
        **resources(pairs, findings.unused),
        "cpu_time": pairs.get("resources_used.cput", ""),
        "user": pairs.get("user", ""),
        "account": pairs.get("account") or pairs.get("project", "").replace("_pbs_project_default", ""),
        "queue": pairs.get("queue", ""),
        "name": pairs.get("jobname", ""),
        "reservation": pairs.get("resvname") or pairs.get("resvid", ""),
        "depends": depends or "",
        "array": job_id.partition("[")[0] if "[" in job_id else "",
        "state": _state(pairs, spare=_seconds(limit) - (end - start), deleted=history.deleted),
        "left_out": "summary of an array, whose tasks are jobs" if job_id.endswith("[]") else skip,
    }


def _seconds(text: str) -> int:
    clock = _CLOCK.fullmatch(text)
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]) if clock else whole(text)


def _state(pairs: dict[str, str], spare: int, *, deleted: bool) -> str:
    """`spare` is the part of its limit that the job left unused."""
    status = pairs.get("exit_status", "")
    if status in ("", "0"):
        return "completed" if status else ""
    if status == "-11":  # a rerun in PBS, but past its walltime in Torque
        is_pbs = pairs.keys() & {"run_count", "exec_vnode", "resource_list.select"}
        return "requeued" if is_pbs or spare > 60 else "timeout"
    if status == "-29":
        return "timeout"
    return "cancelled" if deleted else "killed" if status in _KILLED else "failed"
