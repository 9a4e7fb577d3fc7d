"""The main pass, backfill and limits, on cases worked by hand."""

import numpy as np
import pytest

from policies.slurm import Slurm
from policies.slurm.options import Limit
from policies.slurm.scheduler import Scheduler
from policies.slurm.timer import Timer
from simulator import simulate
from tests.policies.slurm.support import FOUR, Watching, replay
from tests.support import jobs, starts
from workloads import InputError


def with_a_hole(limit=60, **columns):
    """Job 2 waits for the whole machine until 600. Job 3 fits the idle node."""
    return jobs([0, 1, 2], [600, 60, limit], [3, 4, 1], **columns)


@pytest.mark.parametrize(
    ("options", "start"),
    [({}, 30), ({"phase": 0.5}, 15), ({"bf_interval": "2m"}, 120), ({"backfill": False}, 660)],
)
def test_backfill_waits_for_its_timer(options, start):
    assert starts(replay(with_a_hole(), **options)) == [0, 600, start]


def test_each_start_names_its_pass():
    assert replay(with_a_hole()).jobs["reason"].tolist() == ["main", "backfill", "main"]


def test_backfill_protects_every_job_that_it_tests():
    # EASY would let job 4 take the node that job 2 leaves over, and so delay job 3.
    workload = jobs([0, 1, 2, 3], [600, 60, 60, 6000], [3, 3, 4, 1])
    assert starts(replay(workload)) == [0, 600, 660, 720]
    assert starts(simulate(workload, "easy", cluster=FOUR))[3] == 3


@pytest.mark.parametrize(("window", "start"), [(570, 660), (569, 30)])
def test_a_start_beyond_the_window_is_not_protected(window, start):
    assert starts(replay(with_a_hole(6000), bf_window=window))[2] == start


@pytest.mark.parametrize("option", ["bf_max_job_test", "bf_max_job_user", "bf_max_job_part"])
def test_backfill_looks_no_deeper_than_told(option):
    assert starts(replay(with_a_hole(), **{option: 1}))[2] == 660
    assert starts(replay(with_a_hole(), **{option: 2}))[2] == 30


@pytest.mark.parametrize(("resolution", "start"), [(1, 30), (60, 710)])
def test_planned_starts_are_rounded_down_to_the_resolution(resolution, start):
    workload = jobs([0, 1, 2], [650, 60, 600], [3, 4, 1])
    assert starts(replay(workload, bf_resolution=resolution))[2] == start


def test_an_event_tries_only_so_many_jobs_and_the_timer_tries_all():
    workload = jobs([1] * 4, [600] * 4, [1] * 4)
    assert starts(replay(workload, default_queue_depth=2, backfill=False)) == [1, 1, 60, 60]


@pytest.mark.parametrize(("grant", "limit"), [("gap", 540), ("minimum", 120)])
def test_a_job_with_a_minimum_time_takes_the_gap(grant, limit):
    result = replay(with_a_hole(6000, min_limit=[np.nan, np.nan, 120]), grant=grant)
    flex = result.jobs.set_index("job_id").loc[3]
    assert (flex["start"], flex["limit"], flex["end"], flex["state"]) == (30, limit, 30 + limit, "timeout")


def test_a_job_that_waits_for_a_reservation_holds_up_no_one():
    cluster = FOUR | {"reservations": [{"start": 100, "duration": 100}]}
    assert starts(replay(jobs([0, 1], [500, 50], [4, 1]), cluster, backfill=False)) == [240, 1]


def test_a_blocked_job_stops_only_its_own_partition():
    groups = [{"name": "a", "nodes": 2}, {"name": "b", "nodes": 2}]
    cluster = {"groups": groups, "partitions": [{"name": name, "groups": [name]} for name in "ab"]}
    workload = jobs([0, 1, 2, 3], [600, 60, 60, 60], [1, 2, 1, 1], queue=list("aaab"))
    assert starts(replay(workload, cluster, backfill=False)) == [0, 600, 660, 3]


def test_backfill_holds_whole_nodes_even_where_they_are_shared():
    # Job 2 will use 5 of the 8 cores from 600, so job 3 would not delay it.
    workload = jobs([0, 1, 2], [600, 60, 6000], [1, 1, 1], cores=[4, 5, 1])
    assert starts(replay(workload, {"nodes": 1, "cores_per_node": 8, "shared": True})) == [0, 600, 600]


def behind_an_array(tasks, **columns):
    """Job 1 leaves a node idle until 600. An array waits for the whole machine, and the last job fits the hole."""
    submit, run, nodes = [0, *[1] * tasks, 2], [600, *[60] * tasks, 60], [3, *[4] * tasks, 1]
    return jobs(submit, run, nodes, array=["", *["7"] * tasks, ""], **columns)


@pytest.mark.parametrize(
    ("options", "columns", "is_reached"),
    [
        ({"bf_max_job_test": 21}, {}, True),
        ({"bf_max_job_test": 20}, {}, False),
        ({"bf_max_job_test": 4, "bf_max_job_array_resv": 3}, {}, True),
        ({"bf_max_job_test": 3}, {"throttle": [0, *[2] * 30, 0]}, True),
        # The tasks are planned for 600, 660, 720 and so on. The first beyond the window is the last to be tested.
        ({"bf_max_job_test": 4, "bf_window": 640}, {}, True),
        ({"bf_max_job_test": 3, "bf_window": 640}, {}, False),
        # The table starts with one slot. The first booking adds two, and each of the other 19 one.
        ({"bf_node_space_size": 22}, {}, True),
        ({"bf_node_space_size": 21}, {}, False),
    ],
)
def test_an_array_uses_up_only_the_tests_and_slots_of_its_bookings(options, columns, is_reached):
    result = replay(behind_an_array(30, **columns), **{"bf_node_space_size": 1000} | options)
    assert (starts(result)[-1] == 30) == is_reached


