"""The structured options of the `slurm` policy. docs/reference/slurm-policy.md describes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from simulator import Duration, Memory, Settings
from workloads import InputError

Whole = Annotated[int, msgspec.Meta(ge=0, le=10**15)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]
Signed = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
PreemptMode = Literal["off", "cancel", "requeue", "suspend"]
OverTime = Duration | Literal["unlimited"] | None
PriorityFlag = Literal[
    "accrue_always",
    "depth_oblivious",
    "max_tres",
    "max_tres_gres",
    "no_fair_tree",
    "no_normal_all",
    "no_normal_assoc",
    "no_normal_part",
    "no_normal_qos",
    "no_normal_tres",
    "small_relative_to_time",
]
QosFlag = Literal["no_decay", "no_reserve", "over_part_qos"]


def _check_tres(names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"cpu|mem|node|(gres|license)/[^A-Z\s]+", name):
            raise InputError(f"{name!r} is no TRES. Write cpu, mem, node, gres/NAME or license/NAME, in lower case")


class Weights(Settings, frozen=True):
    """Of the priority factors, each of which lies between 0 and 1."""

    age: Whole = 0
    fair_share: Whole = 0
    size: Whole = 0
    partition: Whole = 0
    qos: Whole = 0
    association: Whole = 0
    tres: dict[str, Signed] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_tres(self.tres)


class Limit(Settings, frozen=True):
    """The most that a group's running jobs may hold together."""

    jobs: Whole | None = None
    nodes: Whole | None = None
    cores: Whole | None = None
    memory: Memory | None = None
    gpus: Whole | None = None
    billing: Whole | None = None
    tres: dict[str, Whole] = msgspec.field(default_factory=dict)
    """Any others, such as `gres/gpu:a100` or `license/matlab`."""
    submitted: Whole | None = None
    """Jobs that wait or run."""
    accruing: Whole | None = None
    """Waiting jobs that gain age."""

    def __post_init__(self) -> None:
        _check_tres(self.tres)


class Partition(Settings, frozen=True):
    """How the scheduler treats a partition's jobs. Its nodes are part of the cluster."""

    priority: Whole = 1
    tier: Whole = 1
    """Jobs of a higher tier go first, whatever their priority."""
    qos: str = ""
    """A QOS whose limits apply to the partition's jobs, ahead of their own."""
    billing: dict[str, Amount] = msgspec.field(default_factory=dict)
    """TRESBillingWeights. With none, a job is billed its CPUs."""
    preempt_mode: PreemptMode | None = None
    grace_time: Duration = 0.0
    over_time_limit: OverTime = None

    def __post_init__(self) -> None:
        _check_tres(self.billing)


class Qos(Settings, frozen=True):
    """A quality of service. Its limits on minutes count amount × minutes × `usage_factor`."""

    priority: Whole = 0
    usage_factor: Amount = 1.0
    total: Limit = Limit()
    per_user: Limit = Limit()
    per_account: Limit = Limit()
    minutes: Limit = Limit()
    running_minutes: Limit = Limit()
    running_minutes_per_user: Limit = Limit()
    running_minutes_per_account: Limit = Limit()
    min_prio_threshold: Whole = 0
    flags: tuple[QosFlag, ...] = ()
    preempt: tuple[str, ...] = ()
    """The QOS whose jobs it may preempt."""
    preempt_mode: PreemptMode | None = None
    preempt_within: bool = False
    preempt_by_priority: bool = False
    grace_time: Duration = 0.0
    exempt_time: Duration | None = None


class Association(Settings, frozen=True):
    """An account, or with `user`, a user in that account."""

    account: str
    user: str = ""
    parent: str = ""
    """The account above an account; by default the root."""
    shares: Whole | Literal["parent"] = 1
    total: Limit = Limit()
    per_user: Limit = Limit()
    minutes: Limit = Limit()
    running_minutes: Limit = Limit()
    priority: Whole | None = None
    min_prio_threshold: Whole = 0
    usage: Amount = 0.0
    """Its own billing-seconds when the first job arrives, without those of the associations below it."""
    used_minutes: Limit = Limit()
    """What counts toward `minutes` by then."""


class Preemption(Settings, frozen=True):
    """Who may preempt whom, and how. A QOS or a partition may set its own mode."""

    by: Literal["qos", "partition"] | None = None
    mode: PreemptMode = "off"
    within: bool = False
    by_priority: bool = False
    exempt_time: Duration = 0.0
    min_exempt_priority: Whole | None = None
    youngest_first: bool = False
    reorder_count: Whole = 1
    strict_order: bool = False
    reclaim_licenses: bool = False
    job_requeue: bool = True
    requeue_delay: Duration = 120.0
    message_timeout: Duration = 10.0


@dataclass(frozen=True)
class Parameters:
    """SchedulerParameters, by Slurm's names. A count that is not limited is infinite."""

    sched_interval: float
    default_queue_depth: float
    partition_job_depth: float
    sched_max_job_start: float
    assoc_limit_stop: bool
    backfill: bool
    bf_interval: float
    bf_window: float
    bf_resolution: float
    bf_max_job_test: float
    bf_max_job_user: float
    bf_max_job_part: float
    bf_max_job_user_part: float
    bf_max_job_assoc: float
    bf_max_job_start: float
    bf_max_job_array_resv: float
    bf_node_space_size: float
    bf_min_age_reserve: float
    bf_min_prio_reserve: int
    bf_one_resv_per_job: bool
    bf_licenses: bool
    grants_gap: bool


@dataclass(frozen=True)
class Site:
    """All options of the policy, as its parts read them."""

    parameters: Parameters
    phase: float
    weights: Weights
    max_age: float
    half_life: float
    calc_period: float
    favor_small: bool
    priority_flags: tuple[PriorityFlag, ...]
    dampening: float
    per_user: Limit
    safe_limits: bool
    over_submit_limit: str
    partitions: dict[str, Partition]
    qos: dict[str, Qos]
    associations: tuple[Association, ...]
    preemption: Preemption
    over_time_limit: OverTime
    kill_wait: float

    def qos_in_order(self, job_qos: str, partition: Partition) -> list[tuple[str, Qos]]:
        """The known QOS of a job and of its partition, with the one that hides the other first."""
        names = [name for name in dict.fromkeys((partition.qos, job_qos)) if name in self.qos]
        if job_qos in self.qos and "over_part_qos" in self.qos[job_qos].flags:
            names.sort(key=job_qos.__ne__)
        return [(name, self.qos[name]) for name in names]
