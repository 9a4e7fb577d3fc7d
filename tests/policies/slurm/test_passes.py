"""The main pass, backfill and limits, on cases worked by hand."""

import numpy as np
import pytest

from policies.slurm import Slurm
from policies.slurm.lookahead import Lookahead
from policies.slurm.options import Limit
from policies.slurm.scheduler import Scheduler
from policies.slurm.timer import Timer
from simulator import Layer, simulate
from simulator.config.plugins import make_policy
from tests.support import jobs, starts
from workloads import InputError

FOUR = {"nodes": 4}


def replay(workload, cluster=FOUR, **options):
    return simulate(workload, {"name": "slurm", **options}, cluster=cluster)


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


class Watching(Layer):
    """Plans and asks for reasons after every pass, as `explain` and flex jobs do."""

    def schedule(self, system):
        super().schedule(system)
        self.plan(system)
        waiting = [*system.waiting, *system.held]
        self.seen[system.now] = {
            job.id: (self.explain(job, system), system.planner.bookings.get(job)) for job in waiting
        }

    def begin(self, system):
        self.seen = {}
        super().begin(system)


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
    simulate(jobs([0] * count, [100] * (count - 1) + [1000], nodes), watching, cluster=FOUR)
    assert [job for job, (_, start) in watching.seen[0].items() if start is not None] == planned


def random_case(seed):
    """Jobs with overruns, ties, minimum times and dependencies, on a machine with reservations."""
    rng, count = np.random.default_rng(seed), 30
    submit, limit = np.sort(rng.integers(0, 60, count)) * 10, rng.integers(1, 7, count) * 60
    run = np.floor(limit * rng.uniform(0, 1.3, count)) * (rng.random(count) > 0.05)
    columns = {
        "user": rng.choice(list("abcd"), count),
        "queue": rng.choice(list("pq"), count),
        "min_limit": np.where(rng.random(count) < 0.15, 60, np.nan),
        "eligible": submit + rng.choice([0, 0, 0, 45], count),
        "depends": [f"afterany:{row}" if row and rng.random() < 0.1 else "" for row in range(count)],
    }
    nodes, cluster = rng.integers(1, 7, count), {"nodes": 8}
    if seed % 4 == 0:
        partitions = [{"name": "p", "groups": ["a", "b"]}, {"name": "q", "groups": ["b", "c"]}]
        groups = [{"name": name, "nodes": size, "cores": 4} for name, size in zip("abc", (2, 4, 2), strict=True)]
        cluster = {"groups": groups, "partitions": partitions, "shared": True, "placement": "best_fit"}
        columns["cores"] = nodes * rng.integers(1, 5, count)
    if seed % 3 == 0:
        cluster["reservations"] = [{"start": 700, "duration": 95, "nodes": 3 if seed % 4 == 0 else None}]
    if seed % 5 == 0:
        cluster["outages"] = [{"start": 333, "duration": 50}]
    options = {
        "weights": {"age": 1000, "fair_share": 1000, "size": 300} if seed % 7 else {},
        "max_age": 400,
        "half_life": 200,
        "calc_period": 45,
        "phase": rng.choice([0, 0.3]).item(),
        "bf_window": rng.choice([100, 10_000]).item(),
        "bf_resolution": rng.choice([1, 60]).item(),
        "bf_max_job_test": rng.choice([3, 500]).item(),
        "default_queue_depth": rng.choice([1, 100]).item(),
        "backfill": bool(rng.random() < 0.8),
        "per_user": {"jobs": 2},
    }
    return jobs(submit, run, nodes, limit, **columns), cluster, options


@pytest.mark.parametrize("seed", range(60))
def test_skipping_timer_passes_and_planning_change_nothing(seed, monkeypatch):
    workload, cluster, options = random_case(seed)
    skipping = replay(workload, cluster, **options).jobs
    planning = simulate(workload, Watching(make_policy({"name": "slurm", **options})), cluster=cluster).jobs
    monkeypatch.setattr(Scheduler, "skips_idle_passes", False)
    assert skipping.equals(replay(workload, cluster, **options).jobs)
    assert skipping.equals(planning)


@pytest.mark.parametrize("seed", [1, 2, 4, 7, 8, 16])
@pytest.mark.parametrize("layer", ["flex", "ceil"])
def test_booking_lazily_changes_nothing(seed, layer, monkeypatch):
    workload, cluster, options = random_case(seed)
    policy = {"name": layer, "base": {"name": "slurm", **options}}
    lazy = simulate(workload, policy, cluster=cluster).jobs
    monkeypatch.setattr(Lookahead, "leave_waiting", Lookahead.book)
    assert lazy.equals(simulate(workload, policy, cluster=cluster).jobs)


@pytest.mark.parametrize(("skips", "passes"), [(True, range(10)), (False, range(2880, 3000))])
def test_a_day_in_which_nothing_can_start_takes_no_passes(skips, passes, monkeypatch):
    monkeypatch.setattr(Scheduler, "skips_idle_passes", skips)
    watching = Watching(Slurm())
    simulate(jobs([0, 1, 2], [86400, 60, 90000], [3, 4, 1]), watching, cluster=FOUR)
    assert len(watching.seen) in passes


@pytest.mark.parametrize("name", ["flex", "ceil"])
def test_it_serves_as_a_base(name):
    workload, _, options = random_case(1)
    summary = simulate(workload, {"name": name, "base": {"name": "slurm", **options}}, cluster={"nodes": 8}).summary
    assert summary["jobs"]["simulated"] == 30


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
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        replay(with_a_hole(), **options)
