from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from policies.queueing import conservative
from simulator import simulate
from tests.simulator.core.naive import Naive
from tests.support import crowded_workloads

POLICIES = ["fifo", "sjf", "ljf", "easy", "easy-sjbf", "wfp", "conservative"]


def starts_by_id(result):
    schedule = result.schedule
    assert schedule.allocations is not None  # numbering the nodes audits them too
    return [start for _, start in sorted(zip(schedule["job_id"], schedule["start"], strict=True))]


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=200)
@given(workload=crowded_workloads())
def test_engine_equals_the_naive_scheduler(policy, workload):
    assert starts_by_id(simulate(workload, policy, cluster={"nodes": 8})) == Naive(workload, 8, policy).starts()


@pytest.mark.parametrize("policy", POLICIES)
@given(workload=crowded_workloads(), periods=st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)), max_size=3))
def test_and_around_reservations(policy, workload, periods):
    first = workload["submit"].min()
    cluster = {"nodes": 8, "reservations": [{"start": start, "duration": length} for start, length in periods]}
    closed = [(first + start, first + start + length) for start, length in periods]
    assert starts_by_id(simulate(workload, policy, cluster=cluster)) == Naive(workload, 8, policy, closed).starts()


@pytest.mark.parametrize("policy", ["fifo", "easy", "conservative"])
@settings(max_examples=40)
@given(workload=crowded_workloads(), every=st.integers(12, 20))
def test_and_around_a_recurring_reservation(policy, workload, every):
    first = workload["submit"].min()
    cluster = {"nodes": 8, "reservations": [{"start": 5, "duration": 2, "every": every}]}
    if policy == "conservative":  # it books beyond the notice that a recurring reservation gives, and then plans again
        cluster["reservations"] = [{"start": 5 + every * turn, "duration": 2} for turn in range(60)]
    closed = [(first + 5 + every * turn, first + 7 + every * turn) for turn in range(60)]
    assert starts_by_id(simulate(workload, policy, cluster=cluster)) == Naive(workload, 8, policy, closed).starts()


@settings(max_examples=60)
@given(workload=crowded_workloads(), alike=st.integers(3, 25))
def test_conservative_plans_no_queue_of_like_jobs_and_is_still_exact(workload, alike):
    is_alike = workload["submit"] <= alike
    nodes, limit = np.where(is_alike, 3, workload["nodes"]), np.where(is_alike, 6, workload["limit"])
    workload = workload.with_columns(nodes=nodes, limit=limit)
    with mock.patch.object(conservative, "_LARGE_ARRAY", 1):
        result = simulate(workload, "conservative", cluster={"nodes": 8})
    assert starts_by_id(result) == Naive(workload, 8, "conservative").starts()
