"""The twin's own scheduler, against the classic policies and worked cases."""

import pytest
from hypothesis import given, settings

from simulator import Simulation, explain, simulate
from tests.support import crowded_workloads, jobs, starts
from workloads import InputError

HOUR, DAY = 3600, 86400


def twin(workload, nodes=8, **options):
    return simulate(workload, {"name": "twin", **options}, cluster={"nodes": nodes})


@pytest.mark.parametrize(
    ("options", "classic"),
    [
        ({}, "easy"),
        ({"depth": 3}, {"name": "easy", "depth": 3}),
        ({"backfill": False}, "fifo"),
        ({"priority": {"limit": -1}, "backfill": False}, "sjf"),
        ({"priority": {"size": 1}}, {"name": "easy", "order": "largest"}),
    ],
)
@settings(max_examples=30)
@given(workload=crowded_workloads())
def test_with_plain_weights_it_is_a_classic_policy(options, classic, workload):
    assert starts(twin(workload, **options)) == starts(simulate(workload, classic, cluster={"nodes": 8}))


def test_at_depth_0_nothing_is_reserved():
    workload = jobs([0, 1, 2], [100, 10, 500], [4, 8, 4])
    assert starts(twin(workload)) == [0, 100, 110]
    assert starts(twin(workload, depth=0)) == [0, 502, 2]


def test_a_start_beyond_the_window_is_not_reserved():
    """The wide job could start 98 s after the third arrives."""
    workload = jobs([0, 1, 2], [100, 10, 500], [4, 8, 4])
    assert starts(twin(workload, window=98)) == [0, 100, 110]
    assert starts(twin(workload, window=97)) == [0, 502, 2]


def test_an_offset_of_a_queue_counts_as_a_factor_on_age():
    """At time 100 the ages plus 1 are 100 and 10, and ln 10 is 2.303."""
    workload = jobs([0, 1, 91], [100, 10, 10], [8, 8, 8], queue=["a", "a", "b"])
    assert starts(twin(workload, priority={"age": 1, "queues": {"b": 2.29}})) == [0, 100, 110]
    assert starts(twin(workload, priority={"age": 1, "queues": {"b": 2.31}})) == [0, 110, 100]


def test_recent_usage_counts_until_it_has_decayed():
    """Ann held all for a half-life, so her usage is 1/2; Bob's is 1/4 of that, but later by 1 or by 3 half-lives."""
    for gap, expected in ((0, "bob"), (200, "ann")):
        end = 200 + gap
        workload = jobs(
            [0, 100 + gap, end - 1, end - 1], [100, 100, 5, 5], [8, 2, 8, 8], user=["ann", "bob", "ann", "bob"]
        )
        order = twin(workload, priority={"usage": -1, "half_life": 100}).jobs.sort_values("start")
        assert order["user"].iloc[2] == expected


def test_age_may_count_from_the_last_start_of_a_like_job():
    workload = jobs([0, 0, 5], [10, 10, 10], [8, 8, 8], user=["ann", "ann", "bob"])
    late = jobs([0, 1, 1, 5], [10, 10, 10, 10], [8] * 4, user=["cy", "ann", "ann", "bob"])
    assert starts(twin(workload, priority={"age": 1, "age_from": "last_start"})) == [0, 10, 20]
    assert starts(twin(late, priority={"age": 1, "age_from": "last_start"})) == [0, 10, 30, 20]


