import pytest
from hypothesis import given, settings

from simulator import Policy, explain, load_result, simulate
from tests.simulator.analyses.drain.test_idle import CEILING_ONLY, Patient, clusters
from tests.support import crowded_workloads, jobs
from workloads import InputError


def waits(workload, job, policy="easy", cluster=None):
    """(start, end, cause, subject, first in line) of each spell but the last, on ten nodes unless told."""
    result = simulate(
        workload, policy, cluster=cluster if "groups" in (cluster or {}) else {"nodes": 10} | (cluster or {})
    )
    timeline = explain(result, job, policy=policy if isinstance(policy, Policy) else None).timeline
    return list(timeline.itertuples(index=False, name=None))[:-1]


@pytest.mark.parametrize("cluster", [{}, {"placement": "pack"}], ids=["counted", "tracked"])
class TestOnEitherPlanner:
    @pytest.mark.parametrize("policy", ["easy", "conservative"])
    def test_behind_a_job_and_then_short_of_nodes(self, cluster, policy):
        found = waits(jobs([0, 0, 0], [10, 10, 20], [6, 9, 2]), 3, policy, cluster)
        assert found == [(0, 10, "job_ahead", 2, 2), (10, 20, "resource", "nodes", 3)]

    def test_without_backfill_a_job_that_fits_is_passed_over(self, cluster):
        assert waits(jobs([0, 0, 0], [10, 10, 5], [6, 6, 3]), 3, "fifo", cluster) == [(0, 10, "passed_over", None, 2)]

    def test_a_reservation_before_it_begins_and_while_it_lasts(self, cluster):
        cluster = cluster | {"reservations": [{"name": "work", "start": 10, "duration": 5}]}
        expected = [(0, 10, "reservation_ahead", "work", None), (10, 15, "reservation", "work", None)]
        assert waits(jobs([0], [11], [1]), 1, cluster=cluster) == expected

    def test_an_outage_and_the_attempt_before_it(self, cluster):
        cluster = cluster | {"outages": [{"name": "power", "start": 4, "duration": 5}]}
        expected = [(0, 4, "running", "node_fail", None), (4, 9, "outage", "power", None)]
        assert waits(jobs([0], [10], [1]), 1, cluster=cluster) == expected

    def test_a_ceiling(self, cluster):
        assert waits(jobs([0, 0], [10, 10], [7, 3]), 2, CEILING_ONLY, cluster) == [(0, 10, "ceiling", None, 2)]


def test_the_job_that_it_would_delay_need_not_be_the_first_in_line():
    # Job 2 leaves room for job 4; job 3, planned after it, does not.
    assert waits(jobs([0] * 4, [10, 10, 10, 30], [7, 7, 10, 2]), 4, "conservative")[0] == (0, 10, "job_ahead", 3, 2)


def test_a_partial_reservation_that_holds_the_only_free_nodes():
    cluster = {"reservations": [{"name": "class", "start": 5, "duration": 50, "nodes": 4}]}
    expected = [(0, 5, "reservation_ahead", "class", None), (5, 10, "reservation", "class", None)]
    assert waits(jobs([0, 0], [10, 10], [6, 2]), 2, cluster=cluster) == expected


@pytest.mark.parametrize(
    ("asks", "short"), [({"cores": [3, 3]}, "cores"), ({"memory": [80, 80]}, "memory"), ({"gpus": [2, 1]}, "GPUs")]
)
def test_the_resource_that_is_short(asks, short):
    cluster = {"groups": [{"nodes": 1, "cores": 4, "memory": 100, "gpus": 2}], "shared": True}
    workload = jobs([0, 0], [10, 10], [1, 1], **{"cores": [1, 1]} | asks)
    assert waits(workload, 2, cluster=cluster) == [(0, 10, "resource", short, 2)]


def test_free_nodes_that_are_not_consecutive():
    workload = jobs([0, 0, 0, 2], [1, 10, 1, 5], [4, 2, 4, 5])
    assert waits(workload, 4, cluster={"placement": "contiguous"}) == [(2, 10, "resource", "consecutive nodes", 4)]


class OneAtATime(Policy):
    def schedule(self, system):
        if system.waiting and not system.running:
            system.start(system.waiting[0])

    def explain(self, job, system):
        return "one job at a time"


def test_the_policy_s_own_reasons():
    assert waits(jobs([0], [5], [1]), 1, Patient()) == [(0, 3600, "held", "resting", None)]
    assert waits(jobs([0, 0], [5, 5], [1, 1]), 2, OneAtATime()) == [(0, 5, "limit", "one job at a time", None)]


def test_a_job_that_ceil_postpones():
    # A deadline that is near leaves jobs 1 and 2 no patience, so the queue is not empty when job 3 comes.
    workload = jobs([0, 0, 1], [10, 10, 5], [9, 9, 1], deadline=[0, 0, float("nan")])
    assert waits(workload, 3, {"name": "ceil", "postponable": 1, "ceiling": False}) == [
        (1, 10, "held", "postponed", None)
    ]


def test_thousands_of_passes_make_one_spell():
    count = 2000
    workload = jobs([0, 0, *range(1, count + 1)], [3000, 5, *[1] * count], [9, 10, *[1] * count])
    assert waits(workload, 2) == [(0, 3000, "resource", "nodes", 2)]


@pytest.mark.parametrize("policy", ["fifo", "easy", "conservative", {"name": "ceil", "patience": 9}], ids=str)
@settings(max_examples=30)
@given(crowded_workloads(most_jobs=15), clusters())
def test_the_timeline_covers_the_job_s_life_with_no_gap(policy, workload, cluster):
    result = simulate(workload, policy, cluster=cluster)
    table = result.schedule
    own = table["job"] == table["job"][-1]
    timeline = explain(result, table["job_id"][-1]).summary["timeline"]
    assert [spell["start"] for spell in timeline] == [table["submit"][-1], *(spell["end"] for spell in timeline[:-1])]
    running = [(spell["start"], spell["end"]) for spell in timeline if spell["cause"] == "running"]
    assert running == list(zip(table["start"][own], table["end"][own], strict=True))
    if policy in ("easy", "conservative"):  # these start whatever fits
        assert all(spell["cause"] != "passed_over" for spell in timeline)


def test_an_id_that_repeats_needs_a_choice():
    result = simulate(jobs([0, 1], [5, 5], [1, 1], job_id=[7, 7]), cluster={"nodes": 1})
    assert [explain(result, 7, nth=nth).summary["wait"] for nth in (1, 2)] == [0, 4]
    for nth in (None, 0, 3):
        with pytest.raises(InputError, match="--nth, from 1 to 2"):
            explain(result, 7, nth=nth)


def test_a_policy_object_must_be_passed_again():
    with pytest.raises(InputError, match="Pass it as `policy=`"):
        explain(simulate(jobs([0], [5], [1]), Patient(), cluster={"nodes": 1}), 1)


def test_a_saved_run_of_a_workload_object(tmp_path):
    simulate(jobs([0, 1], [5, 5], [1, 1]), cluster={"nodes": 1}).save(tmp_path)
    assert explain(load_result(tmp_path), 2).summary["by_cause"] == [
        {"cause": "resource", "subject": "nodes", "time": 4}
    ]
