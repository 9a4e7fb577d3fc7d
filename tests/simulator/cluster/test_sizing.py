"""What jobs hold on a cluster, and why some are rejected."""

import pytest

from simulator import Cluster, Schedule, simulate
from simulator.cluster.machine import resolve_cluster
from tests.support import jobs
from workloads import InputError

THIN = {"name": "thin", "nodes": 2, "cores": 4, "memory": "100MB"}
GPU = {"name": "gpu", "nodes": 1, "cores": 8, "memory": "400MB", "gpus": 2, "features": ["ssd", "ib"]}
PARTITIONS = [{"name": "cpu", "groups": ["thin"]}, {"name": "all", "groups": ["thin", "gpu"]}]


def after_a_small_job(**asked):
    small = {"nodes": 1, "cores": 1, "memory": 1, "gpus": 0, "features": "", "queue": "all", "limit": 1}
    return jobs([0, 0], [1, 1], **{name: [value, asked.get(name, value)] for name, value in small.items()})


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"nodes": 4}, "larger than the machine"),
        ({"nodes": 0, "cores": 17}, "larger than the machine"),
        ({"queue": "debug"}, "its queue names no partition, and none is the default"),
        ({"features": "ssd,nvme"}, "no node open to it has its features"),
        ({"features": "ssd", "queue": "cpu"}, "no node open to it has its features"),
        ({"gpus": 3}, "needs more GPUs than a node open to it has"),
        ({"gpus": 1, "queue": "cpu"}, "needs more GPUs than a node open to it has"),
        ({"memory": 401}, "needs more memory than a node open to it has"),
        ({"nodes": 2, "memory": 300}, "larger than the nodes that can take it"),
        ({"nodes": 0, "cores": 9, "queue": "cpu"}, "larger than the nodes that can take it"),
        ({"features": "ib, ssd", "gpus": 2, "memory": 400}, None),
        ({"nodes": 0, "cores": 12, "memory": 600}, None),
    ],
)
def test_rejections(shared, asked, reason):
    cluster = {"groups": [THIN, GPU], "partitions": PARTITIONS, "shared": shared}
    assert simulate(after_a_small_job(**asked), cluster=cluster).summary["rejected"] == ({reason: 1} if reason else {})


def test_the_default_partition_takes_other_queues():
    cluster = {"groups": [THIN, GPU], "partitions": [PARTITIONS[1], {"name": "x", "groups": ["gpu"], "default": True}]}
    assert simulate(after_a_small_job(queue="debug"), cluster=cluster).jobs.node_ids.tolist() == ["0", "2"]


def test_a_contiguous_job_needs_like_nodes_in_a_row():
    cluster = {"groups": [GPU, THIN, GPU], "placement": "contiguous"}
    rejected = simulate(after_a_small_job(nodes=2, gpus=2), cluster=cluster).summary["rejected"]
    assert rejected == {"too few consecutive nodes can take it": 1}


def test_recurring_reservations_add_up():
    every_day = [{"start": 5, "duration": 1, "every": 10, "nodes": nodes} for nodes in ("0", "1")]
    cluster = {"groups": [THIN, GPU], "partitions": PARTITIONS, "reservations": every_day}
    rejected = simulate(after_a_small_job(limit=10, queue="cpu"), cluster=cluster).summary["rejected"]
    assert rejected == {"limit longer than the gap between occurrences of reservation 2": 1}
    assert not simulate(after_a_small_job(limit=10), cluster=cluster).summary["rejected"]


def test_like_whole_nodes_are_only_counted_whatever_they_declare():
    workload = jobs([0] * 3, [1] * 3, [0, 1, 0], cores=[2, 2, 1], memory=[500, 500, 1], gpus=[0, 0, 3])
    result = simulate(workload, cluster={"groups": [GPU | {"nodes": 4}]})
    assert not result.tracked_nodes
    assert result.jobs[["job_id", "nodes", "cores"]].to_numpy().tolist() == [[1, 2, 16], [3, 2, 16]]
    assert result.summary["rejected"] == {"needs more memory than a node open to it has": 1}
    assert any("cluster.shared" in note for note in result.summary["notes"])


def test_a_job_that_asked_for_cores_keeps_its_nodes_only_in_the_record():
    workload = jobs([0], [1], [2], cores=[3], any_nodes=[True], recorded_start=[0])
    cluster = {"nodes": 2, "cores_per_node": 4, "shared": True}
    recorded = Schedule.recorded(workload, resolve_cluster(Cluster(**cluster), workload)[0])
    assert (recorded["nodes"].tolist(), recorded["cores"].tolist()) == ([2], [3])
    assert simulate(workload, cluster=cluster).jobs[["nodes", "cores"]].to_numpy().tolist() == [[1, 3]]


def test_a_job_with_no_core_count_takes_whole_nodes():
    result = simulate(jobs([0], [1], [2]), cluster={"groups": [THIN], "shared": True})
    assert result.jobs.cores.tolist() == [8]
    assert result.summary["notes"] == {"give no core count and take whole nodes": 1}


@pytest.mark.parametrize(
    ("partitions", "message"),
    [([PARTITIONS[0]] * 2, "same `name`"), ([one | {"default": True} for one in PARTITIONS], "only one partition")],
)
def test_ambiguous_partitions_are_refused(partitions, message):
    with pytest.raises(InputError, match=message):
        simulate(after_a_small_job(), cluster={"groups": [THIN, GPU], "partitions": partitions})


@pytest.mark.parametrize(("limit", "user", "rejected"), [(6, "bob", 0), (7, "bob", 1), (9, "ann", 0), (10, "ann", 1)])
def test_reservations_that_alternate_leave_shorter_gaps(limit, user, rejected):
    # One takes 1-2, 11-12 and so on. The other takes 4-5, 14-15 and so on, which leaves bob 5-11 at most.
    series = [{"start": 1, "duration": 1, "every": 10}, {"start": 4, "duration": 1, "every": 10, "users": ["ann"]}]
    workload = jobs([0, 0], [1, 1], [1, 1], [1, limit], user=["bob", user])
    assert simulate(workload, cluster={"nodes": 2, "reservations": series}).summary["jobs"]["rejected"] == rejected