@pytest.mark.parametrize("base", [None, "easy", {"name": "slurm", "sched_interval": 1, "bf_interval": 1}])
@pytest.mark.parametrize(
    ("cap", "expected"),
    [
        ({"each_user": True, "jobs": 1}, [0, 100, 200, 0, 100]),
        ({"user": "ann", "cores": 4}, [0, 0, 100, 0, 0]),
        ({"user": "ann", "cores": 1}, [0, 100, 200, 0, 0]),  # a job above the cap runs alone
        ({"queue": "long", "jobs": 1}, [0, 0, 100, 0, 200]),
        ({"each_user": True, "queue": "long", "jobs": 1}, [0, 0, 100, 0, 0]),
        ({"user": "ann", "jobs": 1, "end": 30}, [0, 30, 30, 0, 0]),
    ],
)
def test_caps(base, cap, expected):
    users, queues = ["ann"] * 3 + ["bob"] * 2, ["long", "short", "long", "short", "long"]
    workload = jobs([0] * 5, [100] * 5, [2] * 5, user=users, queue=queues)
    assert starts(twin(workload, 20, caps={"rows": [cap]}, base=base)) == pytest.approx(expected, abs=2)


def test_a_capped_job_reserves_nothing():
    workload = jobs([0, 1, 2], [100, 10, 500], [4, 8, 4], user=["ann", "ann", "bob"])
    assert starts(twin(workload, caps={"rows": [{"each_user": True, "jobs": 1}]})) == [0, 502, 2]


def test_closed_hours_keep_only_the_jobs_of_their_limits():
    """Time 0 is a Thursday."""
    workload = jobs([DAY + 9 * HOUR] * 2 + [8 * DAY + 16 * HOUR], [60] * 3, [1] * 3, [HOUR, 5 * HOUR, 5 * HOUR])
    result = twin(workload, closed_hours=[{"limit_above": "4h", "hours": ["Fri 08-17"]}])
    assert starts(result) == [DAY + 9 * HOUR, DAY + 17 * HOUR, 8 * DAY + 17 * HOUR]
    assert "closed hours" in str(explain(result, 2).summary)


def test_capacity_is_a_share_so_it_grows_with_the_machine():
    workload, half = jobs([0] * 3, [50] * 3, [4] * 3), {"rows": [{"start": 0, "end": 70, "usable": 0.5}]}
    assert starts(twin(workload, 8, capacity=half)) == [0, 50, 70]
    assert starts(twin(workload, 16, capacity=half)) == [0, 0, 50]


def test_a_reservation_knows_the_lost_capacity():
    """Of 6 usable nodes, job 2 needs all at time 100. Job 3 would fit beside it on the whole machine."""
    workload = jobs([0, 1, 2], [100, 10, 500], [4, 6, 2])
    assert starts(twin(workload, capacity={"rows": [{"start": 0, "end": 1000, "usable": 0.75}]})) == [0, 100, 110]


def test_freed_nodes_rest_for_the_turnaround():
    assert starts(twin(jobs([0, 0, 0], [100, 10, 10], [8, 8, 8]), turnaround=30)) == [0, 130, 170]


def test_a_fork_goes_on_as_the_run_does():
    workload = jobs(range(0, 60, 5), [40] * 12, [3] * 12, user=["ann", "bob"] * 6)
    options = {"priority": {"age": 1, "usage": -1}, "latency": [1, 3], "caps": {"rows": [{"user": "ann", "jobs": 1}]}}
    simulation = Simulation(workload, {"name": "twin", **options}, cluster={"nodes": 8})
    simulation.run(until=50)
    fork = simulation.fork()
    fork.run()
    assert starts(fork.result()) == starts(twin(workload, **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "sjf", "turnaround": 30}, "policy.turnaround would have no effect"),
        ({"backfill": False, "depth": 2}, "only with backfill"),
        ({"caps": {"rows": [{"user": "ann"}]}}, "needs `jobs`, `cores` or `gpus`"),
        ({"closed_hours": [{"hours": ["Monday"]}]}, "like Mon 08-17"),
        (
            {"closed_hours": [{"hours": [f"{d} 00-24" for d in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")]}]},
            "no hour is open",
        ),
        ({"capacity": {"rows": [{"start": 0, "end": 9, "usable": 1}] * 2}}, "two entries cover"),
        ({"holds": {"table": "missing.csv"}}, "policy.holds.table: cannot read"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        twin(jobs([0], [1], [1]), **options)
