"""The options of the `slurm` policy, with Slurm's own defaults."""

from graphlib import CycleError, TopologicalSorter
from math import inf
from typing import Annotated, Literal

import msgspec

from policies.layers.dependencies import Dependencies
from policies.slurm.accounts import Accounts
from policies.slurm.options import (
    Association,
    Limit,
    OverTime,
    Parameters,
    Partition,
    Preemption,
    PriorityFlag,
    Qos,
    Site,
    Weights,
    Whole,
)
from policies.slurm.scheduler import Scheduler
from policies.units import DAY, MINUTE, WEEK
from simulator import Count, Duration, Positive
from workloads import InputError

_NO_WEIGHTS, _NO_LIMIT, _NO_PREEMPTION = Weights(), Limit(), Preemption()


class Slurm(Dependencies):
    """Slurm: multifactor priority, a main pass in strict order, periodic backfill, limits and preemption."""

    def __init__(
        self,
        *,
        sched_interval: Duration = MINUTE,
        default_queue_depth: Count = 100,
        partition_job_depth: Count | None = None,
        sched_max_job_start: Count | None = None,
        assoc_limit_stop: bool = False,
        backfill: bool = True,
        bf_interval: Duration = 30.0,
        bf_window: Duration = DAY,
        bf_resolution: Duration = MINUTE,
        bf_max_job_test: Count = 500,
        bf_max_job_user: Count | None = None,
        bf_max_job_part: Count | None = None,
        bf_max_job_user_part: Count | None = None,
        bf_max_job_assoc: Count | None = None,
        bf_max_job_start: Count | None = None,
        bf_max_job_array_resv: Whole = 20,
        bf_node_space_size: Count | None = None,
        bf_min_age_reserve: Duration = 0.0,
        bf_min_prio_reserve: Whole = 0,
        bf_one_resv_per_job: bool = False,
        bf_licenses: bool = False,
        phase: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0,
        grant: Literal["gap", "minimum"] = "gap",
        weights: Weights = _NO_WEIGHTS,
        max_age: Duration = WEEK,
        half_life: Duration = WEEK,
        calc_period: Duration = 5 * MINUTE,
        favor_small: bool = False,
        priority_flags: tuple[PriorityFlag, ...] = (),
        dampening: Positive = 1.0,
        per_user: Limit = _NO_LIMIT,
        safe_limits: bool = False,
        over_submit_limit: Literal["wait", "reject"] = "wait",
        partitions: dict[str, Partition] | None = None,
        qos: dict[str, Qos] | None = None,
        associations: tuple[Association, ...] = (),
        preemption: Preemption = _NO_PREEMPTION,
        over_time_limit: OverTime = None,
        kill_wait: Duration = 30.0,
    ) -> None:
        periods = {"sched_interval": sched_interval, "bf_interval": bf_interval, "calc_period": calc_period}
        for name, seconds in (periods | {"max_age": max_age}).items():
            if seconds < 1:
                raise InputError(f"policy.{name}: must be at least 1 s, as in Slurm.")
        parameters = Parameters(
            sched_interval=sched_interval,
            default_queue_depth=default_queue_depth,
            partition_job_depth=partition_job_depth or inf,
            sched_max_job_start=sched_max_job_start or inf,
            assoc_limit_stop=assoc_limit_stop,
            backfill=backfill,
            bf_interval=bf_interval,
            bf_window=bf_window,
            bf_resolution=bf_resolution,
            bf_max_job_test=bf_max_job_test,
            bf_max_job_user=bf_max_job_user or inf,
            bf_max_job_part=bf_max_job_part or inf,
            bf_max_job_user_part=bf_max_job_user_part or inf,
            bf_max_job_assoc=bf_max_job_assoc or inf,
            bf_max_job_start=bf_max_job_start or inf,
            bf_max_job_array_resv=bf_max_job_array_resv,
            bf_node_space_size=bf_node_space_size or bf_max_job_test,
            bf_min_age_reserve=bf_min_age_reserve,
            bf_min_prio_reserve=bf_min_prio_reserve,
            bf_one_resv_per_job=bf_one_resv_per_job,
            bf_licenses=bf_licenses,
            grants_gap=grant == "gap",
        )
        site = Site(
            parameters=parameters,
            phase=phase,
            weights=weights,
            max_age=max_age,
            half_life=half_life,
            calc_period=calc_period,
            favor_small=favor_small,
            priority_flags=priority_flags,
            dampening=dampening,
            per_user=per_user,
            safe_limits=safe_limits,
            over_submit_limit=over_submit_limit,
            partitions=partitions or {},
            qos=qos or {},
            associations=associations,
            preemption=preemption,
            over_time_limit=over_time_limit,
            kill_wait=kill_wait,
        )
        Accounts(associations)  # a circle of accounts is refused before the run
        _check_preemption(site)
        super().__init__(Scheduler(site))


def _check_preemption(site: Site) -> None:
    try:
        TopologicalSorter({name: set(qos.preempt) - {name} for name, qos in site.qos.items()}).prepare()
    except CycleError as error:
        circle = " and ".join(sorted(set(error.args[1])))
        raise InputError(f"policy.qos: {circle} preempt each other in a circle, which Slurm refuses.") from None
