"""HTCondor's history file, and the output of `condor_history -long` or `-json`: a ClassAd for each job that left."""

import re
from collections.abc import Iterator

from workloads._common.hostlist import compress_hostlist
from workloads.readers.accounting import Findings, Records, number, read_accounting
from workloads.readers.documents import json_records
from workloads.readers.log import Log, Options
from workloads.readers.source import Source

_ATTRIBUTE = re.compile(r"[\s\ufeff]*+([\w.]++)\s*=\s*(.*)")
_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d*)?(?:[eE][+-]?\d\d?)?")
_DEVICE = re.compile(r'DeviceName\s*==\s*"([^"]+)"', re.IGNORECASE)
_STATES = {1: "pending", 2: "running", 3: "cancelled", 5: "pending", 6: "running", 7: "suspended"}
_IDS = ("clusterid", "procid", "dagmanjobid")
_PARALLEL = 11
_ON_ACCESS_POINT = (7, 12)  # the scheduler and local universes
_LIMITS = ("AllowedJobDuration", "AllowedExecuteDuration", "MaxRuntime", "BatchRuntime")
_REQUESTS_READ = ("requestcpus", "requestmemory", "requestgpus")


class _Ad(dict[str, str]):
    """A job's attributes, under names in lower case. Strings have lost their quotes."""

    def text(self, *names: str) -> str:
        """The first of these attributes that is defined."""
        values = (self.get(name.lower(), "") for name in names)
        return next((value for value in values if value and value != "undefined"), "")

    def amount(self, *names: str) -> float:
        """The first of these attributes that is a number other than 0. An expression is none."""
        values = (self.get(name.lower(), "") for name in names)
        return next((float(value) for value in values if _NUMBER.fullmatch(value) and float(value)), 0.0)


def read(source: Source, options: Options) -> Log:
    """Read each job's last attempt, and its earlier ones as one."""
    log = read_accounting("htcondor", source, options, _jobs)
    if len(log):
        _link_dag_nodes(log)
    return log


def _jobs(source: Source, findings: Findings) -> Records:
    is_json = source.head.lstrip().startswith(("[", "{"))
    for place, ad in _json_ads(source) if is_json else _ads(source):
        for name in ("ClusterId", "QDate"):
            if not ad.text(name):
                raise source.error(place, f"the job has no {name}. Is the file truncated? Export every attribute.")
        findings.unused.update(
            name[:40] for name in ad if name.startswith(("request", "concurrencylimits")) and name not in _REQUESTS_READ
        )
        job = _fields(ad, findings)
        held = _last_attempt(ad)
        earlier = ad.amount("RemoteWallClockTime") - (held or 0)
        first, last = ad.amount("JobStartDate"), ad.amount("JobCurrentStartDate")
        if 0 < first < last and earlier > 0:
            findings.notes["evicted more than once: the earlier attempts are replayed as one"] += (
                ad.amount("NumJobStarts") > 2
            )
            paused = ad.amount("CumulativeSuspensionTime") - ad.amount("CommittedSuspensionTime")
            attempt = {"start": number(first), "run": number(min(earlier - paused, last - first)) or "0"}
            yield place, job | attempt | {"state": "requeued", "cpu_time": "", "recorded_hosts": ""}
        yield place, job


def _ads(source: Source) -> Iterator[tuple[int, _Ad]]:
    """A banner of stars ends an ad, and so does a blank line once it has its ClusterId."""
    ad, first, previous = _Ad(), 0, 0
    for line_number, line in source.lines():
        attribute = _ATTRIBUTE.match(line)
        name = attribute[1].lower() if attribute else ""
        after_gap = line_number > previous + 1 and "clusterid" in ad and "qdate" in ad
        if ad and (line.startswith("***") or (after_gap and (name in ad or name < next(reversed(ad))))):
            yield first, ad
            ad = _Ad()
        previous = line_number
        if attribute:
            first = first if ad else line_number
            value = attribute[2].rstrip()
            if name == "clusterid" and ad.get(name, value) != value:
                raise source.error(line_number, "a second ClusterId in one job. Put a blank line between the jobs.")
            ad[name] = value[1:-1].replace('\\"', '"') if value[:1] == value[-1:] == '"' else value
        elif first and not line.startswith(("***", "#", "--")):
            raise source.error(line_number, 'expected an attribute like Owner = "ann". Is the file truncated?')
    if ad:
        yield first, ad


def _json_ads(source: Source) -> Iterator[tuple[int, _Ad]]:
    for place, record in enumerate(json_records(source), 1):
        texts = {name.lower(): str(value) for name, value in record.items() if value is not None}
        yield place, _Ad(texts | {name: texts[name].removesuffix(".0") for name in texts.keys() & _IDS})


