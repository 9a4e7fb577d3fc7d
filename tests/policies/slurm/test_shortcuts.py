"""What the policy does to save time changes no schedule."""

import numpy as np
import pytest

from policies.slurm import lookahead
from policies.slurm.scheduler import Scheduler
from simulator import Simulation, make_policy, simulate
from tests.policies.slurm.support import Watching, replay
from tests.support import jobs


def random_case(seed):
    """Jobs with overruns, ties, minimum times, arrays and dependencies, under a random few of the policy's rules."""
    rng, count = np.random.default_rng(seed), 24

    def pick(*values):
        return values[rng.integers(len(values))]

    limit = rng.integers(1, 7, count) * 60
    columns = {
        "submit": (submit := np.sort(rng.integers(0, 60, count)) * 10),
        "limit": limit,
        "nodes": (nodes := rng.integers(1, 7, count)),
        "user": rng.choice(list("abcd"), count),
        "queue": rng.choice(["p", "q", "p,q"], count),
        "qos": rng.choice(["high", "low", "other"], count),
        "min_limit": np.where(rng.random(count) < 0.15, 60, np.nan),
        "eligible": submit + rng.choice([0, 0, 0, 45], count),
        "throttle": rng.choice([0, 2], count),
    }
    cluster = {"nodes": 8}
    if seed % 2 == 0:
        partitions = [{"name": "p", "groups": ["a", "b"]}, {"name": "q", "groups": ["b", "c"]}]
        groups = [{"name": name, "nodes": size, "cores": 4} for name, size in zip("abc", (2, 4, 2), strict=True)]
        cluster = {"groups": groups, "partitions": partitions, "shared": True, "placement": "best_fit"}
        columns["cores"] = nodes * rng.integers(1, 5, count)
    if seed % 3 == 0:
        cluster["reservations"] = [{"start": 700, "duration": 95, "nodes": 3 if seed % 2 == 0 else None}]
    if seed % 5 == 0:
        cluster["outages"] = [{"start": 333, "duration": 50}]
    tasks = rng.choice([1, 1, 1, 1, 4], count)
    columns["array"] = np.where((tasks > 1) & (rng.random(count) < 0.7), np.arange(100, 100 + count).astype(str), "")
    columns = {name: np.repeat(column, tasks) for name, column in columns.items()}
    count = tasks.sum()
    columns["run"] = np.floor(columns["limit"] * rng.uniform(0, 1.3, count)) * (rng.random(count) > 0.05)
    columns["depends"] = [f"afterany:{row}" if row and rng.random() < 0.1 else "" for row in range(count)]
    low = {"grace_time": pick(0, 50), "exempt_time": pick(None, 70), "flags": pick([], [], ["no_reserve"])}
    options = {
        "weights": {"age": 1000, "fair_share": 1000, "size": 300} if seed % 7 else {},
        "max_age": 400,
        "half_life": 200,
        "calc_period": 45,
        "phase": pick(0, 0.3),
        "bf_window": pick(100, 10_000),
        "bf_resolution": pick(1, 60),
        "bf_max_job_test": pick(3, 9, 500),
        "bf_max_job_start": pick(None, None, 1),
        "bf_min_age_reserve": pick(0, 0, 100),
        "bf_min_prio_reserve": pick(0, 0, 900),
        "bf_one_resv_per_job": pick(False, True),
        "default_queue_depth": pick(1, 100),
        "backfill": pick(True, True, True, False),
        "over_time_limit": pick(None, 0, 60, "unlimited"),
        "per_user": pick({}, {"jobs": 2}, {"nodes": 6}, {"accruing": 1}, {"submitted": 3}),
        "qos": {
            "high": {"preempt": ["low"], "preempt_within": pick(False, False, True)},
            "low": low,
            "other": pick({}, {"running_minutes": {"nodes": 40}}, {"minutes": {"nodes": 20}}),
        },
        "partitions": {"p": {"tier": pick(1, 2)}},
        "preemption": {"by": pick(None, "qos", "partition"), "mode": pick("cancel", "requeue", "suspend")},
    }
    return jobs(**columns), cluster, options


@pytest.mark.parametrize("seed", range(40))
def test_skipping_timer_passes_and_planning_change_nothing(seed, monkeypatch):
    workload, cluster, options = random_case(seed)
    skipping = replay(workload, cluster, **options).jobs
    planning = simulate(workload, Watching(make_policy({"name": "slurm", **options})), cluster=cluster).jobs
    monkeypatch.setattr(Scheduler, "skips_idle_passes", False)
    assert skipping.equals(replay(workload, cluster, **options).jobs)
    assert skipping.equals(planning)


@pytest.mark.parametrize(("seed", "layer"), list(enumerate(["dependencies", "flex", "ceil"] * 5)))
def test_how_lazily_jobs_are_booked_changes_nothing(seed, layer, monkeypatch):
    workload, cluster, options = random_case(seed)
    policy = {"name": layer, "base": {"name": "slurm", **options}}
    all_at_once = simulate(workload, policy, cluster=cluster).jobs
    monkeypatch.setattr(lookahead, "_BOOKINGS_AT_ONCE", 1)
    assert all_at_once.equals(simulate(workload, policy, cluster=cluster).jobs)


@pytest.mark.parametrize("seed", range(12))
def test_a_fork_ends_as_its_parent_does(seed):
    workload, cluster, options = random_case(seed)
    parent = Simulation(workload, {"name": "slurm", **options}, cluster=cluster)
    parent.run(until=500)
    fork = parent.fork()
    assert fork.result().jobs.equals(parent.result().jobs)
