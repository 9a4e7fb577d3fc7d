import numpy as np
import pytest

from simulator.analyses.forecast.arrivals import Arrivals
from simulator.analyses.forecast.run_times import RunTimes
from workloads import Workload

DAY = 86400


def draws(ended, unended, count=4000, **columns):
    """Run times for the last job, among jobs with a limit of 1,000 s. A draw is one of `count` copies of it."""
    run = [*ended, *unended]
    ones = np.ones(len(run))
    jobs = Workload.from_columns({"submit": ones, "run": run, "nodes": ones, "limit": 1000 * ones, **columns})
    model = RunTimes(jobs, np.arange(len(run)) < len(ended))
    return model.draw(np.full(count, len(run) - 1), np.random.default_rng(0))


def test_a_run_time_is_conditional_on_the_time_run():
    assert set(draws([100, 200, 600, 900], [300])) == {600, 900}


def test_jobs_that_still_run_give_the_kaplan_meier_estimate():
    # Of four at risk, one ends at 100; of the two left at risk at 500, one ends.
    found = draws([100, 500, 800], [300, 0])
    assert [np.mean(found == run) for run in (100, 500, 800)] == pytest.approx([1 / 4, 3 / 8, 3 / 8], abs=0.025)


def test_beyond_all_past_jobs_only_the_limit_is_known():
    assert np.quantile(draws([100], [600]), [0, 0.5, 1]) == pytest.approx([600, 800, 1000], abs=12)
    assert set(draws([100], [1200])) == {1201}


def test_a_user_s_own_jobs_count_the_most():
    found = draws([100] * 30 + [900] * 300, [0], user=["a"] * 30 + ["b"] * 300 + ["a"])
    assert np.mean(found == 100) > 0.95


def test_an_untried_array_runs_as_alike_as_past_arrays_did():
    ones, arrays = np.ones(9), [*"aaabbbccc"]
    run = [100] * 3 + [900] * 3 + [0] * 3
    jobs = Workload.from_columns({"submit": ones, "run": run, "nodes": ones, "limit": 1000 * ones, "array": arrays})
    model, rng = RunTimes(jobs, np.arange(9) < 6), np.random.default_rng(0)
    assert {tuple(model.draw(np.arange(6, 9), rng)) for _ in range(30)} == {(100,) * 3, (900,) * 3}


def test_arrivals_keep_their_hours_and_their_weekends():
    monday = 1_704_067_200
    submit = np.array([monday + day * DAY + 9 * 3600 for day in range(28) if day % 7 < 5], dtype=float)
    now = monday + 28 * DAY
    _, times, _, end = Arrivals(submit, monday, now, now).draw(10, np.random.default_rng(0))
    assert times.tolist() == (submit[:10] + 28 * DAY).tolist()
    assert end >= times[-1]


def test_a_short_history_keeps_its_rate_and_a_longer_draw_extends_a_shorter():
    arrivals = Arrivals(np.arange(0.0, 8000, 10), 0, 8000, 8000)
    short, long = (arrivals.draw(count, np.random.default_rng(0))[1] for count in (150, 3000))
    assert long[-1] - 8000 == pytest.approx(30_000, rel=0.01)
    assert short.tolist() == long[:150].tolist()