def _last_attempt(ad: _Ad) -> float | None:
    """For how long the job last held its slot, if that is known."""
    start = ad.amount("JobCurrentStartDate", "JobStartDate")
    if ad.amount("CompletionDate") >= start > 0:
        return ad.amount("CompletionDate") - start
    if not start or ad.amount("JobStatus") in (2, 6, 7):
        return None
    # A job that was removed may have been idle or held since its last attempt.
    until_removed = ad.amount("EnteredCurrentStatus") - start
    bounds = [time for time in (until_removed, ad.amount("LastRemoteWallClockTime", "RemoteWallClockTime")) if time > 0]
    return min(bounds, default=None)


def _fields(ad: _Ad, findings: Findings) -> dict[str, str]:
    job_id = f"{ad.text('ClusterId')}.{ad.text('ProcId') or 0}"
    slots = max(1.0, ad.amount("MaxHosts")) if ad.amount("JobUniverse") == _PARALLEL else 1.0
    restarted = ad.amount("JobStartDate") and ad.amount("JobStartDate") < ad.amount("JobCurrentStartDate")
    held = _last_attempt(ad)
    paused = ad.amount(
        "CommittedSuspensionTime" if restarted else "CumulativeSuspensionTime", "CommittedSuspensionTime"
    )
    findings.notes["time suspended, left out of the run time"] += bool(held and paused)
    cpus, memory, gpus = (ad.amount(f"Request{name}", f"{name}Provisioned") for name in ("Cpus", "Memory", "Gpus"))
    for name, amount in (("Cpus", cpus), ("Memory", memory), ("Gpus", gpus)):
        if not amount and not _NUMBER.fullmatch(ad.text(f"Request{name}") or "0"):
            findings.notes[f"Request{name} is an expression, and the log lacks {name}Provisioned: not read"] += 1
    hosts = [slot.strip().rpartition("@")[2] for slot in ad.text("AllRemoteHosts", "LastRemoteHost").split(",")]
    device = _DEVICE.search(ad.text("RequireGPUs"))
    failed = ad.amount("ExitCode") or ad.text("ExitBySignal").lower() == "true"
    skip = findings.repeated(f"{ad.text('GlobalJobId')} {job_id} {ad.text('QDate')} {ad.text('JobCurrentStartDate')}")
    return {
        "job_id": job_id,
        "submit": ad.text("QDate"),
        "eligible": number(ad.amount("DeferralTime")),
        "start": number(ad.amount("JobCurrentStartDate", "JobStartDate")),
        "run": "" if held is None else number(held - paused) or "0",
        "limit": number(ad.amount(*_LIMITS)),
        "cores": number((cpus or 1) * slots),
        "memory": number(memory * slots),
        "gpus": number(gpus * slots),
        "gpu_type": device[1] if device else "",
        "cores_per_task": number(cpus if cpus > 1 else 0),  # a slot lies on one machine
        "cpu_time": number(ad.amount("RemoteUserCpu") + ad.amount("RemoteSysCpu")),
        "priority": f"{ad.amount('JobPrio'):.0f}",
        "user": ad.text("Owner", "User"),
        "account": ad.text("AcctGroup", "AccountingGroup"),
        "name": ad.text("JobBatchName") or ad.text("Cmd").rpartition("/")[2],
        "recorded_hosts": compress_hostlist(dict.fromkeys(filter(None, hosts))),
        "state": _STATES.get(int(ad.amount("JobStatus")), "failed" if failed else "completed"),
        "depends": "\n".join(map(ad.text, ("DAGManJobId", "DAGNodeName", "DAGParentNodeNames"))).strip(),
        "left_out": "ran on the access point, in no slot" if ad.amount("JobUniverse") in _ON_ACCESS_POINT else skip,
    }


def _link_dag_nodes(log: Log) -> None:
    """Turn each job's DAG, node and parents, which `depends` holds so far, into dependencies on the parents' jobs."""
    depends = log["depends"]
    nodes = {row: (text + "\n\n").split("\n")[:3] for row, text in enumerate(depends.tolist()) if text}
    jobs: dict[tuple[str, str], dict[str, None]] = {}
    for row, (dag, node, _) in nodes.items():
        if log["recorded_state"][row] == "completed":  # not the tries that DAGMan repeated
            jobs.setdefault((dag, node), {})[log["job_id"][row]] = None
    for row, (dag, _, parents) in nodes.items():
        found = [jobs.get((dag, parent.strip()), {}) for parent in parents.split(",") if parent]
        log.notes["dependencies on jobs that are not in the log, taken as met"] += not all(found)
        depends[row] = ",".join(f"afterok:{job}" for parent in found for job in parent)
