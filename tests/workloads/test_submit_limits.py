"""Limits on what one job may ask for, as a transform."""

import pytest

from tests.workloads.readers.samples import table
from workloads import InputError, Workload
from workloads.transforms import apply_transforms


def limited(options, **columns):
    size = len(next(iter(columns.values())))
    given = {"submit": [0] * size, "run": [60] * size, "limit": [60] * size, "nodes": [1] * size} | columns
    return apply_transforms(Workload.from_columns(given), [{"submit_limits": options}], 0)


def in_partition(limits, **options):
    return {"partitions": {"p": limits | {"default": True}}} | options


LONG = {"run": [2500, 500, 900], "limit": [3000, 3000, 1000]}
OVER = "over the time limit of 16.7 min"


@pytest.mark.parametrize(
    ("options", "runs", "limits", "note"),
    [
        ({}, [1000, 1000, 500, 500, 900], [1000] * 5, "chained in pieces"),
        ({"restart_cost": 300}, [1000, 1000, 1000, 400, 500, 900], [1000] * 6, "chained in pieces"),
        ({"too_long": "cut"}, [1000, 500, 900], [1000] * 3, "cut short, so work is lost"),
    ],
)
def test_a_job_over_the_time_limit_is_chained_or_cut(options, runs, limits, note):
    jobs = limited(in_partition({"max_time": 1000}, **options), **LONG)
    assert table(jobs, "run", "limit") == {"run": runs, "limit": limits}
    assert jobs.notes == {f"{OVER}: {note}": 1, f"{OVER}: given that limit instead": 1}


def test_a_job_over_the_time_limit_is_rejected_or_runs_anyway():
    rejected = limited(in_partition({"max_time": 1000}, too_long="reject"), **LONG, min_limit=[-1, 600, -1])
    assert table(rejected, "rejection", "limit") == {"rejection": [OVER, "", ""], "limit": [3000, 1000, 1000]}
    kept = limited(in_partition({"max_time": 1000}, too_long="run"), **LONG)
    assert (table(kept, "run", "limit"), kept.notes) == (LONG, {f"{OVER}: run anyway": 2})


def test_pieces_follow_each_other_and_other_jobs_keep_their_record():
    jobs = limited(in_partition({"max_time": 1000}), **LONG, recorded_start=[5, 6, 7], depends=["", "afterok:1", ""])
    assert table(jobs, "job_id", "follows", "recorded_start") == {
        "job_id": ["1-1", "1-2", "1-3", "2", "3"],
        "follows": ["", "1-1", "1-2", "", ""],
        "recorded_start": [None, None, None, 6, 7],
    }
    assert jobs["depends"][3] == "afterok:1-3"


def test_a_job_that_was_killed_at_the_limit_is_not_over_it():
    assert limited(in_partition({"max_time": 1000}), run=[1029], limit=[1000]).notes == {}


def test_a_restart_must_leave_time_for_work():
    with pytest.raises(InputError, match="restart_cost must be below"):
        limited(in_partition({"max_time": 1000}, restart_cost=1000), **LONG)


@pytest.mark.parametrize(
    ("limits", "columns", "reason"),
    [
        ({"max_size": {"node": 2}}, {"nodes": [2, 3]}, "asks for more node than partition p allows"),
        ({"max_size": {"node": 2}}, {"nodes": [3, 3], "any_nodes": [1, 0]}, "more node"),
        ({"min_size": {"gres/gpu": 1}}, {"gpus": [1, 0]}, "less gres/gpu"),
        ({"max_size": {"gres/gpu:a100": 1}}, {"gpus": [2, 2], "gpu_type": ["v100", "a100"]}, "more gres/gpu:a100"),
        ({"max_size": {"license/x": 1}}, {"licenses": ["x:1,y:5", "x:2"]}, "more license/x"),
        ({"max_size": {"gres/f": 3}}, {"gres": ["f:2", "f:2"], "nodes": [1, 2]}, "more gres/f"),
        ({"max_per_node": {"mem": 100}}, {"memory": [200, 200], "nodes": [2, 1]}, "more mem per node"),
        ({"allow_accounts": ["a"]}, {"account": ["", "b"]}, "its account is not allowed in partition p"),
        ({"deny_accounts": ["b"]}, {"account": ["a", "b"]}, "its account is not allowed"),
        ({"allow_qos": ["a"]}, {"qos": ["a", "b"]}, "its QOS is not allowed"),
        ({"needs_reservation": True}, {"reservation": ["r", ""]}, "has no reservation"),
    ],
)
def test_the_second_job_is_not_allowed(limits, columns, reason):
    first, second = limited(in_partition(limits), **columns)["rejection"]
    assert (first, reason in second) == ("", True)
    anyway = limited(in_partition(limits, not_allowed="run"), **columns)
    assert (any(anyway["rejection"]), anyway.notes) == (False, {f"run anyway: {second}": 1})


@pytest.mark.parametrize(
    ("of_partition", "of_job", "limit"),
    [
        ({}, {}, 300),
        ({}, {"max_time": 400}, 400),
        ({"max_time": 500}, {"max_time": 400}, 500),
        ({"max_time": 500}, {"max_time": 400, "overrides": ["qos"]}, 400),
        ({}, {"max_time": 900}, 600),
        ({}, {"max_time": 900, "overrides": ["max_time"]}, 900),
        ({}, {"max_minutes": {"cpu": 8}}, 120),
    ],
)
def test_the_partitions_qos_hides_the_jobs_and_either_the_association(of_partition, of_job, limit):
    options = in_partition(
        {"max_time": 600, "qos": "of_p"},
        qos={"of_p": of_partition, "own": of_job},
        associations={"lab": {"ann": {"max_time": 300, "qos": "own"}}},
    )
    jobs = limited(options, limit=[999], cores=[4], account=["lab"], user=["ann"])
    assert table(jobs, "limit", "qos") == {"limit": [limit], "qos": ["own"]}


def test_a_job_keeps_the_partitions_that_allow_it():
    partitions = {"short": {"max_time": 100}, "narrow": {"max_size": {"node": 1}}}
    columns = {"queue": ["short,narrow"] * 4, "limit": [60, 200, 60, 200], "nodes": [1, 1, 2, 2]}
    assert table(limited({"partitions": partitions}, **columns), "queue", "limit") == {
        "queue": ["short,narrow", "narrow", "short", "short"],
        "limit": [60, 200, 60, 100],
    }
    strict = limited({"partitions": partitions, "every_partition": True, "too_long": "reject"}, **columns)
    assert list(map(bool, strict["rejection"])) == [False, True, True, True]


def test_a_job_over_the_memory_per_core_is_given_more_cores():
    columns = {"cores": [2, 2, 4], "memory": [200, 450, 900], "cores_per_task": [0, 0, 2]}
    jobs = limited(in_partition({"max_memory_per_core": 100}), **columns)
    assert table(jobs, "cores", "cores_per_task") == {"cores": [2, 5, 10], "cores_per_task": [0, 0, 5]}


def test_only_jobs_that_ask_are_requeued_and_only_one_cluster_is_kept():
    jobs = limited({"requeue": False, "cluster": "a"}, requeue=[1, 0, 0], cluster=["a", "a", "b"])
    assert (jobs["no_requeue"].tolist(), jobs.skipped) == ([False, True], {"of another cluster": 1})
