"""Limits of QOS and associations, on cases worked by hand."""

import pytest

from tests.policies.slurm.support import replay
from tests.support import jobs, starts

ALL_AT_ONCE = {"user": list("aaab"), "account": list("xxxx"), "qos": list("qqqq"), "queue": list("pppp")}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"per_user": {"jobs": 1}}, [0, 100, 200, 0]),
        ({"qos": {"q": {"per_user": {"nodes": 2}}}}, [0, 0, 100, 0]),
        ({"qos": {"q": {"total": {"cores": 3}}}}, [0, 0, 0, 100]),
        ({"qos": {"q": {"per_account": {"jobs": 2}}}}, [0, 0, 100, 100]),
        ({"qos": {"other": {"total": {"jobs": 1}}}}, [0, 0, 0, 0]),
        ({"associations": [{"account": "x", "per_user": {"jobs": 2}}]}, [0, 0, 100, 0]),
        ({"associations": [{"account": "x", "user": "a", "total": {"nodes": 1}}]}, [0, 100, 200, 0]),
        ({"associations": [{"account": "x", "parent": "y"}, {"account": "y", "total": {"jobs": 3}}]}, [0, 0, 0, 100]),
        (
            {"qos": {"q": {"per_user": {"jobs": 2}}}, "associations": [{"account": "x", "per_user": {"jobs": 1}}]},
            [0, 0, 100, 0],
        ),
        (
            {
                "qos": {"q": {"per_user": {"jobs": 1}}, "r": {"per_user": {"jobs": 2}}},
                "partitions": {"p": {"qos": "r"}},
            },
            [0, 0, 100, 0],
        ),
        (
            {"qos": {"q": {"per_account": {"jobs": 3}}}, "associations": [{"account": "x", "per_user": {"jobs": 1}}]},
            [0, 0, 0, 100],
        ),
        (
            {"associations": [{"account": "x", "user": user, "per_user": {"jobs": 2}} for user in ("", "a")]},
            [0, 0, 100, 0],
        ),
        ({"qos": {"q": {"per_user": {"submitted": 2}}}}, [0, 0, 100, 0]),
        ({"qos": {"q": {"total": {"submitted": 1}}}}, [0, 100, 200, 300]),
    ],
)
def test_limits_hold_back_only_the_jobs_that_they_cover(options, expected):
    assert starts(replay(jobs([0] * 4, [100] * 4, [1] * 4, **ALL_AT_ONCE), **options)) == expected


def test_a_job_over_a_limit_by_itself_is_rejected_with_its_dependents():
    workload = jobs([0, 0, 0], [10] * 3, [3, 1, 1], user=list("aaa"), depends=["", "afterok:1", ""])
    assert replay(workload, per_user={"nodes": 2}).summary["rejected"] == {
        "over a limit by itself: user a may have 2 nodes": 1,
        "its dependency can never be met": 1,
    }


def test_jobs_over_a_limit_on_submitted_jobs_are_counted():
    workload = jobs([0] * 3, [100] * 3, [1] * 3)
    assert replay(workload, per_user={"submitted": 1}).summary["slurm"] == {"over_submit_limit": 2}
    assert replay(workload, per_user={"submitted": 1}, over_submit_limit="reject").summary["jobs"]["rejected"] == 2


def in_qos(options, run, limit, submit=(0, 1), **more):
    workload = jobs(list(submit), run, [2] * len(run), limit, qos=["q"] * len(run))
    return replay(workload, qos={"q": options}, calc_period=60, **more)


@pytest.mark.parametrize(("usage_factor", "start"), [(1, 300), (0.5, 1)])
def test_running_minutes_fall_as_time_passes(usage_factor, start):
    # Each job needs 20 node-minutes. After 5 minutes the first has 10 left.
    result = in_qos({"running_minutes": {"nodes": 30}, "usage_factor": usage_factor}, [600, 60], [600, 600])
    assert starts(result) == [0, start]


def test_a_job_is_killed_when_the_minutes_are_used_up_and_later_ones_are_rejected():
    result = in_qos({"minutes": {"nodes": 10}, "flags": ["no_decay"]}, [1000, 60], [1000, 60], submit=(0, 400))
    assert result.jobs[["end", "state"]].values.tolist() == [[300, "timeout"]]
    assert result.summary["rejected"] == {"no minutes are left: QOS q may use 10 node-minutes": 1}


def test_safe_limits_start_a_job_once_its_whole_limit_is_covered():
    # The first job leaves 2 × 600 / ln 2 × (1 − 2^−0.8) = 737 node-seconds at 480. The second needs 600 of 1,200, so it
    # waits until they have decayed to 600, at 658, and for the next recalculation.
    result = in_qos({"minutes": {"nodes": 20}}, [480, 60], [600, 300], safe_limits=True, half_life=600)
    assert starts(result) == [0, 660]


def test_the_minutes_that_sshare_shows_count():
    account = {"account": "x", "minutes": {"nodes": 10}, "used_minutes": {"nodes": 6}}
    result = replay(jobs([0], [1000], [1], account=["x"]), associations=[account], half_life=0, calc_period=60)
    assert result.jobs["end"].tolist() == [240]


def test_a_job_of_several_nodes_may_add_only_the_nodes_that_its_limit_has_left():
    # Job 1 leaves one core on node 0, so job 2 fits that and one more node. Job 3 would need a third.
    workload = jobs([0, 1, 2], [100] * 3, [1, 2, 1], cores=[3, 2, 4], user=list("aaa"))
    result = replay(workload, {"nodes": 3, "cores_per_node": 4, "shared": True}, per_user={"nodes": 2})
    assert starts(result) == [0, 1, 101]


@pytest.mark.parametrize(("accruing", "order"), [(None, [1, 2, 3, 4, 5]), (1, [1, 2, 5, 3, 4]), (2, [1, 2, 3, 5, 4])])
def test_each_task_of_an_array_needs_a_place_to_gain_age(accruing, order):
    workload = jobs([0, 1, 1, 1, 50], [100] * 5, [4] * 5, user=list("xaaab"), array=["", "7", "7", "7", ""])
    options = {"weights": {"age": 1000}, "max_age": 1000, "calc_period": 10, "per_user": {"accruing": accruing}}
    assert replay(workload, **options).jobs.sort_values("start")["job_id"].tolist() == order
