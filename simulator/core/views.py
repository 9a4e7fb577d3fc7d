"""What a policy may know about jobs. Nothing here shows a job's true run time."""

import math
from collections.abc import Mapping
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from workloads import InputError, Workload
from workloads.table import CUSTOM, Column


class _NoColumns(dict[str, float | str]):
    """The one empty mapping that all jobs share when there are no custom columns."""

    def __missing__(self, name: str) -> float | str:
        raise InputError(f"The jobs have no column {CUSTOM}{name}. Read it with --columns {CUSTOM}{name}=NAME.")


class JobView(msgspec.Struct, frozen=True, eq=False, gc=False):
    """A job as it was submitted. Times are seconds and memory is megabytes; unknown numbers are NaN."""

    index: int
    """Its place in the log's submit order, from 0: the usual tie-breaker."""
    id: int | str
    submit: float
    limit: float
    nodes: int
    """The fewest nodes that it needs."""
    cores: int
    """The fewest slots that it will hold."""
    claim: int
    """What it takes from `Planner.free`: its cores, or all that is under the policy's ceiling if that is less."""
    user: str = ""
    queue: str = ""
    account: str = ""
    qos: str = ""
    name: str = ""
    memory: float = math.nan
    gpus: int = 0
    features: str = ""
    exclusive: bool = False
    any_nodes: bool = False
    """Its cores may lie on any number of nodes."""
    reservation: str = ""
    eligible: float = math.nan
    depends: str = ""
    priority: float = 0.0
    nice: int = 0
    deadline: float = math.nan
    min_limit: float = math.nan
    checkpoint: float = math.nan
    """The seconds that resuming from a checkpoint costs, if it can checkpoint."""
    part_of: str = ""
    attempt: int = 1
    gpu_type: str = ""
    gres: str = ""
    """Other counted resources on each of its nodes, as "scratch:2,fpga:1"."""
    licenses: str = ""
    cores_per_task: int = 0
    required_nodes: str = ""
    excluded_nodes: str = ""
    all_memory: bool = False
    exclusive_user: bool = False
    array: str = ""
    """The id of the job array that it is a task of. At most `throttle` of those may run at once, unless that is 0."""
    throttle: int = 0
    no_requeue: bool = False
    think_time: float = math.nan
    estimate: float = math.inf
    """Its predicted run time, where the policy has a predictor. It is planned to take this or its limit, if shorter."""
    custom: Mapping[str, float | str] = _NoColumns()
    """The user's own columns: `custom["class"]` for the column `custom.class`."""


class RunView(msgspec.Struct, frozen=True, eq=False, gc=False):
    """A running attempt of a job."""

    job: JobView
    row: int
    """Its row in the schedule."""
    start: float
    limit_end: float
    """Its start plus its granted limit. It is expected to end at `max(limit_end, now)`."""
    nodes: int
    cores: int
    nice: int = 0
    extra: bool = False
    """An opportunistic job, which holds no slots."""
    node_ids: Column | None = None
    node_cores: Column | None = None
    """Its nodes, and its cores on each. None unless the run tracks nodes: see `Policy.uses_nodes`."""


_FIELDS = msgspec.structs.fields(JobView)[1:]


def job_views(jobs: Workload, indexes: Column, capacity: int) -> list[JobView]:
    """The views of sized jobs. `capacity` is the slots under the policy's ceiling."""
    given = {**jobs.columns, "id": jobs["job_id"], "claim": np.minimum(jobs["cores"], capacity)}
    if own := {name.removeprefix(CUSTOM): jobs[name].tolist() for name in jobs.columns if name.startswith(CUSTOM)}:
        rows = (dict(zip(own, row, strict=True)) for row in zip(*own.values(), strict=True))
        given["custom"] = np.fromiter(rows, object, len(jobs))
    wanted = list(_FIELDS)
    while wanted[-1].name not in given:
        wanted.pop()
    values: list[Any] = [given[f.name].tolist() if f.name in given else repeat(f.default) for f in wanted]
    return list(map(JobView, indexes.tolist(), *values))
