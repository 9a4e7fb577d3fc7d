"""What must hold for whatever is shipped, so that a new policy or config is tested without being listed."""

import pytest
from hypothesis import given, settings

from simulator import load_result, run, simulate
from simulator.analyses.explain.replay import Observer
from simulator.config.plugins import installed_policies, make_policy
from simulator.testing import PROPERTIES, assert_property
from tests.conftest import ROOT
from tests.support import crowded_workloads

# These need a cluster of their own, with queues or watts, and have their property tests in tests/policies.
POLICIES = sorted(installed_policies().keys() - {"alice", "pilot", "power-cap"})


@pytest.mark.parametrize("name", PROPERTIES)
@pytest.mark.parametrize("policy", POLICIES)
def test_properties(policy, name):
    assert_property(spec(policy), name, examples=8)


def spec(policy):
    return {"name": policy, "group_nodes": 2} if policy == "topology" else policy


class Planning(Observer):
    def observe(self, system):
        with self.planned(system):
            pass


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("placement", ["first_fit", "contiguous"])
@settings(max_examples=12)
@given(workload=crowded_workloads())
def test_asking_for_the_plan_changes_no_decision(policy, placement, workload):
    def table(policy):
        schedule = simulate(workload, policy, cluster={"nodes": 8, "placement": placement}).schedule
        return {name: schedule.table()[name].tolist() for name in ("job_id", "start", "node_ids")}

    assert table(Planning(make_policy(spec(policy)))) == table(spec(policy))


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_config_runs_and_its_stored_form_gives_the_same_schedule(config, tmp_path):
    result = run(config)
    result.save(tmp_path)
    stored = load_result(tmp_path)
    assert stored.summary == result.summary
    assert stored.jobs.equals(result.jobs)
    assert run(tmp_path / "config.yaml").jobs.equals(result.jobs)
