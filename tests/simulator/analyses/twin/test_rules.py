"""Each rule, on records that were made with a known cause."""

import numpy as np
import pytest

from simulator import simulate
from simulator.analyses.twin.model import cap_row
from simulator.analyses.twin.parts import Stated, infer_parts
from simulator.analyses.twin.record import Record
from simulator.analyses.twin.rules.caps import not_too_tight
from simulator.cluster.machine import Cluster, resolve_cluster
from tests.support import jobs
from workloads.generators import generate

HOUR, DAY, WEEK = 3600, 86400, 604800


def lublin(count=1500, load=0.7, seed=1, users=8):
    return generate({"model": "lublin", "jobs": count, "nodes": 32, "load": load, "users": users}, seed)


def recorded(workload, policy="easy", **cluster):
    """The log of a run, without the eligible times that may have shaped it."""
    schedule = simulate(workload, policy, cluster={"nodes": 32, **cluster}).schedule
    rows = schedule.first_rows[np.argsort(schedule["job_id"][schedule.first_rows])]
    assert len(rows) == len(workload)
    return workload.with_columns(recorded_start=schedule["start"][rows], eligible=np.full(len(rows), np.nan))


def parts_of(log, nodes=32):
    cluster = resolve_cluster(Cluster(nodes=nodes), log)[0]
    return infer_parts(Record.of(log, cluster, log["submit"].min(), log["recorded_start"].max()), Stated())


@pytest.mark.parametrize("policy", ["easy", "wfp", "conservative"])
def test_plain_backfill_leaves_no_holds_outages_or_latency(policy):
    parts = parts_of(recorded(lublin(), policy))
    assert parts.holds.sum() <= 0.02 * parts.record.wait.sum()
    assert (parts.outages, parts.latency.delays) == ([], [])
    assert not any(cap.standing for cap in parts.caps)


def test_a_hold_ends_one_limit_before_the_start_on_an_idle_machine():
    """Job 2 could have run its 2 h from any time up to hour 8, and had not started by hour 10."""
    log = jobs([0, 0], [20 * HOUR, 2 * HOUR], [1, 1], recorded_start=[0, 10 * HOUR])
    assert parts_of(log).holds.tolist() == [0, 8 * HOUR]


def test_room_for_less_than_the_limit_proves_no_hold():
    log = jobs([0, 0], [20 * HOUR, 2 * HOUR], [1, 1], [20 * HOUR, 11 * HOUR], recorded_start=[0, 10 * HOUR])
    assert not parts_of(log).holds.any()


@pytest.mark.parametrize(("user", "limit", "hold"), [("ann", 99, 3), ("bob", 99, 0), ("ann", 98, 0)])
def test_only_a_like_job_that_overtakes_proves_a_hold(user, limit, hold):
    limits, users = [99 * HOUR, 99 * HOUR, limit * HOUR], ["cy", "ann", user]
    log = jobs([0, 0, HOUR], [20 * HOUR] * 3, [1] * 3, limits, user=users, recorded_start=[0, 10 * HOUR, 3 * HOUR])
    assert parts_of(log).holds[1] == hold * HOUR


def test_inferred_holds_never_outlast_the_planted_ones():
    workload, rng = lublin(load=0.4), np.random.default_rng(0)
    planted = (rng.random(len(workload)) < 0.1) * 30.0 * HOUR
    held = workload.with_columns(eligible=workload["submit"] + planted)
    parts = parts_of(recorded(held, {"name": "dependencies", "base": "easy"}))
    assert parts.holds[planted > 0].sum() > 0.4 * planted.sum()
    assert np.maximum(parts.holds - planted, 0).sum() < 0.05 * planted.sum()


def test_a_cap_that_all_users_share_is_found_exactly():
    parts = parts_of(recorded(lublin(load=0.4), {"name": "slurm", "per_user": {"jobs": 2}}))
    assert [cap_row(cap) for cap in parts.caps if cap.standing] == [{"each_user": True, "jobs": 2}]


