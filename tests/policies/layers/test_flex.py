from math import nan

import pytest

from policies.layers.flex import Flex
from simulator import Policy, simulate
from tests.support import jobs, starts
from workloads import InputError

H = 3600


def attempts(result, job_id):
    rows = result.jobs[result.jobs["job_id"] == job_id]
    return list(rows[["start", "end", "state"]].itertuples(index=False, name=None))


def drain(gap=3 * H + 30, checkpoint=300, min_limit=2 * H, settings=None, **options):
    """Four of ten nodes are idle for `gap` before a job of ten. Job 3 is a flex job of 10 h that fits them."""
    workload = jobs(
        [0, 0, 0], [gap, H, 10 * H], [6, 10, 4], min_limit=[nan, nan, min_limit], checkpoint=[nan, nan, checkpoint]
    )
    return simulate(workload, {"name": "flex", **options}, cluster={"nodes": 10}, settings=settings)


def flex_jobs(run, nodes, submit=None, **columns):
    count = len(run)
    return jobs(submit or [0] * count, run, nodes, **{"min_limit": [H] * count, "checkpoint": [300] * count} | columns)


@pytest.mark.parametrize("base", ["fifo", "easy", "wfp", "conservative", "ceil"])
def test_the_gap_is_granted_in_whole_minutes_and_the_rest_follows_the_large_job(base):
    result = drain(base={"name": "ceil", "postponable": 0, "ceiling": False} if base == "ceil" else base)
    assert attempts(result, 2) == [(3 * H + 30, 4 * H + 30, "completed")]
    assert attempts(result, 3) == [(0, 3 * H, "checkpointed"), (4 * H + 30, 11 * H + 30 + 300, "completed")]


def test_the_other_rule_grants_the_minimum_unless_the_whole_limit_fits():
    result = drain(grant="minimum")
    assert attempts(result, 3) == [(0, 2 * H, "checkpointed"), (4 * H + 30, 12 * H + 30 + 300, "completed")]


@pytest.mark.parametrize(("gap", "start"), [(2 * H, 0), (2 * H - 1, 3 * H - 1)])
def test_a_gap_must_hold_the_minimum(gap, start):
    assert starts(drain(gap))[2] == start


def test_rounding_to_minutes_never_goes_below_the_minimum():
    assert attempts(drain(gap=110, min_limit=90, checkpoint=10), 3)[0] == (0, 90, "checkpointed")


def test_the_summary_parts_useful_work_from_overhead_and_discounts_the_charge():
    flex = drain(charge=0.5).summary["flex"]
    assert flex["useful_node_hours"] == pytest.approx(40)
    assert flex["overhead_node_hours"] == pytest.approx(4 * 300 / H)
    assert flex["charged_node_hours"] == pytest.approx(0.5 * (40 + 4 * 300 / H))
    assert flex["useful_utilization"] == pytest.approx((6 * (3 * H + 30) + 10 * H + 40 * H) / (10 * (11 * H + 330)))
    assert (flex["jobs"], flex["grants"], flex["checkpoints"], flex["cut_short"]) == (1, 2, 1, 0)
    assert (flex["mean_regular_wait"], flex["mean_flex_wait"]) == ((3 * H + 30) / 2, 0)
    assert flex["mean_flex_turnaround_time"] == 11 * H + 330


def test_the_window_restricts_the_node_hours():
    flex = drain(settings={"metrics.window.end": "2h"}).summary["flex"]
    assert (flex["useful_node_hours"], flex["overhead_node_hours"], flex["useful_utilization"]) == (8, 0, 1)


def test_a_job_that_cannot_checkpoint_is_stopped_and_the_summary_says_so():
    result = drain(checkpoint=nan)
    assert attempts(result, 3) == [(0, 3 * H, "timeout")]
    assert result.summary["flex"]["cut_short"] == 1
    assert "stopped unfinished" in result.summary["warnings"][0]


