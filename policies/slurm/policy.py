"""The options of the `slurm` policy, with Slurm's own defaults, and how its parts fit together."""

from math import inf
from typing import Annotated, Literal

import msgspec

from policies.layers.dependencies import Dependencies
from policies.slurm.options import Association, Limit, Partition, Qos, Weights
from policies.slurm.priority import Formula
from policies.slurm.scheduler import Passes, Scheduler
from policies.slurm.timer import Timer
from policies.units import DAY, MINUTE, WEEK
from simulator import Count, Duration
from workloads import InputError

_NO_WEIGHTS, _NO_LIMIT = Weights(), Limit()


class Slurm(Dependencies):
    """Slurm: multifactor priority, a main pass in strict order, periodic backfill, limits and dependencies."""

    def __init__(
        self,
        *,
        sched_interval: Duration = MINUTE,
        default_queue_depth: Count = 100,
        backfill: bool = True,
        bf_interval: Duration = 30.0,
        bf_window: Duration = DAY,
        bf_resolution: Duration = MINUTE,
        bf_max_job_test: Count = 500,
        bf_max_job_user: Count | None = None,
        bf_max_job_part: Count | None = None,
        phase: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0,
        grant: Literal["gap", "minimum"] = "gap",
        weights: Weights = _NO_WEIGHTS,
        max_age: Duration = WEEK,
        half_life: Duration = WEEK,
        calc_period: Duration = 5 * MINUTE,
        favor_small: bool = False,
        per_user: Limit = _NO_LIMIT,
        partitions: dict[str, Partition] | None = None,
        qos: dict[str, Qos] | None = None,
        associations: tuple[Association, ...] = (),
    ) -> None:
        periods = {"sched_interval": sched_interval, "bf_interval": bf_interval, "calc_period": calc_period}
        for name, seconds in (periods | {"max_age": max_age}).items():
            if seconds < 1:
                raise InputError(f"policy.{name}: must be at least 1 s, as in Slurm.")
        passes = Passes(
            main_timer=Timer(sched_interval, phase),
            default_queue_depth=default_queue_depth,
            backfill_timer=Timer(bf_interval, phase) if backfill else None,
            bf_window=bf_window,
            bf_resolution=bf_resolution,
            bf_max_job_test=bf_max_job_test,
            bf_max_job_user=bf_max_job_user or inf,
            bf_max_job_part=bf_max_job_part or inf,
            grants_gap=grant == "gap",
        )
        recalculation = Timer(calc_period, phase)
        formula = Formula(weights, max_age, half_life, recalculation, favor_small, partitions or {}, qos or {})
        super().__init__(Scheduler(passes, formula, associations, per_user))
