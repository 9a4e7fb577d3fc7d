import numpy as np
import pytest

from simulator import Schedule, load_result, run, simulate
from simulator.metrics.summary import summarize
from simulator.report.findings import run_finding
from tests.support import jobs
from workloads import Workload

SITE = {
    "shared": True,
    "groups": [
        {"name": "cpu", "nodes": 2, "cores": 8, "memory": 1000},
        {"name": "gpu", "nodes": 2, "cores": 8, "memory": 1000, "gpus": 2},
    ],
    "partitions": [{"name": "all", "groups": ["cpu", "gpu"], "default": True}, {"name": "gpu", "groups": ["gpu"]}],
}


def core_jobs(**columns):
    return Workload.from_columns({"submit": [0] * len(columns["run"]), **columns})


def test_a_machine_whose_gpus_are_full_says_so():
    config = {
        "workload": {"jobs": [{"cores": 1, "gpus": 8, "run": 100, "repeat": 2}]},
        "cluster": {"shared": True, "groups": [{"nodes": 1, "cores": 64, "gpus": 8}]},
    }
    result = run(config)
    resources = result.summary["resources"]
    assert result.summary["utilization"] == resources["cores"]["utilization"] == 1 / 64
    assert (resources["gpus"]["utilization"], resources["memory"]["utilization"]) == (1, None)
    finding = run_finding(result.summary)
    assert "The bottleneck is the GPUs: 100.0% in use while jobs wait, against 1.6% of the cores." in finding
    assert result.jobs["gpus"].tolist() == [8, 8]
    without = run(config, {"cluster.groups": [{"nodes": 1, "cores": 64}]}).summary
    assert any("GPU requests of 2 jobs were ignored" in warning for warning in without["warnings"])


def test_the_bottleneck_is_what_is_full_while_jobs_wait():
    workload = core_jobs(run=[10, 10, 1000], cores=[1, 1, 6], gpus=[2, 2, 0])
    resources = simulate(workload, cluster={"shared": True, "groups": [{"nodes": 1, "cores": 8, "gpus": 2}]}).summary[
        "resources"
    ]
    assert resources["gpus"]["utilization"] == 0.02
    assert [resources[name]["while_jobs_wait"] for name in ("cores", "gpus")] == [7 / 8, 1]
    assert resources["bottleneck"] == "gpus"


def test_a_partition_counts_all_jobs_on_its_nodes():
    # Job 1 fills both CPU nodes and half of a GPU node, where job 2 then takes a GPU.
    workload = core_jobs(run=[100, 50], cores=[20, 2], memory=[1000, 400], gpus=[0, 1], queue=["all", "gpu"])
    resources = simulate(workload, cluster=SITE).summary["resources"]
    assert resources["cores"]["utilization"] == pytest.approx(2100 / 3200)
    assert resources["memory"]["utilization"] == pytest.approx(120_000 / 400_000)
    part = resources["partitions"]["gpu"]
    assert [part[name]["utilization"] for name in ("cores", "memory", "gpus")] == pytest.approx(
        [500 / 1600, (200 * 100 + 400 * 50) / 200_000, 50 / 400]
    )
    assert part["bottleneck"] == "cores"


def test_a_recorded_log_has_resources_too():
    workload = core_jobs(run=[100, 50], cores=[20, 2], gpus=[0, 2], queue=["all", "gpu"], recorded_start=[0, 50])
    cluster = simulate(workload, cluster=SITE).schedule.cluster
    resources = summarize(Schedule.recorded(workload, cluster))["resources"]
    assert resources["gpus"]["utilization"] == resources["partitions"]["gpu"]["gpus"]["utilization"] == 100 / 400
    assert resources["partitions"]["gpu"]["cores"]["utilization"] == 100 / 1600


@pytest.mark.parametrize(("cores", "memory", "lacking"), [(8, 100, "cores"), (7, 100, "cores"), (1, 950, "memory")])
def test_gpus_are_stranded_on_a_node_that_no_gpu_job_fits(cores, memory, lacking):
    workload = core_jobs(run=[60, 40], cores=[cores, 2], memory=[memory, 100], gpus=[0, 1])
    cluster = {"shared": True, "groups": [{"nodes": 1, "cores": 8, "memory": 1000, "gpus": 2}]}
    gpus = simulate(workload, cluster=cluster).summary["resources"]["gpus"]
    assert gpus["stranded"] == gpus[f"stranded_by_{lacking}"] == 0.6
    assert gpus["utilization"] == 0.2


