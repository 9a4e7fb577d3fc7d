import numpy as np
import pytest

from simulator import run, simulate
from simulator.config.examples import example_config
from tests.support import jobs, starts
from workloads import InputError, read_trace
from workloads.generators import generate

H = 3600
# Deadlines. Where every job is postponable, one whose deadline has passed is still released at once.
URGENT, PATIENT = 0, np.nan


def ceil(workload, seed=0, settings=None, **options):
    policy = {"name": "ceil", "postponable": 1, "ceiling": False, "base": "easy", **options}
    return simulate(workload, policy, cluster={"nodes": 10}, seed=seed, settings=settings)


def behind_a_blocked_job(running_nodes, hours=30):
    """Job 1 runs, job 2 needs all ten nodes, and job 3, which could backfill at once, is in no hurry."""
    return jobs([0, 0, 0], [hours * H, H, H], [running_nodes, 10, 1], deadline=[URGENT, URGENT, PATIENT])


def releases(result):
    return {key[9:]: count for key, count in result.summary["ceil"].items() if key.startswith("released_") and count}


def test_the_worked_example_takes_54_hours_when_full_and_50_under_the_ceiling():
    config = example_config("ceil-example")
    assert run(config, {"policy": "wfp"}).summary["makespan"] == 54 * H
    assert run(config).summary["makespan"] == 50 * H


def test_postponed_jobs_are_released_when_the_waiting_queue_empties():
    # Use never falls below 90%. Job 2 leaves the queue at 2 h.
    workload = jobs([0, 0, 0], [2 * H, H, H], [9, 9, 1], deadline=[URGENT, URGENT, PATIENT])
    result = ceil(workload)
    assert starts(result) == [0, 2 * H, 2 * H]
    assert releases(result) == {"empty_queue": 1}
    assert starts(ceil(workload, postpone=False)) == [0, 2 * H, 0]


def test_postponed_jobs_are_released_when_use_is_low():
    # Use falls from 90% to 80% at 1 h, which is not low, and to 70% at 2 h. Job 4 waits until 5 h.
    workload = jobs([0] * 5, [5 * H, H, 2 * H, H, H], [7, 1, 1, 10, 1], deadline=[URGENT] * 4 + [PATIENT])
    result = ceil(workload)
    assert starts(result)[3:] == [5 * H, 2 * H]
    assert releases(result) == {"low_use": 1}
    assert starts(ceil(workload, low=0.81))[4] == H


@pytest.mark.parametrize(("options", "start"), [({}, 24 * H), ({"patience": "10h", "margin": "2h"}, 8 * H)])
def test_a_postponed_job_is_released_when_its_expected_end_nears(options, start):
    result = ceil(behind_a_blocked_job(9), **options)
    assert starts(result) == [0, 30 * H, start]
    assert releases(result) == {"due": 1}
    assert result.summary["ceil"]["mean_postponed_time"] == start


def test_a_job_is_not_postponed_past_its_deadline():
    workload = behind_a_blocked_job(9).with_columns(deadline=[URGENT, URGENT, 5 * H])
    assert starts(ceil(workload))[2] == 4 * H


def test_time_held_by_an_outer_layer_is_not_counted_as_postponed():
    workload = behind_a_blocked_job(9).with_columns(eligible=[0, 0, 20 * H])
    policy = {"name": "dependencies", "base": {"name": "ceil", "postponable": 1, "ceiling": False, "base": "easy"}}
    assert simulate(workload, policy, cluster={"nodes": 10}).summary["ceil"]["mean_postponed_time"] == 4 * H


def test_the_ceiling_is_a_switch_and_a_larger_job_runs_alone():
    workload = jobs([0, 0, 0], [H, H, H], [9, 1, 10])
    assert starts(ceil(workload, postponable=0)) == [0, 0, H]
    for on in (True, 0.95):
        assert starts(ceil(workload, postponable=0, ceiling=on)) == [0, H, 2 * H]


