import pytest

from simulator import simulate
from tests.simulator.slowdown.support import cluster, cpu_jobs
from tests.support import starts
from workloads import InputError

HOUR = 3600


def pilot(**options):
    return {"name": "pilot", **options}


def test_the_end_of_a_pilots_life_is_lost():
    # Four rounds of 5 h fit in 24 h, and 4 h are lost. The second pilot's one round ends the run.
    result = simulate(cpu_jobs(*[(0, 5 * HOUR, 4, 0.5)] * 5), "pilot", cluster=cluster(4))
    assert starts(result) == [hour * HOUR for hour in (0, 5, 10, 15, 24)]
    assert result.summary["pilots"] == pytest.approx(
        {
            "pilots": 2,
            "idle_share": 4 / 29,
            "end_of_life_loss": 4 / 29,
            "end_of_life_core_hours": 16,
            "overstay_time": 0,
            "machine_efficiency": 12.5 / 29,
        }
    )


def test_idle_time_before_the_last_start_is_not_the_end_of_life():
    jobs = cpu_jobs((0, 10, 2, 1), (50, 20, 1, 1), (200, 10, 2, 1))
    section = simulate(jobs, pilot(lifetime=100), cluster=cluster(2)).summary["pilots"]
    assert section["idle_share"] == pytest.approx(160 / 220)
    assert section["end_of_life_loss"] == pytest.approx(80 / 220)


def test_payloads_are_bound_late_so_a_short_one_uses_the_rest():
    jobs = cpu_jobs((0, 70, 1, 1), (0, 70, 1, 1), (0, 30, 1, 1))
    assert starts(simulate(jobs, pilot(lifetime=100), cluster=cluster(1))) == [0, 100, 70]


def test_a_short_payload_is_found_far_down_the_queue():
    jobs = cpu_jobs(*[(0, 70, 1, 1)] * 30, (0, 30, 1, 1), (0, 20, 1, 1))
    assert starts(simulate(jobs, pilot(lifetime=100), cluster=cluster(1)))[-2:] == [70, 170]


def test_a_payload_cannot_span_two_pilots():
    jobs = cpu_jobs((0, 10, 3, 1), (0, 10, 3, 1), (0, 10, 2, 1))
    assert starts(simulate(jobs, pilot(cores=4), cluster=cluster(8))) == [0, 0, 10]
    assert starts(simulate(jobs, "pilot", cluster=cluster(8))) == [0, 0, 0]


def test_a_living_pilot_is_used_before_another_is_launched():
    jobs = cpu_jobs((0, 90, 2, 1), (60, 10, 2, 1), (110, 10, 1, 1))
    result = simulate(jobs, pilot(lifetime=100), cluster=cluster(2, nodes=2))
    assert result.jobs["node_ids"].tolist() == ["0", "1", "1"]


@pytest.mark.parametrize(("overrun", "second", "overstay"), [("keep", 130, 30), ("kill", 100, 0)])
def test_a_pilot_waits_for_a_payload_past_its_limit(overrun, second, overstay):
    jobs = cpu_jobs((0, 130, 1, 1), (5, 100, 1, 1), limit=[90, 100])
    result = simulate(jobs, pilot(lifetime=100), cluster=cluster(2), settings={"limits.overrun": overrun})
    assert starts(result) == [0, second]
    assert result.summary["pilots"]["overstay_time"] == overstay


def test_memory_and_reservations_hold():
    machine = cluster(4, memory=100) | {"reservations": [{"start": 25, "duration": 10}]}
    jobs = cpu_jobs(*[(0, 10, 1, 1)] * 3, memory=[60] * 3)
    assert starts(simulate(jobs, "pilot", cluster=machine)) == [0, 10, 35]


def test_what_no_pilot_can_run_is_rejected():
    jobs = cpu_jobs((0, 10, 1, 1), (0, 101, 1, 1), (0, 10, 3, 1), (0, 10, 2, 1), nodes=[1, 1, 1, 2])
    summary = simulate(jobs, pilot(lifetime=100, cores=2), cluster=cluster(4, nodes=2)).summary
    assert summary["rejected"] == {"its limit is longer than a pilot's life": 1, "larger than a pilot": 2}


@pytest.mark.parametrize(
    ("options", "machine", "message"),
    [
        ({"lifetime": 0}, cluster(4), "lifetime"),
        ({"cores": 8}, cluster(4), "no node has 8"),
        ({}, {"nodes": 1, "cores_per_node": 4}, "cluster.shared"),
    ],
)
def test_impossible_pilots_are_refused(options, machine, message):
    with pytest.raises(InputError, match=message):
        simulate(cpu_jobs((0, 10, 1, 1)), pilot(**options), cluster=machine)


def test_an_exclusive_job_takes_no_node_that_is_larger_than_a_pilot():
    machine = {"shared": True, "groups": [{"nodes": 1, "cores": 4}, {"nodes": 1, "cores": 2}]}
    result = simulate(cpu_jobs((0, HOUR, 2, 1), (0, HOUR, 2, 1), exclusive=[True] * 2), pilot(cores=2), cluster=machine)
    assert (starts(result), result.jobs["cores"].tolist()) == ([0, HOUR], [2, 2])


def test_a_payload_is_not_split_between_pilots_for_want_of_memory():
    workload = cpu_jobs((0, HOUR, 1, 1), (0, HOUR, 2, 1), memory=[3072, 2048], any_nodes=[True] * 2)
    result = simulate(workload, "pilot", cluster=cluster(4, nodes=2, memory="4GB"))
    assert result.jobs["node_ids"].tolist() == ["0", "1"]


def test_an_exclusive_payload_is_not_split_over_small_nodes():
    machine = {"shared": True, "groups": [{"nodes": 2, "cores": 1}, {"nodes": 1, "cores": 4}]}
    workload = cpu_jobs((0, HOUR, 2, 1), exclusive=[True], any_nodes=[True])
    assert simulate(workload, "pilot", cluster=machine).jobs["node_ids"].tolist() == ["2"]
