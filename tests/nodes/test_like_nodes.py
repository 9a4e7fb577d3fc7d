"""On identical whole nodes, tracking the nodes must change nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policies import classic
from simulator import simulate
from tests.support import crowded_workloads, starts

MAINTENANCE = [[], [{"start": 12, "duration": 3}], [{"start": 5, "duration": 2, "every": 14}]]


@pytest.mark.parametrize("make", [classic.fifo, classic.sjf, classic.easy, classic.easy_sjbf, classic.wfp])
@settings(max_examples=30, derandomize=True, deadline=None)
@given(crowded_workloads(), st.sampled_from(MAINTENANCE), st.sampled_from([1.0, 0.75]))
def test_tracked_nodes_give_the_counted_schedule(make, workload, reservations, ceiling):
    def run(uses_nodes):
        policy = make()
        policy.uses_nodes, policy.ceiling = uses_nodes, ceiling
        return starts(simulate(workload, policy, cluster={"nodes": 8, "reservations": reservations}))

    assert run(True) == run(False)
