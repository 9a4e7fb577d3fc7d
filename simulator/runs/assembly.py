"""Assembles an engine from a workload, a cluster and a policy, and runs it into a schedule."""

from __future__ import annotations

import math
import traceback
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from simulator.cluster.allocations import Allocations, first_fit_afterwards
from simulator.cluster.demand import Limits, make_demand
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Calendar, Series, resolve_series
from simulator.core.engine import Engine, Progress
from simulator.core.errors import PolicyError
from simulator.core.policy import Policy
from simulator.core.schedule import Schedule
from simulator.core.slowdown import Pacer, Slowdown, knows_cpu_load
from simulator.core.views import job_views
from simulator.planning.counting import CountPlanner
from workloads import InputError, Workload

_CORE = Path(__file__).parent.parent


@dataclass(frozen=True)
class Outcome:
    """A schedule, with the account of the jobs behind it."""

    schedule: Schedule
    jobs: Workload
    """The jobs as the engine got them; the schedule's `job` is a row of this."""
    rejected: Counter[str]
    tracked_nodes: bool
    """Whether the engine chose nodes as it went, rather than counting them."""


def run_engine(
    workload: Workload,
    cluster: Cluster,
    policy: Policy,
    *,
    policy_name: str,
    slowdowns: Sequence[Slowdown] = (),
    limits: Limits,
    seed: int,
    timezone: str | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Simulate on a resolved cluster."""
    series = resolve_series(cluster, workload, seed, timezone)
    demand = make_demand(workload, cluster, limits, series)
    jobs = demand.jobs
    if not len(jobs):
        raise _nothing_ran(workload, demand.rejected)
    capacity = _slots_under_ceiling(cluster, policy.ceiling)
    pacer = Pacer(slowdowns) if slowdowns else None
    planner = _simplest_planner(cluster, capacity, series, policy, pacer)
    engine = Engine(
        jobs=jobs,
        views=job_views(jobs, capacity),
        cluster=cluster,
        planner=planner,
        calendar=Calendar(series, float(jobs["submit"][0]), float(jobs["limit"].max())),
        pacer=pacer,
        policy=policy,
        policy_name=policy_name,
        kill_at_limit=limits.overrun == "kill",
        seed=seed,
        progress=progress,
    )
    try:
        for model in slowdowns:
            model.begin(cluster, jobs, seed)
        engine.run()
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise _blame(error, engine) from error
    rejected = demand.rejected + engine.rejected
    if not engine.attempts.ends:
        raise _nothing_ran(workload, rejected)
    return Outcome(_schedule(engine, jobs, cluster, slowdowns), jobs, rejected, type(planner) is not CountPlanner)


def _slots_under_ceiling(cluster: Cluster, ceiling: float) -> int:
    if not 0 < ceiling <= 1:
        raise InputError(f"A policy's ceiling must be above 0 and at most 1, not {ceiling}.")
    return max(1, math.floor(ceiling * cluster.slot_count + 1e-9))


def _nodes_differ(cluster: Cluster, series: list[Series]) -> bool:
    """Whether it can matter which nodes a job gets."""
    return (
        len(cluster.groups) > 1
        or cluster.shared
        or cluster.placement != "first_fit"
        or cluster.load_threshold is not None
        or any(one.first.node_ids is not None or one.first.users for one in series)
    )


def _simplest_planner(
    cluster: Cluster, capacity: int, series: list[Series], policy: Policy, pacer: Pacer | None
) -> CountPlanner:
    models = pacer.models if pacer else ()
    if policy.uses_nodes or _nodes_differ(cluster, series) or any(map(knows_cpu_load, models)):
        from simulator.planning.nodes.planner import NodePlanner

        return NodePlanner(cluster, capacity, pacer.cpu_load if pacer else lambda: None)
    if policy.places_jobs or any(model.uses_nodes for model in models):
        from simulator.planning.numbering import NumberingPlanner

        return NumberingPlanner(cluster, capacity)
    return CountPlanner(capacity)


def _schedule(engine: Engine, jobs: Workload, cluster: Cluster, slowdowns: Sequence[Slowdown]) -> Schedule:
    columns = engine.attempts.columns(jobs)
    modelled = {name: values for model in slowdowns for name, values in model.columns(len(columns["job"])).items()}
    if "cpu_time" in columns and "speed" in modelled:  # the log's is that at speed 1
        columns["cpu_time"] /= modelled["speed"]
    columns |= modelled
    tracked = engine.planner.allocations()
    if tracked is None:
        find = partial(first_fit_afterwards, columns["start"], columns["end"], columns["nodes"], cluster.node_count)
    else:
        find = partial(Allocations, **vars(tracked))
    return Schedule(columns, cluster, jobs.name, jobs.dated, blocks=tuple(engine.calendar.begun), find_nodes=find)


def _nothing_ran(workload: Workload, rejected: Counter[str]) -> InputError:
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in (Counter(workload.skipped) + rejected).items())
    return InputError(f"No job of {workload.name} can run ({reasons or 'it has none'}). Check the log and the cluster.")


def _blame(error: BaseException, engine: Engine) -> PolicyError:
    """An error that points to the last line outside the engine and its libraries, which is the plug-in's."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [f for f in frames if _CORE not in Path(f.filename).parents and "site-packages" not in f.filename]
    frame = (outside or frames)[-1]
    return PolicyError(
        f"The run under policy {engine.policy_name} failed at time {engine.now:.15g}: {type(error).__name__}: {error}\n"
        f"  {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
    )
