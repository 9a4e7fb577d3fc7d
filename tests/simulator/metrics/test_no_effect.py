"""A run says which of its inputs had no effect."""

import pytest

from simulator import simulate
from simulator.cluster.machine import Cluster, NodeGroup
from simulator.metrics.no_effect import missing_resources
from workloads import Workload

T = 1_700_000_000


def warnings(cluster, **columns):
    columns = {"submit": [T, T + 100], "run": [50, 50], "limit": [50, 50], "cores": [1, 1]} | columns
    return " ".join(simulate(Workload.from_columns(columns, dated=True), cluster=cluster).summary["warnings"])


@pytest.mark.parametrize(
    ("columns", "group", "words"),
    [
        ({"gpus": [2, 0]}, {"gpus": 2}, "GPU requests of 1 job were ignored"),
        ({"memory": [5, 5]}, {"memory": 10}, "2 jobs asked for memory"),
        ({"features": ["ib", ""]}, {"features": ["ib"]}, "1 job asked for features"),
        ({"gres": ["fpga:1", ""]}, {"gres": {"fpga": 1}}, "1 job asked for other GRES"),
    ],
)
def test_a_resource_that_the_cluster_lacks(columns, group, words):
    assert words in warnings({"groups": [{"nodes": 2}], "shared": True}, **columns)
    jobs = Workload.from_columns({"submit": [0, 0], "run": [1, 1], "cores": [1, 1]} | columns)
    assert missing_resources(jobs, Cluster(groups=(NodeGroup(nodes=2, **group),), shared=True)) == []


@pytest.mark.parametrize("section", ["reservations", "outages"])
@pytest.mark.parametrize(
    ("period", "missed"),
    [
        ({"start": "1d"}, True),
        ({"start": "2020-01-01"}, True),
        ({"start": T - 1000, "every": 100, "until": T - 500}, True),
        ({"start": T - 1000, "every": 5000}, True),
        ({"start": T - 1000, "every": 1060}, False),
        ({"start": T - 5}, False),
    ],
)
def test_a_period_that_misses_the_log(section, period, missed):
    found = warnings({"nodes": 2, section: [{"duration": 10} | period]})
    assert (f"No job was there during cluster.{section}[0]" in found) == missed
