import numpy as np
import pytest
from hypothesis import given

from simulator import simulate
from tests.support import crowded_workloads, jobs
from workloads import InputError, Workload

# Under FIFO on 4 nodes: job 1 runs 0-100 on 3 nodes, job 2 100-300 on all, and job 3 300-305 on one.
WORKED = jobs(
    submit=[0, 20, 60],
    run=[100, 200, 5],
    nodes=[3, 4, 1],
    user=["ada", "bo", "ada"],
    eligible=[0, 50, None],
    cpu_time=[150, 800, 5],
)


def summary_of(workload, nodes=4, **window):
    settings = {f"metrics.window.{edge}": time for edge, time in window.items()}
    return simulate(workload, "fifo", cluster={"nodes": nodes}, settings=settings).summary


def test_a_worked_case():
    summary = summary_of(WORKED)
    expected = {
        "makespan": 305,
        "makespan_lower_bound": 1105 / 4,
        "utilization": 1105 / (4 * 305),
        "cpu_utilization": 955 / (4 * 305),
        "time_above_95": 200 / 305,
        "mean_wait": (0 + 80 + 240) / 3,
        "median_wait": 80,
        "p95_wait": 80 + 0.9 * 160,
        "max_wait": 240,
        "mean_eligible_wait": (0 + 50 + 240) / 3,
        "mean_bounded_slowdown": (1 + 280 / 200 + 245 / 10) / 3,
        "mean_queue_length": 320 / 305,
        "max_queue_length": 2,
    }
    assert {key: summary[key] for key in expected} == pytest.approx(expected)
    assert summary["by_user"]["ada"] == pytest.approx(
        {
            "jobs": 2,
            "core_seconds": 305,
            "mean_wait": 120,
            "median_wait": 120,
            "p95_wait": 228,
            "max_wait": 240,
            "mean_bounded_slowdown": 12.75,
        }
    )
    assert {size: group["jobs"] for size, group in summary["by_size"].items()} == {"1": 1, "2-4": 2}


def test_a_window_restricts_jobs_by_submission_and_the_machine_by_time():
    summary = summary_of(WORKED, start=50, end=150)
    assert summary["window"] == {"start": 50, "end": 150, "jobs": 1, "whole_run": False}
    assert summary["makespan"] == 100
    assert summary["utilization"] == (3 * 50 + 4 * 50) / 400
    assert summary["cpu_utilization"] == (75 + 200) / 400
    assert summary["mean_wait"] == 240
    assert summary["mean_queue_length"] == (50 + 90) / 100
    assert list(summary["by_user"]) == ["ada"]


@pytest.mark.parametrize(("start", "end", "message"), [(70, 80, "No job was submitted"), (9, 8, "must come after")])
def test_a_useless_window_is_refused(start, end, message):
    with pytest.raises(InputError, match=message):
        summary_of(WORKED, start=start, end=end)


def test_an_empty_lead_in_brings_advice_that_works():
    workload = jobs(submit=[0, *range(10_000, 13_000, 10)], run=[10] * 301, nodes=[1] * 301)
    (warning,) = summary_of(workload, nodes=1)["warnings"]
    start, end = (word.partition("=")[2] for word in warning.split() if word.startswith("metrics.window"))
    assert summary_of(workload, nodes=1, start=start, end=end)["utilization"] == 1


def test_cpu_utilization_is_not_given_when_much_cpu_time_is_unknown():
    assert summary_of(WORKED.with_columns(cpu_time=[150, None, 5]))["cpu_utilization"] is None


@given(workload=crowded_workloads())
def test_figures_equal_a_count_second_by_second(workload):
    result = simulate(workload, cluster={"nodes": 8})
    summary, schedule = result.summary, result.schedule
    seconds = np.arange(schedule["submit"].min(), schedule["end"].max())[:, None]
    used = (((schedule["start"] <= seconds) & (seconds < schedule["end"])) * schedule["nodes"]).sum(axis=1)
    queued = ((schedule["submit"] <= seconds) & (seconds < schedule["start"])).sum(axis=1)
    assert summary["makespan_lower_bound"] <= summary["makespan"] == len(seconds)
    assert summary["utilization"] * 8 * len(seconds) == pytest.approx(used.sum())
    assert summary["time_above_95"] * len(seconds) == pytest.approx(np.sum(used == 8))
    assert summary["mean_queue_length"] * len(seconds) == pytest.approx(queued.sum())
    assert summary["max_queue_length"] == queued.max(initial=0)
    waits = (schedule["start"] - schedule["submit"])[schedule["nodes"] > 4]
    if len(waits):
        group = summary["by_size"]["5-16"]
        assert [group["median_wait"], group["p95_wait"]] == pytest.approx(np.quantile(waits, [0.5, 0.95]))


def test_a_half_busy_job_is_half_busy_on_a_faster_node_too():
    result = simulate(jobs([0], [100], [1], cpu_time=[50]), cluster={"groups": [{"nodes": 1, "speed": 2}]})
    assert (result.summary["makespan"], result.summary["cpu_utilization"]) == (50, 0.5)


def test_whole_nodes_for_small_jobs_draw_a_warning():
    workload = jobs([0, 0], [10, 10], [1, 1], cores=[2, 6])
    (warning,) = simulate(workload, cluster={"nodes": 1, "cores_per_node": 8}).summary["warnings"]
    assert "hold 2.0 times the core-time" in warning
    assert simulate(workload, cluster={"nodes": 1, "cores_per_node": 8, "shared": True}).summary["warnings"] == []


def test_sizes_that_may_be_nodes_draw_a_warning_on_a_machine_of_many_more_cores():
    workload = Workload.from_columns({"submit": [0], "run": [10], "cores": [8]}, machine_nodes=8, machine_cores=8)
    (warning,) = simulate(workload, cluster={"nodes": 8, "cores_per_node": 4}).summary["warnings"]
    assert "its sizes may be nodes" in warning
    for same_meaning in ({"nodes": 2, "cores_per_node": 4}, {"nodes": 32}):
        assert simulate(workload, cluster=same_meaning).summary["warnings"] == []
