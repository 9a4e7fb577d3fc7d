"""What keeps each job from starting now, and which jobs the machine cannot run at all."""

from collections import Counter

import numpy as np

from simulator.analyses.forecast.futures import Futures
from simulator.analyses.forecast.site import refusal
from simulator.analyses.forecast.state import State
from simulator.cluster.demand import make_demand
from simulator.cluster.reservations import resolve_series
from simulator.core.planner import Obstacle
from workloads import InputError
from workloads.table import Column

_MISMATCH = "The queue does not match the machine"
_FIX = "Check that the site's files are those of this cluster."
_MOST_MISFITS = 0.2  # a few running jobs may not fit, as the queue does not show what each holds on each node
_WORDS = {
    "resource": "free {}",
    "job_ahead": "job {}, which is ahead",
    "reservation": "the end of reservation {}",
    "reservation_ahead": "the end of reservation {}, which it cannot finish before",
    "outage": "nodes that are down or draining",
    "ceiling": "room under the policy's ceiling",
    "passed_over": "its turn",
}


def impossible_jobs(state: State) -> dict[int, str]:
    """Return, by row, why a job can never start. It is an InputError if that holds for most of the queue."""
    config = state.config
    reasons: dict[int, str] = {}
    series = resolve_series(config.cluster, state.jobs, config.seed, config.workload.timezone)
    live = state.rows("running", "suspended", "pending")
    groups = [np.concatenate([live, state.rows("asked")])]
    while groups:  # rejections are only counted, so a group with several reasons is halved
        rows = groups.pop()
        demand = make_demand(state.jobs.take(rows), config.cluster, config.limits, series)
        rows = rows[~np.isin(state.jobs["job_id"][rows], demand.jobs["job_id"])] if demand.rejected else rows[:0]
        if len(demand.rejected) > 1:
            groups += np.array_split(rows, 2)
        else:
            reasons |= dict.fromkeys(rows.tolist(), next(iter(demand.rejected), ""))
    for row in state.rows("asked").tolist():
        if reason := refusal(config, state.jobs.take(np.array([row]))):
            reasons[row] = reason
    misfits = [row for row in live.tolist() if row in reasons]
    running = [row for row in misfits if state.role[row] == "running"]
    if len(misfits) > max(1, len(live) / 2) or len(running) > _MOST_MISFITS * np.sum(state.role == "running"):
        reason = Counter(reasons[row] for row in running or misfits).most_common(1)[0][0]
        example = state.jobs["job_id"][next(row for row in running or misfits if reasons[row] == reason)]
        raise InputError(
            f"{_MISMATCH}: {len(misfits):,} of its {len(live):,} jobs cannot run on it "
            f"(job {example}: {reason}). {_FIX}"
        )
    return reasons


def present_obstacles(state: State, futures: Futures, extra: Column) -> tuple[dict[object, Obstacle], int]:
    """Return the obstacle of each job that the first pass leaves waiting, and how many of them should be running."""
    assembly, _ = futures.assemble(0, extra, "limits", [])
    assembly.run(float(np.nextafter(state.now, np.inf)))
    system, policy = assembly.system, assembly.policy
    running = set(state.jobs["job_id"][state.rows("running")].tolist())
    misfits = [job.id for job in (*system.waiting, *system.held) if job.id in running and job.attempt == 1]
    if len(misfits) > _MOST_MISFITS * len(running):
        raise InputError(
            f"{_MISMATCH}: {len(misfits):,} of its {len(running):,} running jobs, such as {misfits[0]}, "
            f"do not fit beside the others. {_FIX}"
        )
    with assembly.blame:
        policy.plan(system)
        obstacles: dict[object, Obstacle] = {
            job.id: Obstacle("held", policy.explain(job, system) or reason) for job, reason in system.held.items()
        }
        for job in system.waiting:
            reason = policy.explain(job, system)
            obstacle = Obstacle("limit", reason) if reason else system.planner.why_not(job)
            obstacles[job.id] = obstacle or Obstacle("passed_over")
    return obstacles, len(misfits)


def in_words(obstacle: Obstacle | None) -> str:
    """Say what a job waits for."""
    return "the next pass" if obstacle is None else _WORDS.get(obstacle.cause, "{}").format(obstacle.subject)
