"""A user's own columns reach policies."""

import pytest

from simulator import Policy, simulate
from workloads import InputError, Workload, read_trace

JOBS = {"submit": [0, 0, 0], "run": [10, 20, 40], "nodes": [1, 1, 1]}


class ByValue(Policy):
    def schedule(self, system):
        system.planner.clear()
        for job in sorted(system.waiting, key=lambda job: -job.custom["value"]):
            if system.planner.fits(job):
                system.start(job)


def test_a_policy_orders_by_a_column_that_is_stored_with_the_result(tmp_path):
    result = simulate(Workload.from_columns(JOBS | {"custom.value": [2, 3, 1]}), policy=ByValue(), cluster={"nodes": 1})
    assert dict(zip(result.jobs["job_id"], result.jobs["start"], strict=True)) == {2: 0, 1: 20, 3: 30}
    result.save(tmp_path)
    assert read_trace(tmp_path / "workload.csv")["custom.value"].tolist() == [2, 3, 1]


@pytest.mark.parametrize(
    ("more", "message"), [({"custom.value": [1, 2, 4]}, "matches the jobs' run time"), ({}, "no column custom.value")]
)
def test_a_column_that_is_the_run_time_or_is_missing(more, message):
    with pytest.raises(InputError, match=message):
        simulate(Workload.from_columns(JOBS | more), policy=ByValue(), cluster={"nodes": 1})
