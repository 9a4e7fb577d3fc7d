"""Slurm's job completion log, jobcomp/filetxt: a line of Key=value pairs for each job that ended."""

import re
from collections.abc import Iterator

from workloads.readers.log import Log, Options
from workloads.readers.records import read_records
from workloads.readers.slurm.columns import EXPORT_COMMAND
from workloads.readers.source import Source

# These keys are known column names as they are.
_KEYS = "JobState Partition SubmitTime EligibleTime StartTime EndTime NodeList NodeCnt ProcCnt Account QOS Cluster"
_COLUMNS = {key: key for key in _KEYS.split()}
_COLUMNS |= {
    "JobId": "JobIDRaw",
    "TimeLimit": "TimelimitRaw",
    "Tres": "AllocTRES",
    "Gres": "ReqGRES",
    "ReservationName": "Reservation",
}
_PAIR = re.compile(r"(?:^| )(\w++)=(\S*)")
# The name and the working directory may hold anything, even the like of another pair.
_NAME = re.compile(r" Name=(.*?)(?= JobState=\S++ Partition=)", re.DOTALL)
_WORK_DIR = re.compile(r" WorkDir=.*(?= ReservationName=)", re.DOTALL)
_MAX_RECORD = 100_000


def read(source: Source, options: Options) -> Log:
    """Read a job completion log."""
    records = ((number, _fields(source, number, text)) for number, text in _records(source))
    return read_records("jobcomp", source, records, options)


def _records(source: Source) -> Iterator[tuple[int, str]]:
    """A line that does not begin a record goes on with a job's name or directory."""
    first, record = 0, ""
    for number, line in source.lines():
        if line.lstrip().startswith("JobId="):
            if record:
                yield first, record
            first, record = number, line.strip()
        elif record and " SubmitTime=" not in record and len(record) < _MAX_RECORD:
            record += f"\n{line}"
        elif (record or "JobState=" in line) and not line.startswith("#"):
            raise source.error(number, "expected a record that begins with JobId=. Is the file truncated?")
    if record:
        yield first, record


def _fields(source: Source, number: int, record: str) -> dict[str, str]:
    name = _NAME.match(record, max(0, record.find(" Name=")))
    rest = record[: name.start()] + record[name.end() :] if name else record
    if directory := _WORK_DIR.match(rest, max(0, rest.find(" WorkDir="))):
        rest = rest[: directory.start()] + rest[directory.end() :]
    pairs = dict(reversed(_PAIR.findall(rest)))
    for key in ("SubmitTime", "StartTime", "EndTime"):
        if key not in pairs:
            raise source.error(
                number, f"no {key}. The file is truncated, or from an old Slurm. Export with:\n{EXPORT_COMMAND}"
            )
    job_id = pairs.get("JobId", "")
    if pairs.get("ArrayTaskId", "4294967294") != "4294967294":
        job_id = f"{pairs.get('ArrayJobId', job_id)}_{pairs['ArrayTaskId']}"
    elif pairs.get("HetJobId", "0") != "0":
        job_id = f"{pairs['HetJobId']}+{pairs.get('HetJobOffset', 0)}"
    return {
        "JobID": job_id,
        "JobName": name[1] if name else "",
        "User": pairs.get("UserId", "").partition("(")[0],
        **{column: pairs.get(key, "") for key, column in _COLUMNS.items()},
    }
