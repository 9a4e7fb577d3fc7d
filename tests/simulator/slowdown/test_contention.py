import pytest

from simulator import Simulation, simulate
from tests.support import jobs
from workloads import InputError

THRESHOLD = {"model": "threshold", "above": 0.9, "factor": 2}


def slowed(workload, model=THRESHOLD, policy="fifo", nodes=10, settings=None):
    return simulate(workload, policy, cluster={"nodes": nodes}, slowdown=model, settings=settings)


def ends(result):
    return result.jobs.sort_values("job_id")["end"].tolist()


def test_a_running_jobs_rate_follows_the_load():
    # Exactly 90% is not above 90%. From 10 to 50 the machine is full, and job 1 does 20 s of work.
    result = slowed(jobs([0, 10], [100, 20], [9, 1]))
    assert ends(result) == [120, 50]
    assert result.jobs["contention_delay"].tolist() == [20, 20]
    figures = result.summary["contention"]
    assert (figures["slowed_jobs"], figures["lost_node_hours"]) == (2, 200 / 3600)
    assert figures["lost_share"] == pytest.approx(200 / (9 * 120 + 40))


def test_a_job_that_starts_on_a_machine_that_stays_full_is_slowed_too():
    assert ends(slowed(jobs([0, 0, 0], [100, 10, 10], [9, 1, 1]))) == [120, 20, 40]


def test_sensitivity_scales_the_slowdown():
    workload = jobs([0] * 4, [10, 10, 10, 100], [1, 1, 1, 7], sensitivity=[0.5, 1, 2, 0])
    # At 15 s the first ends and use falls to 90%; the others have done 7.5 s and 5 s of their work.
    assert ends(slowed(workload)) == pytest.approx([15, 17.5, 20, 100])


@pytest.mark.parametrize(("nodes", "factor"), [(1, 1.1), (4, 1.1), (5, 1.15), (8, 1.3), (9, 2), (10, 2)])
def test_the_curve_is_straight_between_its_points_and_level_beyond(nodes, factor):
    curve = {"model": "curve", "points": [[0.4, 1.1], [0.8, 1.3], [0.9, 2]]}
    assert ends(slowed(jobs([0], [100], [nodes]), curve)) == pytest.approx([100 * factor])


def test_a_slowed_job_runs_past_its_limit_or_is_killed_there_and_is_counted():
    # Job 1 would have met its limit, job 2 does meet it, and job 3 would have passed it anyway.
    workload = jobs([0, 0, 0], [100] * 3, [10] * 3, limit=[150, 200, 50])
    kept = slowed(workload)
    assert ends(kept) == [200, 400, 600]
    assert (kept.summary["contention"]["pushed_past_limit"], kept.summary["contention"]["killed_at_limit"]) == (1, 0)
    killed = slowed(workload, settings={"limits.overrun": "kill"})
    assert ends(killed) == [150, 350, 400]
    assert killed.jobs["state"].tolist() == ["timeout", "completed", "timeout"]
    assert (killed.summary["contention"]["pushed_past_limit"], killed.summary["contention"]["killed_at_limit"]) == (
        0,
        1,
    )
    assert "killed unfinished" in killed.summary["warnings"][0]


def test_only_a_real_log_gets_the_warning_about_counting_twice():
    assert not slowed(jobs([0], [5], [1])).summary["warnings"]
    assert "already include" in slowed(jobs([0], [5], [1], recorded_start=[3])).summary["warnings"][0]


DRAGONFLY = {"model": "dragonfly", "group_nodes": 4, "factor": 2}


def placed(workload, placement, nodes=8, base="fifo"):
    return slowed(
        workload, DRAGONFLY, {"name": "topology", "placement": placement, "group_nodes": 4, "base": base}, nodes
    )


def test_jobs_that_share_groups_slow_each_other_and_jobs_within_a_group_do_not():
    workload = jobs([0, 0], [100, 100], [4, 4])
    assert ends(placed(workload, "compact")) == [100, 100]
    # Half of a job's traffic leaves its group, and meets links that the other loads to 2 × ½ / 4.
    assert ends(placed(workload, "spread")) == [112.5, 112.5]


def test_a_job_that_spans_groups_alone_is_not_slowed():
    assert ends(placed(jobs([0, 0], [100, 100], [7, 1]), "spread")) == [100, 100]


def test_only_the_shared_group_counts_and_only_while_it_is_shared():
    # Nodes 0-5 and 6-11. Each sends ⅓ × ⅔ of its traffic from the middle group, and loads it to 2 × ⅔ / 4.
    factor = 1 + 2 / 9 * 1 / 3
    result = slowed(jobs([0, 0], [100, 27], [6, 6]), DRAGONFLY, nodes=12)
    assert ends(result) == pytest.approx([100 + 27 * (factor - 1), 27 * factor])
    assert result.summary["dragonfly"]["slowed_jobs"] == 2


def test_an_insensitive_job_still_loads_the_links():
    assert ends(placed(jobs([0, 0], [100, 200], [4, 4], sensitivity=[1, 0]), "spread")) == [112.5, 200]


def test_compact_placement_takes_the_tightest_group_that_holds_the_job():
    result = placed(jobs([0] * 4, [9] * 4, [2, 3, 1, 6]), "compact", nodes=12)
    assert result.jobs["node_ids"].tolist() == ["0-1", "4-6", "7", "2-3 8-11"]


def test_spread_placement_takes_a_node_from_each_group_in_turn():
    result = placed(jobs([0] * 3, [9] * 3, [2, 4, 3]), "spread", nodes=12)
    assert result.jobs["node_ids"].tolist() == ["0 4", "1 5 8-9", "2 6 10"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"model": "threshold", "above": 95}, "slowdown.above"),
        ({"model": "threshold", "factor": 0.2}, "slowdown.factor"),
        ({"model": "curve"}, "'points' is required"),
        ({"model": "curve", "points": []}, "rising"),
        ({"model": "curve", "points": [[0.9, 1], [0.9, 2]]}, "rising"),
        ({"model": "curve", "points": [0.9, 1]}, "slowdown.points"),
        ("dragonfly", "one group of 384"),
    ],
)
def test_bad_options_are_named(model, message):
    with pytest.raises(InputError, match=message):
        slowed(jobs([0], [1], [1]), model)


def test_a_fork_under_dragonfly_ends_as_its_parent_does():
    workload = jobs(range(40), [50] * 40, [2, 3, 5, 4] * 10)
    policy = {"name": "topology", "placement": "spread", "group_nodes": 4}
    parent = Simulation(workload, policy, cluster={"nodes": 16}, slowdown={"model": "dragonfly", "group_nodes": 4})
    parent.run(until=120)
    forked, own = parent.fork().result().jobs, parent.result().jobs
    assert forked["end"].tolist() == own["end"].tolist()
    assert own["dragonfly_delay"].sum() > 0
