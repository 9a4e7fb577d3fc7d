"""Eligible times and dependencies, around any policy."""

import pytest

from policies.layers.dependencies import Dependencies
from simulator import simulate
from tests.support import jobs, starts
from workloads import InputError


def replay(depends, submit=(0, 0, 5), **columns):
    """Job 1 succeeds at 100 and job 2 fails at 200."""
    columns = {"depends": ["", "", depends], "recorded_state": ["completed", "failed", "completed"], **columns}
    return simulate(jobs(submit, [100, 200, 10], [1, 1, 1], **columns), Dependencies(), cluster={"nodes": 4})


@pytest.mark.parametrize(
    ("depends", "start"),
    [
        ("afterok:1", 100),
        ("afterany:2", 200),
        ("afternotok:2", 200),
        ("afterany:1:2", 200),
        ("afterany:2,afterok:1", 200),
        ("afterany:2?afterok:1", 100),
        ("afternotok:1?afternotok:2", 200),
        ("after:1", 5),
        ("after:1+1", 60),
        ("afterok:99", 5),
        ("afterok:3", 5),
        ("singleton", 200),
    ],
)
def test_a_job_starts_when_its_dependency_is_met(depends, start):
    assert starts(replay(depends))[2] == start


@pytest.mark.parametrize("depends", ["afterok:2", "afternotok:1", "afterok:2?afternotok:1", "afterok:1,afterok:2"])
def test_a_dependency_that_can_never_be_met_rejects_the_job(depends):
    assert replay(depends).summary["rejected"] == {"its dependency can never be met": 1}


def test_a_target_that_has_already_ended_counts():
    assert starts(replay("afterok:1", submit=(0, 0, 500)))[2] == 500
    assert replay("afterok:2", submit=(0, 0, 500)).summary["jobs"]["rejected"] == 1


def test_singleton_waits_only_for_the_same_user_and_name():
    assert starts(replay("singleton", name=list("aba")))[2] == 100
    assert starts(replay("singleton", user=list("aab")))[2] == 5


@pytest.mark.parametrize(("depends", "start"), [("", 150), ("afterok:1", 100), ("afterok:99", 150)])
def test_the_recorded_eligible_time_counts_unless_the_dependency_is_known(depends, start):
    assert starts(replay(depends, eligible=[0, 0, 150]))[2] == start


def test_after_waits_for_a_start():
    workload = jobs([0, 0, 0], [100, 100, 10], [4, 2, 1], depends=["", "", "after:2"])
    assert starts(simulate(workload, Dependencies(), cluster={"nodes": 4})) == [0, 100, 100]


def test_a_requeued_target_is_waited_for_again():
    cluster = {"nodes": 4, "outages": [{"start": 50, "duration": 10}]}
    workload = jobs([0, 0], [100, 10], [1, 1], depends=["", "afterok:1"])
    assert starts(simulate(workload, Dependencies(), cluster=cluster)) == [0, 160]


@pytest.mark.parametrize("policy", ["dependencies", "slurm"])
def test_jobs_that_wait_for_each_other_are_rejected(policy):
    # Job 1 waits for the circle of 2 and 3. Jobs 5 and 6 make another, and 7 and 8 have a way out of theirs.
    depends = ["afterok:2", "afterok:3", "after:2", "", "afterany:6", "afterany:5", "afterany:8?afterok:4", "afterok:7"]
    result = simulate(jobs([0] * 8, [10] * 8, [1] * 8, depends=depends), policy, cluster={"nodes": 4})
    assert result.summary["rejected"] == {"its dependency is circular": 4, "its dependency can never be met": 1}
    assert starts(result) == [0, 10, 20]


def test_an_unknown_kind_is_an_error():
    with pytest.raises(InputError, match="Job 3 has the dependency 'before:1'"):
        replay("before:1")


def two_arrays(depends, states=("completed", "completed"), **columns):
    """The tasks of array 7 end at 100 and 200. Those of array 8 depend on it."""
    names = {"job_id": ["7_0", "7_1", "8_0", "8_1"], "array": ["7", "7", "8", "8"], "recorded_state": [*states, "", ""]}
    log = jobs([0, 0, 5, 5], [100, 200, 10, 10], [1] * 4, depends=["", "", depends, depends], **names, **columns)
    return starts(simulate(log, "dependencies", cluster={"nodes": 4}))


def test_a_dependency_on_an_array_waits_for_all_its_tasks():
    assert two_arrays("afterok:7") == [0, 0, 200, 200]
    assert two_arrays("afterok:7", ("failed", "completed")) == [0, 0]
    assert two_arrays("afternotok:7", ("failed", "completed")) == [0, 0, 200, 200]
    assert two_arrays("aftercorr:7") == [0, 0, 100, 200]


def test_a_throttle_lets_tasks_through_one_by_one():
    assert two_arrays("afterok:7", throttle=[1, 1, 1, 1]) == [0, 100, 300, 310]


def test_a_job_is_rejected_with_a_target_that_the_cluster_can_never_run():
    log = jobs([0, 0, 0], [100, 100, 100], [4, 1, 1], depends=["", "afterok:1", "afterany:1"])
    result = simulate(log, "slurm", cluster={"nodes": 2})
    assert result.jobs["job_id"].tolist() == [3]
    assert result.summary["rejected"] == {"larger than the machine": 1, "its dependency can never be met": 1}