def test_user_wait_counts_from_the_expected_end():
    # They end at 20, 40 and 60 h, and are expected at 20 h, or 44 h if in no hurry.
    workload = jobs([0, 0, 0], [20 * H] * 3, [10] * 3)
    urgent, patient = (ceil(workload, postponable=share).summary["ceil"] for share in (0, 1))
    assert urgent["mean_wait"] == patient["mean_wait"] == 20 * H
    assert (urgent["mean_user_wait"], urgent["mean_user_slowdown"]) == (20 * H, 2)
    assert patient["mean_user_wait"] == 16 * H / 3
    assert patient["mean_user_slowdown"] == pytest.approx((1 + 1 + 36 / 20) / 3)


def test_the_window_restricts_the_figures():
    workload = jobs([0, 10, 20], [H] * 3, [10] * 3)
    figures = ceil(workload, settings={"metrics.window.start": 15}).summary["ceil"]
    assert (figures["postponable_jobs"], figures["mean_wait"]) == (1, 2 * H - 20)


@pytest.mark.parametrize("base", ["wfp", "conservative", "random"])
def test_with_both_switches_off_the_schedule_is_the_bases(base):
    workload = generate({"jobs": 300, "nodes": 10, "load": 0.9}, seed=1)
    plain = simulate(workload, base, cluster={"nodes": 10})
    assert starts(ceil(workload, base=base, postponable=0.5, postpone=False)) == starts(plain)


def test_who_is_postponable_depends_on_the_seed_and_the_job_alone():
    def postponable(ids, seed=0, share=0.3):
        """All but the postponable jobs start at once, as use is 90% or more and a job waits."""
        count = len(ids)
        workload = jobs(
            [0] * (count + 2),
            [H] * (count + 2),
            [9000, 10_000] + [1] * count,
            job_id=[9998, 9999, *ids],
            deadline=[URGENT] * 2 + [PATIENT] * count,
        )
        policy = {"name": "ceil", "postponable": share, "ceiling": False, "base": "easy"}
        table = simulate(workload, policy, cluster={"nodes": 10_000}, seed=seed).jobs
        return set(table["job_id"][table["start"] > 0]) - {9999}

    chosen = postponable(range(1000))
    assert abs(len(chosen) - 300) < 3 * (1000 * 0.3 * 0.7) ** 0.5
    assert postponable(range(999, 499, -1)) == {job for job in chosen if job >= 500}
    assert postponable(range(1000), share=0.5) > chosen
    assert postponable(range(1000), seed=1) != chosen


@pytest.mark.parametrize(
    ("options", "message"),
    [({"postponable": 50}, "policy.postponable"), ({"ceiling": 95}, "policy.ceiling"), ({"margin": "2d"}, "`margin`")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        ceil(jobs([0], [1], [1]), **options)


def test_on_theta_the_time_above_95_percent_vanishes_at_the_same_makespan(shared):
    theta = read_trace(shared / "traces/csv/lumos-theta-2023.csv.gz")
    wfp = simulate(theta, "wfp").summary
    assert 0.35 < wfp["time_above_95"] < 0.45
    for share in (0.3, 0.5, 0.7):
        summary = simulate(theta, {"name": "ceil", "postponable": share}).summary
        assert summary["time_above_95"] < 0.01
        assert summary["makespan"] == pytest.approx(wfp["makespan"], rel=0.005)


def test_a_job_above_the_ceiling_counts_in_full_towards_low_use():
    """The first job holds 90% of the machine, so use is not low, although the ceiling counts it as 70%."""
    log = jobs([0, 10, 20, 30], [1000, 100, 100, 100], [9, 4, 3, 3], deadline=[1000, 110, -1, 130])
    policy = {"name": "ceil", "base": "fifo", "postponable": 1, "ceiling": 0.7, "low": 0.8}
    result = simulate(log, policy, cluster={"nodes": 10})
    assert starts(result) == [0, 1000, 1100, 1000]
    assert result.summary["ceil"]["postponed_jobs"] == 1