def test_a_throttled_array_blocks_no_one():
    workload = jobs([0, 0, 0, 1], [100] * 4, [1] * 4, array=["7", "7", "7", ""], throttle=[2, 2, 2, 0])
    assert starts(replay(workload, backfill=False)) == [0, 0, 100, 1]


def test_tasks_that_run_from_the_outset_count_against_the_throttle():
    workload = jobs([0] * 3, [100] * 3, [1] * 3, array=["7"] * 3, throttle=[2] * 3, recorded_start=[0, 0, 999])
    result = simulate(workload, "slurm", cluster={"nodes": 4}, settings={"workload.start": 50})
    assert starts(result) == [0, 0, 100]


def test_a_main_pass_starts_only_so_many_jobs():
    assert starts(replay(jobs([1] * 3, [600] * 3, [1] * 3), sched_max_job_start=2, backfill=False)) == [1, 1, 60]


TWO_PARTITIONS = {
    "groups": [{"name": "a", "nodes": 1}, {"name": "b", "nodes": 2}],
    "partitions": [{"name": name, "groups": [name]} for name in "ab"],
}


def test_a_job_of_several_partitions_takes_the_highest_that_has_room():
    workload = jobs([0] * 4, [100] * 4, [1] * 4, queue=["a,b"] * 4)
    result = replay(workload, TWO_PARTITIONS, partitions={"b": {"tier": 2}})
    assert result.jobs.sort_values("job_id")[["start", "queue"]].values.tolist() == [
        [0, "b"],
        [0, "b"],
        [0, "a"],
        [100, "b"],
    ]


def test_a_job_does_not_block_a_partition_that_could_never_hold_it():
    workload = jobs([0, 1, 2], [100] * 3, [1, 2, 1], queue=["b", "a,b", "a"])
    assert starts(replay(workload, TWO_PARTITIONS, backfill=False)) == [0, 100, 2]


@pytest.mark.parametrize(
    ("options", "run", "end"),
    [
        ({}, 1000, 1000),
        ({"over_time_limit": 0}, 1000, 75),
        ({"over_time_limit": 0}, 110, 110),  # Slurm's check and KillWait may take that long
        ({"over_time_limit": 300}, 1000, 375),
        ({"over_time_limit": 300, "partitions": {"p": {"over_time_limit": "unlimited"}}}, 1000, 1000),
    ],
)
def test_a_job_is_stopped_after_its_over_time(options, run, end):
    assert replay(jobs([0], [run], [1], [60], queue=["p"]), **options).jobs["end"].tolist() == [end]


@pytest.mark.parametrize(("over_time", "start"), [(None, 560), (600, 120)])
def test_backfill_expects_an_overrun_to_use_its_over_time(over_time, start):
    workload = jobs([0, 1, 100], [500, 60, 120], [3, 4, 1], [60, 60, 120])
    assert starts(replay(workload, over_time_limit=over_time))[2] == start


def test_waiting_jobs_have_a_reason_or_a_planned_start():
    columns = {"user": list("aabbb"), "eligible": [0, 0, 50, 0, 0], "depends": ["", "", "", "afterok:1", ""]}
    watching = Watching(Slurm(per_user=Limit(jobs=1)))
    simulate(jobs([0] * 5, [100] * 5, [1, 1, 1, 1, 4], **columns), watching, cluster=FOUR)
    assert watching.seen[0] == {
        2: ("user a may have 1 running job", None),
        3: ("not eligible", None),
        4: ("dependency: afterok:1", None),
        5: (None, 100),
    }


@pytest.mark.parametrize(("nodes", "planned"), [([3, 4, 4, 4], [2]), ([3, 3, 4, 4, 1], [2, 3])])
def test_a_plan_goes_only_as_deep_as_decides_whether_a_job_could_start(nodes, planned):
    # The last job of the second case would leave room for job 2, but not for job 3.
    watching, count = Watching(Slurm()), len(nodes)
    simulate(jobs([0] * count, [*range(100, 99 + count), 1000], nodes), watching, cluster=FOUR)
    assert [job for job, (_, start) in watching.seen[0].items() if start is not None] == planned


@pytest.mark.parametrize(("skips", "passes"), [(True, range(10)), (False, range(2880, 3000))])
def test_a_day_in_which_nothing_can_start_takes_no_passes(skips, passes, monkeypatch):
    monkeypatch.setattr(Scheduler, "skips_idle_passes", skips)
    watching = Watching(Slurm())
    simulate(jobs([0, 1, 2], [86400, 60, 90000], [3, 4, 1]), watching, cluster=FOUR)
    assert len(watching.seen) in passes


def test_a_timer_knows_its_own_firings():
    timer, time = Timer(7.3, 0.37), 1.7e9
    for _ in range(1000):
        previous, time = time, timer.after(time)
        assert timer.last(time) == time == timer.first_from(time)
        assert 0 < time - previous < 7.31


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bf_interval": 0}, "bf_interval: must be at least 1 s"),
        ({"phase": 1}, "phase"),
        ({"weights": {"fairshare": 1}}, "Did you mean 'fair_share'"),
        ({"associations": [{"account": "a", "parent": "a"}, {"account": "a", "user": "u"}]}, "below itself"),
        ({"qos": {"a": {"preempt": ["b"]}, "b": {"preempt": ["a"]}}}, "a and b preempt each other"),
        ({"per_user": {"tres": {"a100": 1}}}, "per_user: 'a100' is no TRES"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        replay(with_a_hole(), **options)
