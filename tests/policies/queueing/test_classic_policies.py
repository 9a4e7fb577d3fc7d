"""Schedules worked by hand."""

from collections import Counter

import pytest
from hypothesis import given, settings

from simulator import simulate
from tests.support import crowded_workloads, jobs, starts
from workloads import InputError

LECTURE = jobs(submit=range(1, 8), run=[1, 3, 5, 1, 1, 1, 1], nodes=[1] * 7)


@pytest.mark.parametrize(
    ("policy", "expected", "total_wait"), [("fifo", [1, 2, 5, 10, 11, 12, 13], 26), ("sjf", [1, 2, 9, 5, 6, 7, 8], 10)]
)
def test_the_lectures_example(policy, expected, total_wait):
    result = simulate(LECTURE, policy, cluster={"nodes": 1})
    assert starts(result) == expected
    assert result.summary["mean_wait"] == pytest.approx(total_wait / 7)


# Job 1 holds the only node until 7200, by when the four others wait. Each order takes them differently.
FOUR_WAITING = jobs(
    submit=[0, 1, 2, 3, 3604],
    run=[7200, 20, 10, 40, 30],
    nodes=[1] * 5,
    deadline=[None, 9000, None, 8000, 7000],
    priority=[0, 0, 2, 1, 2.5],
)


@pytest.mark.parametrize(
    ("policy", "order"),
    [
        ("fifo", [2, 3, 4, 5]),
        ("sjf", [3, 2, 5, 4]),
        ("ljf", [4, 5, 2, 3]),
        ("edf", [5, 4, 2, 3]),
        ({"name": "priority", "aging": 0}, [5, 3, 4, 2]),
        ("priority", [3, 5, 4, 2]),  # job 3 has waited an hour longer than job 5, which is worth a point
    ],
)
def test_queue_orders(policy, order):
    assert simulate(FOUR_WAITING, policy, cluster={"nodes": 1}).jobs["job_id"].tolist() == [1, *order]


def test_edf_misses_fewer_deadlines_than_fifo():
    workload = jobs([0, 1, 2], [10, 10, 10], [1, 1, 1], deadline=[None, 30, 20])
    missed = {p: simulate(workload, p, cluster={"nodes": 1}).summary["deadlines_missed"] for p in ("fifo", "edf")}
    assert missed == {"fifo": 0.5, "edf": 0.0}


def test_random_order_is_fair_and_follows_the_seed():
    def order(seed):
        return simulate(FOUR_WAITING, "random", cluster={"nodes": 1}, seed=seed).schedule["job_id"].tolist()

    assert order(1) == order(1)
    # Each of the four goes first in Binomial(200, 1/4) runs: 50, with a standard deviation of 6.1.
    firsts = Counter(order(seed)[1] for seed in range(200))
    assert all(abs(firsts[job] - 50) < 4 * 6.1 for job in (2, 3, 4, 5))


# On 10 nodes, job 1 holds 6 until 10. Jobs 2 to 4 wait in turn, for 6, 8 and 10 nodes.
# Job 5 (3 nodes for 25) is in the way of job 3's start at 20; job 6 (1 node for 35) only of job 4's at 30.
DEEP = jobs(submit=[0, 1, 2, 3, 4, 5], run=[10, 10, 10, 10, 25, 35], nodes=[6, 6, 8, 10, 3, 1])


@pytest.mark.parametrize(
    ("depth", "expected"),
    [(1, [0, 10, 29, 40, 4, 5]), (2, [0, 10, 20, 40, 50, 5]), ("all", [0, 10, 20, 30, 40, 40])],
)
def test_backfill_depth_protects_that_many_jobs(depth, expected):
    assert starts(simulate(DEEP, {"name": "easy", "depth": depth}, cluster={"nodes": 10})) == expected


def test_backfill_plans_with_limits_and_not_with_true_run_times():
    workload = jobs(submit=[0, 1, 2], run=[10, 5, 1], nodes=[1, 2, 1], limit=[10, 5, 100])
    result = simulate(workload, "easy", cluster={"nodes": 2})
    assert starts(result) == [0, 10, 15]


def test_each_start_says_why():
    workload = jobs(submit=[0, 1, 2], run=[10, 5, 1], nodes=[1, 2, 1])
    result = simulate(workload, "easy", cluster={"nodes": 2}).jobs
    assert dict(zip(result["job_id"], result["reason"], strict=True)) == {1: "in order", 2: "in order", 3: "backfill"}


@settings(max_examples=30)
@given(workload=crowded_workloads())
def test_order_and_backfill_are_separate_choices(workload):
    def run(policy):
        return simulate(workload, policy, cluster={"nodes": 8}).schedule["start"].tolist()

    def by_limit(job, now):
        return job.limit

    assert run({"name": "queue", "order": by_limit, "backfill": "none"}) == run("sjf")
    assert run({"name": "queue", "order": by_limit}) == run({"name": "sjf", "backfill": "easy"})
    assert run({"name": "fifo", "backfill": "conservative"}) == run("conservative")


def test_an_option_that_would_do_nothing_is_refused():
    with pytest.raises(InputError, match="apply only with `backfill: easy`"):
        simulate(LECTURE, {"name": "queue", "backfill": "none", "depth": 3}, cluster={"nodes": 1})


def test_an_order_may_see_the_logs_origin_and_declare_its_key_fixed():
    calls = []

    def youngest(job, now, origin):
        calls.append((job.id, origin))
        return origin - job.submit

    youngest.fixed = True
    log = jobs([1000, 1001, 1002, 1003], [10] * 4, [1] * 4)
    assert starts(simulate(log, {"name": "queue", "order": youngest}, cluster={"nodes": 1})) == [1000, 1030, 1020, 1010]
    assert calls == [(2, 1000), (3, 1000), (4, 1000)]


def test_f1_counts_submit_times_from_the_logs_start():
    """Keys: 870 × log10(10) + 3 = 873 and 870 × log10(11) + 1 = 907. From the epoch, the shorter job would win."""
    log = jobs([1e9, 1e9 + 10, 1e9 + 11], [100, 1000, 10], [1, 1, 1])
    assert starts(simulate(log, "f1", cluster={"nodes": 1})) == [1e9, 1e9 + 100, 1e9 + 1100]