def test_a_cap_on_one_user_lasts_a_fortnight_and_is_dropped_if_too_tight():
    users, start = ["ann"] * 30 + ["bob"], [3 * HOUR * (job // 3) for job in range(30)] + [0]
    parts = parts_of(jobs([0] * 31, [3 * HOUR] * 31, [2] * 31, user=users, recorded_start=start))
    assert [cap_row(cap) for cap in parts.caps] == [{"user": "ann", "jobs": 3, "start": 0, "end": 2 * WEEK}]
    assert (parts.after < 0).all()
    assert not parts.holds.any()
    assert not_too_tight(parts.record, parts.caps, 1.1 * np.array(start)) == parts.caps
    assert not_too_tight(parts.record, parts.caps, 1.5 * np.array(start)) == []


def test_a_start_right_after_the_users_earlier_job_is_a_dependency():
    start = [0, 5 * HOUR + 30, 0, 5 * HOUR + 30]
    log = jobs([0, 10, 0, 10], [5 * HOUR, HOUR, 9 * HOUR, HOUR], [1] * 4, user=list("aabb"), recorded_start=start)
    assert parts_of(log).after.tolist() == [-1, 0, -1, -1]


def test_a_job_that_yielded_to_a_wider_one_depends_on_nothing():
    """The last job has room, but would delay the second. Both start when the first, of its own user, ends."""
    start = [0, 5 * HOUR, 5 * HOUR]
    log = jobs([0, 5, 10], [5 * HOUR, HOUR, 9 * HOUR], [16, 24, 8], user=list("aba"), recorded_start=start)
    assert parts_of(log).after.tolist() == [-1, -1, -1]


def test_chance_closes_no_hour():
    assert not any(week.spans(0.4) for week in parts_of(recorded(lublin(4000, load=0.8))).weeks)


def test_an_outage_is_found_within_the_drain_around_it():
    (outage,) = parts_of(recorded(lublin(), reservations=[{"start": "3d", "duration": "1d"}])).outages
    origin = lublin()["submit"].min()
    assert outage.end == origin + 4 * DAY
    assert origin + 2 * DAY < outage.start <= origin + 3 * DAY


def test_days_of_lost_capacity_get_their_peak():
    half = {"rows": [{"start": 0, "end": 3 * DAY, "usable": 0.5}]}
    workload = jobs([0] * 200, np.arange(200) + 4 * HOUR, [4] * 200)
    spells = parts_of(recorded(workload, {"name": "twin", "capacity": half})).capacity
    assert [(one.start, one.slots) for one in spells] == [(0, 16), (DAY, 16), (2 * DAY, 16)]


def test_closed_hours_and_latency_are_recovered():
    submit = np.arange(0, 8 * WEEK, 1800) + 100
    workload = jobs(submit, [3 * HOUR] * len(submit), [1] * len(submit), np.resize([3 * HOUR, 5 * HOUR], len(submit)))
    closed = [{"limit_above": "4h", "hours": ["Mon 08-17"]}]
    parts = parts_of(recorded(workload, {"name": "twin", "closed_hours": closed, "latency": [40]}))
    assert {week.above: week.spans(0.2) for week in parts.weeks} == {HOUR: [], 4 * HOUR: ["Mon 08-17"]}
    assert set(parts.latency.delays) == {40}
    assert not parts.holds.any()


@pytest.mark.parametrize(("weight", "sign"), [("limit", -1), ("usage", -1), ("limit", 1)])
def test_the_order_of_starts_shows_what_the_priority_favours(weight, sign):
    guess = parts_of(recorded(lublin(load=0.9), {"name": "twin", "priority": {weight: sign}, "depth": 0})).priority
    assert max(("age", "size", "limit", "usage"), key=lambda name: abs(guess[name])) == weight
    assert np.sign(guess[weight]) == sign