@pytest.mark.parametrize("mixed", [True, False])
def test_gpus_are_counted_by_type(mixed):
    kinds = [{"a100": 2, "v100": 2}] if mixed else [{"a100": 2}, {"v100": 2}]
    cluster = {"shared": True, "groups": [{"nodes": 1, "cores": 8, "gpu_types": kind} for kind in kinds]}
    # Job 2 names no type, and finds only a v100 free.
    workload = core_jobs(run=[100, 40], cores=[1, 1], gpus=[2, 1], gpu_type=["a100", ""])
    assert simulate(workload, cluster=cluster).summary["resources"]["gpus"]["types"] == {
        "a100": {"capacity": 2, "utilization": 1},
        "v100": {"capacity": 2, "utilization": 0.2},
    }


def test_a_job_that_takes_a_node_whole_uses_only_the_gpus_that_it_asked_for():
    cluster = {"shared": True, "groups": [{"nodes": 1, "cores": 8, "gpu_types": {"a100": 2, "v100": 2}}]}
    workload = core_jobs(run=[100], cores=[1], gpus=[1], gpu_type=["v100"], exclusive=[True])
    gpus = simulate(workload, cluster=cluster).summary["resources"]["gpus"]
    assert [gpus["types"][name]["utilization"] for name in ("a100", "v100")] == [0, 0.5]
    assert gpus["stranded"] == 0.75


def test_on_whole_nodes_the_gpus_that_a_job_leaves_are_stranded():
    cluster = {"groups": [{"nodes": 2, "cores": 8, "gpus": 4}]}
    assert simulate(jobs([0], [10], [1], gpus=[1]), cluster=cluster).summary["resources"]["gpus"]["stranded"] == 3 / 8


@pytest.mark.parametrize("seed", range(4))
def test_use_and_stranding_equal_a_count_second_by_second(seed):
    rng, count = np.random.default_rng(seed), 60
    gpus = rng.choice([0, 0, 1, 2], count)
    workload = jobs(
        rng.integers(0, 150, count),
        rng.integers(1, 30, count),
        [1] * count,
        cores=rng.integers(2, 9, count),
        memory=rng.integers(2, 10, count) * 100,
        gpus=gpus,
        queue=np.where(gpus, "gpu", "all"),
    )
    result = simulate(workload, cluster=SITE, settings={"metrics.window": {"start": 20, "end": 120}})
    table, window = result.jobs, result.summary["window"]
    asked = table[table["gpus"] > 0]
    used, stranded = np.zeros(3), 0
    for second in np.arange(window["start"], window["end"]):
        for node in "23":
            here = table[(table["node_ids"] == node) & (table["start"] <= second) & (second < table["end"])]
            cores, memory, in_use = amounts = here[["cores", "memory", "gpus"]].to_numpy().sum(axis=0)
            used += amounts
            stranded += (2 - in_use) * (8 - cores < asked["cores"].min() or 1000 - memory < asked["memory"].min())
    part = result.summary["resources"]["partitions"]["gpu"]
    assert [part[name]["utilization"] for name in ("cores", "memory", "gpus")] == pytest.approx(used / [1600, 2e5, 400])
    assert part["gpus"]["stranded"] == pytest.approx(stranded / 400)
    assert stranded


def test_sizes_go_by_cores_or_gpus_on_shared_nodes():
    workload = core_jobs(run=[10] * 4, cores=[1, 6, 6, 1], gpus=[0, 0, 2, 1], qos=list("aabb"), account=list("xyyy"))
    summary = simulate(workload, cluster=SITE).summary
    assert list(summary["by_size"]) == ["1", "5-16", "1 GPU", "2 GPUs"]
    assert [summary["by_qos"]["b"]["jobs"], summary["by_account"]["y"]["jobs"]] == [2, 3]


def test_a_pool_of_cores_is_never_called_nodes(schedsim):
    with open("log.csv", "w") as log:  # noqa: PTH123
        log.write("submit,run,cores,start\n0,100,8,0\n0,100,1,100\n0,9,7,100\n")
    output = schedsim("run", "--trace", "log.csv", "--nodes", 8, "--out", "out").stdout
    assert "on 8 cores" in output
    assert "Those of 1 core waited longest" in output
    assert "node" not in output.lower()
    assert load_result("out").schedule.node_noun == "core"


def test_the_utilization_without_a_tail_stands_beside_the_other():
    workload = jobs([*range(0, 3000, 10), 2990], [10] * 300 + [2990], [9] * 300 + [1])
    summary = simulate(workload, cluster={"nodes": 10}).summary
    assert summary["steady_utilization"] == pytest.approx(0.9)
    assert "of 50.2% (90.0% without the log's lead-in and tail)" in run_finding(summary)[0]