def test_a_flex_job_fills_the_drain_before_a_reservation():
    cluster = {"nodes": 4, "reservations": [{"start": "5h", "duration": "1h"}]}
    result = simulate(flex_jobs([8 * H], [4]), "flex", cluster=cluster)
    assert attempts(result, 1) == [(0, 5 * H, "checkpointed"), (6 * H, 9 * H + 300, "completed")]


def test_an_outage_costs_only_the_work_since_the_last_checkpoint():
    cluster = {"nodes": 1, "outages": [{"start": "3h", "duration": "1h"}]}
    result = simulate(flex_jobs([3.5 * H], [1]), {"name": "flex", "max_grant": "2h"}, cluster=cluster)
    assert attempts(result, 1)[1:] == [(2 * H, 3 * H, "node_fail"), (4 * H, 5.5 * H + 300, "completed")]
    assert result.summary["flex"]["interrupted_node_hours"] == 1


def test_no_grant_is_longer_than_the_qos_allows():
    result = simulate(flex_jobs([20 * H], [1]), "flex", cluster={"nodes": 1})
    assert attempts(result, 1) == [(0, 12 * H, "checkpointed"), (12 * H, 20 * H + 300, "completed")]


@pytest.mark.parametrize("options", [{"max_min_limit": "119m"}, {"max_nodes": 3}])
def test_a_job_beyond_the_qos_limits_runs_as_a_regular_job(options):
    result = drain(**options)
    assert attempts(result, 3) == [(4 * H + 30, 14 * H + 30, "completed")]
    assert (result.summary["flex"]["jobs"], result.summary["flex"]["refused_jobs"]) == (0, 1)
    assert "ran as regular jobs" in result.summary["warnings"][0]


def test_flex_jobs_go_after_regular_ones_then_by_priority_then_in_submit_order():
    workload = flex_jobs([H] * 4, [2, 2, 2, 2], priority=[0, 0, 5, -9], min_limit=[H, H / 2, H, nan])
    assert starts(simulate(workload, "flex", cluster={"nodes": 2})) == [2 * H, 3 * H, H, 0]


def test_a_flex_job_that_does_not_fit_holds_back_no_smaller_one():
    assert starts(simulate(flex_jobs([H] * 3, [3, 3, 1]), "flex", cluster={"nodes": 4})) == [0, H, 0]


@pytest.mark.parametrize(("promote_after", "start", "charged"), [(None, 4 * H, 0.25), ("90m", 2 * H, 1)])
def test_promotion_ends_the_wait_behind_a_stream_of_regular_jobs(promote_after, start, charged):
    workload = flex_jobs([H] * 5, [1] * 5, submit=[0, 0, H, 2 * H, 3 * H], min_limit=[H, nan, nan, nan, nan])
    result = simulate(workload, {"name": "flex", "promote_after": promote_after}, cluster={"nodes": 1})
    assert starts(result)[0] == start
    assert result.summary["flex"]["charged_node_hours"] == charged


def test_a_base_that_never_books_finds_no_booking_left_behind():
    class Greedy(Policy):
        def schedule(self, system):
            assert not system.planner.bookings
            for job in system.waiting:
                if system.planner.fits(job):
                    system.start(job)

    workload = flex_jobs([H, H, 4 * H], [6, 10, 4], limit=[3 * H, H, 4 * H], min_limit=[nan, nan, H])
    assert starts(simulate(workload, Flex(Greedy()), cluster={"nodes": 10})) == [0, 3 * H, 0]


def test_a_backlog_is_not_searched_job_by_job(monkeypatch):
    tried = []
    grant = Flex._grant
    monkeypatch.setattr(Flex, "_grant", lambda self, job, *gap: tried.append(job) or grant(self, job, *gap))
    simulate(flex_jobs([H] * 2000, [2] * 2000), "flex", cluster={"nodes": 5})
    assert 2000 <= len(tried) <= 4000


def test_a_run_with_no_flex_jobs_says_so():
    assert "transform `flex`" in simulate(jobs([0], [5], [1]), "flex", cluster={"nodes": 1}).summary["warnings"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_grant": "1h"}, "at most `max_grant`"), ({"grant": "gaps"}, "'gap'"), ({"charge": -1}, "policy.charge")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        drain(**options)
