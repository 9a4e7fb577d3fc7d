"""The workload of queueing theory: Poisson arrivals of one-core jobs."""

import math
from typing import Annotated, Literal

import msgspec
import numpy as np

from workloads._common.settings import Duration
from workloads._common.units import HOUR
from workloads.errors import InputError
from workloads.generators.options import Jobs, Load, Nodes
from workloads.table import Column, Workload

Distribution = Literal["exponential", "constant", "uniform", "lognormal", "gamma"]
Variation = Annotated[float, msgspec.Meta(ge=0.001, le=100)]


def poisson(
    rng: np.random.Generator,
    jobs: Jobs = 5000,
    nodes: Nodes = 1,
    load: Load = 0.8,
    mean_run: Duration = HOUR,
    distribution: Distribution = "exponential",
    cv: Variation | None = None,
) -> Workload:
    """Jobs that arrive at the rate load × nodes / mean_run, with exact limits and no rounding.

    `cv` is the standard deviation over the mean, for lognormal and gamma run times (default 1). Uniform ones lie
    between 0 and twice the mean. The load is met on average only: scaling a sample to it would bias the waits.
    """
    if mean_run <= 0:
        raise InputError("mean_run must be above 0.")
    if cv is not None and distribution not in ("lognormal", "gamma"):
        raise InputError(f"the {distribution} distribution has a fixed cv. Remove cv, or choose lognormal or gamma.")
    submit = np.cumsum(rng.exponential(mean_run / (load * nodes), jobs))
    run = mean_run * _with_mean_one(rng, distribution, cv or 1.0, jobs)
    limit = np.maximum(run, np.finfo(float).tiny)  # a limit of 0 would mean "not known"
    columns = {"submit": submit, "run": run, "limit": limit, "nodes": np.ones(jobs), "cores": np.ones(jobs)}
    return Workload.from_columns(columns, name="poisson", format="generated", machine_nodes=nodes, machine_cores=nodes)


def _with_mean_one(rng: np.random.Generator, distribution: Distribution, cv: float, count: int) -> Column:
    match distribution:
        case "exponential":
            return rng.exponential(1, count)
        case "constant":
            return np.ones(count)
        case "uniform":
            return rng.uniform(0, 2, count)
        case "gamma":
            return rng.gamma(1 / cv**2, cv**2, count)
        case "lognormal":
            variance = math.log1p(cv**2)
            return rng.lognormal(-variance / 2, math.sqrt(variance), count)
