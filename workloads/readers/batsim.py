"""Batsim's JSON workloads. Only a delay profile states a run time; the others depend on a simulated platform."""

import math
import re

import msgspec
import numpy as np

from workloads.errors import InputError
from workloads.readers.documents import decode_json
from workloads.readers.log import Log, Options
from workloads.readers.source import Source

_DELAYS = ("delay", "delayprofile")


class _Job(msgspec.Struct):
    id: int | str
    subtime: float
    res: float
    profile: int | str
    walltime: float = -1
    user: int | str = ""


class _Profile(msgspec.Struct):
    type: str
    delay: float = math.nan


class _Document(msgspec.Struct):
    jobs: list[_Job]
    profiles: dict[str, _Profile]
    nb_res: int = 0


def read(source: Source, options: Options) -> Log:
    document = decode_json(source, _Document, "a Batsim workload")
    jobs = document.jobs
    for job in jobs:
        if str(job.profile) not in document.profiles:
            raise InputError(f"{source}: the job {job.id!r} has the profile {job.profile!r}. Add it to `profiles`.")
    profiles = [document.profiles[str(job.profile)] for job in jobs]
    is_delay = np.array([profile.type.strip().lower() in _DELAYS for profile in profiles], dtype=bool)
    if jobs and not is_delay.any():
        raise InputError(f"{source} has no job with a delay profile, so no run times. Use profiles of the type delay.")
    columns = {
        "job_id": np.array([str(job.id) for job in jobs], dtype=object),
        "submit": np.array([job.subtime for job in jobs], dtype=float),
        "run": np.array([profile.delay for profile in profiles], dtype=float),
        "limit": np.array([job.walltime for job in jobs], dtype=float),
        "nodes": np.array([job.res for job in jobs], dtype=float),
        "user": np.array([str(job.user) for job in jobs], dtype=object),
    }
    log = Log("batsim", columns, machine_nodes=max(0, document.nb_res))
    # Only the start of the file is searched, as a workload's jobs have the same keys.
    first_job = re.search(r'"jobs"\s*:\s*\[\s*\{([^{}]*)', source.head)
    keys = re.findall(r'"(\w+)"\s*:', first_job[1] if first_job else "")
    log.unused = [key for key in keys if key not in _Job.__struct_fields__]
    log.leave_out("profile is not a delay", ~is_delay)
    return log
