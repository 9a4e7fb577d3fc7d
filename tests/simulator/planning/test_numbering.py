import pytest
from hypothesis import given, strategies as st

from policies.layers.topology import Topology
from simulator import Policy, PolicyError, simulate
from tests.support import crowded_workloads, jobs

CLUSTER = {"nodes": 8, "reservations": [{"start": 15, "duration": 3}]}


@given(crowded_workloads(), st.sampled_from(["easy", "wfp", "conservative"]))
def test_numbering_at_each_start_gives_what_counting_and_numbering_afterwards_gives(workload, policy):
    workload = workload.with_columns(run=workload["run"] + 1)
    harmless = {"model": "dragonfly", "group_nodes": 2, "factor": 1}
    numbered = simulate(workload, policy, cluster=CLUSTER, slowdown=harmless).jobs
    counted = simulate(workload, policy, cluster=CLUSTER).jobs
    assert numbered[counted.columns].equals(counted)


@given(crowded_workloads(), st.sampled_from(["compact", "spread"]))
def test_placement_alone_moves_no_start(workload, placement):
    placed = simulate(workload, Topology(placement=placement, group_nodes=3), cluster=CLUSTER).jobs
    assert placed["start"].equals(simulate(workload, "easy", cluster=CLUSTER).jobs["start"])


def test_placement_works_where_nodes_differ_too():
    cluster = {"groups": [{"nodes": 2, "features": ["old"]}, {"nodes": 6, "features": ["new"]}]}
    result = simulate(jobs([0], [1], [3], features=["new"]), Topology(None, "spread", 2), cluster=cluster)
    assert result.jobs["node_ids"].tolist() == ["2 4 6"]


def test_too_few_nodes_are_refused():
    class Narrow(Policy):
        places_jobs = True

        def schedule(self, system):
            system.start(system.waiting[0], nodes=[3])

    with pytest.raises(PolicyError, match="it needs 2 nodes, and 1 of those"):
        simulate(jobs([0], [1], [2]), Narrow(), cluster=CLUSTER)
