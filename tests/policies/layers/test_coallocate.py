"""Jobs whose parts must run together."""

import random

import pytest

from policies.layers import coallocate
from simulator import run, simulate
from simulator.config.examples import example_config
from tests.support import jobs, starts
from workloads import InputError
from workloads._common.units import HOUR

BOTH_WAYS = pytest.mark.parametrize("policy", [{"name": "coallocate", "reserve": way} for way in (True, False)])
TWO_PARTITIONS = {
    "groups": [{"name": "a", "nodes": 4}, {"name": "b", "nodes": 4}],
    "partitions": [{"name": queue, "groups": list(queue)} for queue in ("a", "b", "ab")],
}


@pytest.mark.parametrize(
    ("reserve", "hours", "wasted"),
    [
        (True, [0, 4, 4, 0], 4),  # the last job fills three of the four hours on the four CPU nodes
        (False, [0, 4, 4, 5], 16),  # they are held for all four
    ],
)
def test_worked_example(reserve, hours, wasted):
    result = run(example_config("coallocation"), {"policy.reserve": reserve})
    assert [start / HOUR for start in starts(result)] == hours
    assert result.summary["coallocation"] == {"jobs": 1, "mean_wait": 4 * HOUR, "wasted_node_hours": wasted}


def mixed_jobs(seed, coupled):
    rng, rows = random.Random(seed), []
    for number in range(20):
        submit, is_coupled = rng.randint(0, 30), rng.random() < coupled
        for queue in rng.choice([["a", "b"], ["ab", "a"]]) if is_coupled else rng.choice("ab" if coupled else "a"):
            row = (submit, rng.randint(0, 10), rng.randint(1, 4), rng.randint(1, 10))
            rows.append((*row, queue, f"job {number}" * is_coupled))
    *sizes, queue, part_of = zip(*rows, strict=True)
    return jobs(*sizes, queue=queue, part_of=part_of)


@BOTH_WAYS
@pytest.mark.parametrize("seed", range(20))
def test_parts_start_together_and_never_deadlock(policy, seed):
    workload = mixed_jobs(seed, 0.4)
    reservation = {"start": 15, "duration": 4, "nodes": 2}
    table = simulate(workload, policy, cluster=TWO_PARTITIONS | {"reservations": [reservation]}).jobs
    assert len(table) == len(workload)
    assert set(table[table.part_of != ""].groupby("part_of").start.nunique()) == {1}


@BOTH_WAYS
@pytest.mark.parametrize("seed", range(10))
def test_plain_jobs_in_one_partition_get_easy(policy, seed):
    workload = mixed_jobs(seed, 0)
    counted = simulate(workload, "easy", cluster={"nodes": 4})
    assert starts(simulate(workload, policy, cluster=TWO_PARTITIONS)) == starts(counted)


@BOTH_WAYS
def test_parts_that_exclude_each_other_are_rejected(policy):
    workload = jobs([0, 1, 1], [5, 1, 1], [1, 3, 3], queue=["a"] * 3, part_of=["", "x", "x"])
    rejected = simulate(workload, policy, cluster=TWO_PARTITIONS).summary["rejected"]
    assert rejected == {"its parts do not fit the machine at one time": 2}


def test_a_part_that_runs_alone_is_reported():
    workload = jobs([0, 0], [1, 1], [1, 5], queue=["a", "b"], part_of=["x", "x"])
    warnings = simulate(workload, "coallocate", cluster=TWO_PARTITIONS).summary["warnings"]
    assert any(warning.startswith("1 parts ran without the others") for warning in warnings)


def test_a_late_part_is_refused():
    with pytest.raises(InputError, match="one submit time"):
        simulate(
            jobs([0, 1], [1, 1], [1, 1], queue=["a", "b"], part_of=["x", "x"]), "coallocate", cluster=TWO_PARTITIONS
        )


def test_parts_wait_for_a_job_past_its_limit_on_a_node_that_they_share():
    """One core of the four is free beside job 1, which overruns. Each part would fit it alone."""
    log = jobs([0, 20, 20], [100, 10, 10], [0, 0, 0], [10, 10, 10], cores=[3, 1, 1], part_of=["", "w", "w"])
    result = simulate(log, "coallocate", cluster={"nodes": 1, "cores_per_node": 4, "shared": True})
    assert starts(result) == [0, 100, 100]


def test_a_short_part_does_not_make_the_search_creep(monkeypatch):
    searches = []
    planned_ends = coallocate._planned_ends
    monkeypatch.setattr(coallocate, "_planned_ends", lambda system: searches.append(1) or planned_ends(system))
    log = jobs([0, 10, 10], [HOUR, 1, 900], [2, 1, 2], [12 * HOUR, 1, 1800], part_of=["", "w", "w"])
    assert starts(simulate(log, "coallocate", cluster={"nodes": 4})) == [0, HOUR, HOUR]
    assert len(searches) < 10
