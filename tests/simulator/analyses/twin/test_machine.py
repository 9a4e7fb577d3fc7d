"""The machine, from host lists: worked cases, and the recordings of a real Slurm whose files give the truth."""

from pathlib import Path

import pytest

import simulator
from simulator.analyses.twin.hosts import Placements
from simulator.analyses.twin.model import cap_row
from simulator.analyses.twin.parts import infer_parts
from simulator.analyses.twin.record import Record
from simulator.analyses.twin.rules.machine import infer_machine
from simulator.analyses.twin.site import read_site
from simulator.cluster.machine import Cluster
from tests.support import jobs
from workloads import read_trace
from workloads._common.dates import parse_date

CAMPUS = Path(simulator.__file__).parent / "studies" / "validate" / "campus"


def machine(workload):
    return infer_machine(Cluster(), workload, Placements.of(workload)).cluster


def campus_parts(name):
    site = read_site({"workload.trace": str(CAMPUS / name / "sacct.psv.gz")})
    return infer_parts(
        Record.of(site.scenario.workload, site.scenario.config.cluster, site.first, site.last), site.stated
    )


def test_whole_nodes_of_two_sizes():
    hosts = ["n[1-4]", "fat[1-2]", "n1"]
    cluster = machine(
        jobs([0] * 3, [9] * 3, [4, 2, 1], cores=[32, 64, 8], recorded_start=[0, 0, 9], recorded_hosts=hosts)
    )
    assert [(group.hosts, group.cores) for group in cluster.groups] == [("n[1-4]", 8), ("fat[1-2]", 32)]
    assert not cluster.shared


def test_a_shared_node_that_was_seldom_full_is_like_its_namesakes():
    hosts = ["n1", "n1", "n2"]
    cluster = machine(jobs([0] * 3, [9] * 3, [1] * 3, cores=[6, 2, 1], recorded_start=[0] * 3, recorded_hosts=hosts))
    assert [(group.nodes, group.cores) for group in cluster.groups] == [(2, 8)]
    assert cluster.shared


def test_a_queue_that_keeps_to_some_hosts_is_a_partition_of_those():
    hosts, queues = ["n1", "n2", "n3", "n4"] * 20, ["a", "a", "b", "b"] * 20
    log = jobs([0] * 80, [1] * 80, [1] * 80, recorded_start=range(80), recorded_hosts=hosts, queue=queues)
    cluster = machine(log)
    hosts_of = {group.name: group.hosts for group in cluster.groups}
    assert {one.name: [hosts_of[name] for name in one.groups] for one in cluster.partitions} == {
        "a": ["n[1-2]"],
        "b": ["n[3-4]"],
    }


@pytest.mark.parametrize("name", ["base", "preempt"])
def test_the_campus_is_recovered(name):
    cluster = machine(read_trace(CAMPUS / name / "sacct.psv.gz"))
    kinds = [(group.hosts, group.cores, group.gpus) for group in cluster.groups]
    assert kinds == [("c[01-16]", 8, 0), ("b[1-6]", 16, 0), ("g[1-4]", 16, 4)]
    assert {one.name: one.groups for one in cluster.partitions} == {"cpu": ("c", "b"), "bigmem": ("b",), "gpu": ("g",)}
    assert cluster.shared


def test_the_campus_without_limits_or_drains_shows_none():
    parts = campus_parts("base")
    assert (parts.caps, parts.lost_hosts, parts.outages) == ([], [], [])


def test_the_limits_of_the_normal_qos_are_recovered():
    whose = {"each_user": True, "qos": "normal"}
    expected = [whose | {"jobs": 12}, whose | {"cores": 48}, whose | {"gpus": 4}]
    assert [cap_row(cap) for cap in campus_parts("limits").caps] == expected


def test_the_drained_nodes_are_recovered():
    """sacctmgr has the first of them idle from 15:22:30, and all back at 15:34:09."""
    (outage,) = campus_parts("drain").lost_hosts
    assert sorted(outage.hosts) == [f"c{number:02}" for number in range(9, 17)]
    assert outage.start == pytest.approx(parse_date("2026-12-25T15:22:30", None), abs=5)
    assert outage.end == pytest.approx(parse_date("2026-12-25T15:34:09", None), abs=5)


def test_all_nodes_of_a_real_log_are_found(shared):
    columns = (
        "JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End Elapsed ExitCode "
        "State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName"
    )
    assert machine(read_trace(shared / "traces/sacct/xdmod-pozidriv.log.gz", columns=columns.split())).node_count == 105
