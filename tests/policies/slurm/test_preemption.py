"""Preemption, on cases worked by hand. test_rules.py has the recorded ones."""

import pytest

from tests.policies.slurm.support import replay
from tests.support import jobs, starts

QOS = {"high": {"priority": 9, "preempt": ["low"]}, "low": {}}


def by_qos(workload, mode="requeue", qos=QOS, cluster=None, **preemption):
    return replay(workload, cluster or {"nodes": 4}, qos=qos, preemption={"by": "qos", "mode": mode, **preemption})


def attempts(result, job_id):
    rows = result.jobs[result.jobs["job_id"] == job_id]
    return [tuple(row) for row in rows[["start", "end", "state"]].values.tolist()]


def low_then_high(**columns):
    return jobs([0, 100], [1000, 50], [4, 4], qos=["low", "high"], **columns)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        # Eligible again after 121 s, it starts at the next timer.
        ({}, [(0, 100, "preempted"), (240, 1240, "completed")]),
        ({"requeue_delay": 0}, [(0, 100, "preempted"), (150, 1150, "completed")]),
        ({"job_requeue": False}, [(0, 100, "preempted")]),
        ({"mode": "cancel"}, [(0, 100, "preempted")]),
        ({"mode": "cancel", "exempt_time": 200}, [(0, 210, "preempted")]),
        ({"mode": "cancel", "qos": QOS | {"low": {"grace_time": 70}}}, [(0, 170, "preempted")]),
        ({"mode": "suspend"}, [(0, 100, "suspended"), (150, 1050, "completed")]),
        ({"mode": "off"}, [(0, 1000, "completed")]),
        ({"qos": QOS | {"low": {"preempt_mode": "off"}}}, [(0, 1000, "completed")]),
        ({"min_exempt_priority": 5}, [(0, 1000, "completed")]),
        ({"by_priority": True}, [(0, 1000, "completed")]),  # with no weights, the earlier job is the higher
    ],
)
def test_what_becomes_of_the_victim(options, expected):
    result = by_qos(low_then_high(), **options)
    assert attempts(result, 1) == expected
    assert starts(result)[1] == expected[0][1]


def test_a_victim_that_checkpoints_keeps_its_work():
    assert attempts(by_qos(low_then_high(checkpoint=[10, float("nan")])), 1)[1] == (240, 240 + 10 + 900, "completed")


def test_a_requeued_job_goes_behind_those_of_its_priority_that_waited_meanwhile():
    workload = jobs([0, 50, 100], [1000, 10, 500], [4] * 3, qos=["low", "low", "high"])
    options = {"qos": QOS, "weights": {"qos": 10}, "preemption": {"by": "qos", "mode": "requeue"}}
    assert attempts(replay(workload, **options), 1)[1][0] == 610


@pytest.mark.parametrize(("strict", "victims"), [(False, [2, 3]), (True, [2, 3])])
def test_the_second_search_spares_a_job_that_the_first_would_have_hit(strict, victims):
    # Taking 1, 2 and 3 away frees 1 + 2 + 2 nodes. With 3 in front, 1 is spared if 2 holds more of the chosen nodes.
    workload = jobs([0, 1, 2, 10], [100] * 4, [1, 2, 2, 4], qos=["low"] * 3 + ["high"])
    result = by_qos(workload, "cancel", cluster={"nodes": 5}, strict_order=strict)
    assert sorted(result.jobs[result.jobs["state"] == "preempted"]["job_id"]) == victims


def test_a_job_that_waits_out_a_grace_time_picks_no_more_victims():
    workload = jobs([0, 1, 10], [1000] * 3, [2] * 3, qos=["low", "low", "high"])
    result = by_qos(workload, "cancel", QOS | {"low": {"grace_time": 300}})
    assert (attempts(result, 1), attempts(result, 2)) == ([(0, 310, "preempted")], [(1, 1001, "completed")])


def test_only_those_that_may_preempt_a_job_go_ahead_of_it():
    workload = jobs([0, 1, 2, 3], [100] * 4, [4] * 4, qos=["other", "low", "other", "high"])
    assert starts(by_qos(workload)) == [0, 300, 100, 200]
    assert starts(by_qos(jobs([0, 1, 2], [100] * 3, [4] * 3, qos=["other", "low", "other"]))) == [0, 100, 200]


@pytest.mark.parametrize(("reclaims", "start"), [(False, 1000), (True, 100)])
def test_licences_are_reclaimed_only_if_asked(reclaims, start):
    workload = jobs([0, 100], [1000, 50], [1, 1], qos=["low", "high"], licenses=["x:1"] * 2)
    result = by_qos(workload, "cancel", cluster={"nodes": 4, "licenses": {"x": 1}}, reclaim_licenses=reclaims)
    assert starts(result)[1] == start


def test_a_suspended_job_keeps_its_place_in_its_limits():
    qos = QOS | {"low": {"total": {"jobs": 1}}}
    workload = jobs([0, 100, 110], [1000, 50, 10], [3, 2, 1], qos=["low", "high", "low"])
    assert starts(by_qos(workload, "suspend", qos)) == [0, 100, 1050]
