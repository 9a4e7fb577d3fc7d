"""The audit must catch each way in which a sound schedule can be spoiled."""

from dataclasses import replace

import numpy as np
import pytest

from simulator import AuditError, Block, simulate
from simulator.cluster.allocations import Allocations
from simulator.metrics.audit import audit, audit_nodes
from simulator.planning import choice
from simulator.planning.counting import CountPlanner
from tests.support import jobs

JOBS = jobs(submit=[0, 0, 5], run=[10, 10, 10], nodes=[2, 2, 3], cores=[2, 2, 3])


@pytest.fixture
def sound():
    schedule = simulate(JOBS, "fifo", cluster={"nodes": 4}).schedule
    audit(schedule, JOBS)
    return schedule


def spoiled(schedule, **columns):
    return replace(schedule, columns={**schedule.columns, **{name: np.array(v) for name, v in columns.items()}})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"start": [0, 0, 4]}, "job 3 starts before its submission"),
        ({"start": [0, 0, 9]}, "job 3 takes the machine over its capacity"),
        ({"end": [10, 10, 9]}, "job 3 ends before it starts"),
        ({"cores": [2, 1, 3]}, "job 2 holds fewer cores"),
        ({"job": [0, 0, 2]}, "of 3 jobs, 2 ran and 0 were rejected"),
        ({"useful": [10, 9, 10]}, "job 2 completes without having done its work"),
        ({"state": ["completed", "checkpointed", "completed"]}, "job 2 never finishes"),
    ],
)
def test_a_spoiled_schedule_fails(sound, columns, message):
    with pytest.raises(AuditError, match=message):
        audit(spoiled(sound, **columns), JOBS)


def test_a_job_that_runs_twice_fails(sound):
    with pytest.raises(AuditError, match="runs twice"):
        audit(spoiled(sound, job=[0, 0, 2]), JOBS, rejected=1)


def test_a_job_in_a_reservation_fails(sound):
    with pytest.raises(AuditError, match="job 3 overlaps upgrade"):
        audit(replace(sound, blocks=(Block("upgrade", "reservation", 19, 30),)), JOBS)
    on_node_3 = replace(sound, blocks=(Block("repair", "reservation", 0, 30, (3,)),))
    with pytest.raises(AuditError, match="job 2 overlaps repair"):
        audit_nodes(on_node_3, sound.allocations)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["0-1", "1-2", "0-2"], "is on a node that another job holds"),
        (["0-1", "3-4", "0-2"], "job 2 is on a node that does not exist"),
        (["0-1", "2-3", "0-1"], "job 3 lacks some of its nodes"),
    ],
)
def test_wrong_nodes_fail(sound, nodes, message):
    with pytest.raises(AuditError, match=message):
        audit_nodes(sound, Allocations.from_text(nodes))


def test_a_shared_node_over_its_slots_fails(sound):
    allocations = replace(Allocations.from_text(["0-1", "1-2", "0-2"]), cores=np.ones(3))
    with pytest.raises(AuditError, match="job 2 takes a node over its slots"):
        audit_nodes(sound, allocations)


@pytest.mark.parametrize(("resource", "half"), [("memory", 500.0), ("gpus", 2.0)])
def test_a_shared_node_over_its_memory_or_gpus_fails(resource, half):
    cluster = {"groups": [{"nodes": 2, "cores": 4, "memory": "1000MB", "gpus": 4}], "shared": True}
    pair = jobs(submit=[0, 0], run=[10, 10], nodes=[1, 1], cores=[1, 1], **{resource: [half, half]})
    schedule = simulate(pair, "fifo", cluster=cluster).schedule
    audit_nodes(schedule, schedule.allocations)  # both on node 0, which they fill exactly
    with pytest.raises(AuditError, match=f"job 2 takes a node over its {resource}"):
        audit_nodes(schedule, replace(schedule.allocations, **{resource: np.array([half, half + 1])}))


def test_a_job_on_gpus_of_another_type_fails():
    groups = [{"name": name, "nodes": 1, "cores": 4, "gpu_types": {name: 2}} for name in ("a100", "v100")]
    pair = jobs([0, 0], [10, 10], [1, 1], cores=[1, 1], gpus=[1, 1], gpu_type=["a100", "v100"])
    schedule = simulate(pair, "fifo", cluster={"groups": groups, "shared": True}).schedule
    audit(schedule, pair)
    with pytest.raises(AuditError, match="job 2 lacks its a100 GPUs"):
        audit(schedule, pair.with_columns(gpu_type=["a100", "a100"]))


@pytest.mark.parametrize(
    ("group", "asked", "name"),
    [
        ({"gpu_types": {"a100": 1, "v100": 3}}, {"gpus": [1, 1], "gpu_type": ["a100"] * 2}, "gpu:a100"),
        ({"gres": {"fpga": 1}}, {"gres": ["fpga:1"] * 2}, "gres:fpga"),
    ],
)
def test_a_node_over_a_gpu_type_or_a_gres_fails(group, asked, name):
    pair = jobs([0, 0], [10, 10], [1, 1], cores=[1, 1], **asked)
    schedule = simulate(pair, "fifo", cluster={"groups": [{"nodes": 1, "cores": 4, **group}], "shared": True}).schedule
    audit_nodes(schedule, schedule.allocations)
    with pytest.raises(AuditError, match=f"job 2 takes a node over its {name}"):
        audit_nodes(spoiled(schedule, start=[0.0, 9.0]), schedule.allocations)


def test_too_many_licences_fail():
    pair = jobs([0, 0], [10, 10], [1, 1], cores=[1, 1], licenses=["matlab:2"] * 2)
    schedule = simulate(pair, "fifo", cluster={"nodes": 2, "licenses": {"matlab": 3}}).schedule
    audit(schedule, pair)
    with pytest.raises(AuditError, match="job 2 takes more matlab licences"):
        audit(spoiled(schedule, start=[0.0, 9.0]), pair)


def test_a_suspended_job_keeps_its_memory_and_its_nodes():
    """The second job suspends the first from 10 to 20, and the two together fill a node's memory."""
    pair = jobs([0, 10], [100, 10], [1, 1], cores=[4, 4], memory=[500.0, 500.0], qos=["low", "high"])
    policy = {
        "name": "slurm",
        "preemption": {"by": "qos", "mode": "suspend"},
        "qos": {"low": {}, "high": {"preempt": ["low"]}},
    }
    groups = [{"nodes": 1, "cores": 4, "memory": "1000MB"}, {"nodes": 1, "cores": 4, "memory": "100MB"}]
    schedule = simulate(pair, policy, cluster={"groups": groups, "shared": True}).schedule
    assert schedule["state"].tolist() == ["suspended", "completed", "completed"]
    nodes = schedule.allocations
    audit_nodes(schedule, nodes)
    with pytest.raises(AuditError, match="job 2 takes a node over its memory"):
        audit_nodes(schedule, replace(nodes, memory=np.array([500.0, 501.0, 500.0])))
    with pytest.raises(AuditError, match="job 1 resumes on other nodes"):
        audit_nodes(schedule, replace(nodes, first=np.array([0, 0, 1]), stop=np.array([1, 1, 2])))


def test_every_run_is_audited(monkeypatch):
    monkeypatch.setattr(choice, "CountPlanner", lambda slots, capacity: CountPlanner(2 * slots, 2 * capacity))
    with pytest.raises(AuditError, match="over its capacity"):
        simulate(JOBS, "fifo", cluster={"nodes": 4})
