"""The replay beside the record, and inferred outages."""

import pytest

from simulator import simulate
from simulator.metrics.fidelity import fidelity
from simulator.metrics.outages import empty_spells
from simulator.metrics.window import Window
from simulator.report.fidelity_plot import fidelity_figure
from tests.support import jobs, starts
from workloads import InputError, read_trace
from workloads._common.units import DAY, HOUR

NAN = float("nan")


def fifo(workload, nodes=4, **settings):
    return simulate(workload, "fifo", cluster={"nodes": nodes}, settings=settings)


def four_jobs():
    """FIFO gives waits of 0, 100, 200 and 200; the record has 0, 300, 100 and none."""
    return fifo(jobs([0] * 4, [100] * 4, [4, 4, 1, 1], recorded_start=[0, 300, 100, NAN], queue=list("abbb"))).schedule


def test_the_figures_of_a_worked_case():
    figures = fidelity(four_jobs())
    assert figures["jobs"] == 3
    assert figures["recorded_mean_wait"] == pytest.approx(400 / 3)
    assert figures["simulated_mean_wait"] == 100
    assert figures["mean_wait_relative_error"] == pytest.approx(-0.25)
    assert figures["median_start_error"] == 100
    assert figures["moving_mean_relative_error"] is None
    assert {name: group["mean_wait_relative_error"] for name, group in figures["by_size"].items()} == pytest.approx(
        {"1": 1, "2-4": -2 / 3}
    )
    assert figures["by_queue"]["a"]["mean_wait_relative_error"] is None
    assert figures["by_queue"]["b"]["recorded_median_wait"] == 200


def test_without_recorded_starts_there_is_nothing_to_compare():
    schedule = fifo(jobs([0], [10], [1])).schedule
    assert fidelity(schedule) is None
    assert fidelity_figure(schedule) is None
    assert fidelity(four_jobs(), Window(1, 2)) is None


def test_the_moving_mean_sees_errors_that_cancel_in_the_mean():
    # Each day's second job waits 100 s in the replay. The record has 0 s for 60 days, then 200 s for 60.
    submit = [day * DAY for day in range(120) for _ in range(2)]
    recorded = [time + 200 * (row % 2) * (row >= 120) for row, time in enumerate(submit)]
    figures = fidelity(fifo(jobs(submit, [100] * 240, [4] * 240, recorded_start=recorded)).schedule)
    assert figures["mean_wait_relative_error"] == 0
    recorded_means = [100 * min(14, max(0, first + 14 - 60)) / 14 for first in range(106)]
    expected = sum(abs(50 - mean) for mean in recorded_means) / sum(recorded_means)
    assert figures["moving_mean_relative_error"] == pytest.approx(expected)
    assert "errors cancel" in figures["warnings"][0]


@pytest.mark.parametrize(
    ("recorded", "columns", "words"),
    [
        ([0, 5000], {}, ["80% below", "--infer-outages", "holds and dependencies", "on purpose"]),
        ([0, 5000], {"eligible": [0, 5000]}, ["1 jobs started before they were eligible"]),
        ([4000, 5000], {}, ["before the log's first start"]),
        ([0, 0], {}, ["far above", "200% of this machine", "--nodes"]),
    ],
)
def test_a_replay_that_is_far_off_says_so_with_causes(recorded, columns, words):
    summary = fifo(jobs([0, 0], [1000, 1000], [4, 4], recorded_start=recorded, **columns)).summary
    [warning] = [text for text in summary["warnings"] if text.startswith("This run is far from the log")]
    assert [word for word in words if word not in warning] == []


@pytest.mark.parametrize(("run", "recorded"), [(1000, 1200), (10, 20)])
def test_a_small_difference_draws_no_warning(run, recorded):
    assert fifo(jobs([0, 0], [run, run], [4, 4], recorded_start=[0, recorded])).summary["warnings"] == []


def test_the_plot_shows_both_waits_by_size():
    [axes] = fidelity_figure(four_jobs()).axes
    assert [bar.get_height() for bar in axes.patches] == [100, 150, 200, 50]


def test_the_plot_shows_the_moving_means():
    submit = [day * DAY for day in range(100)]
    schedule = fifo(jobs(submit, [10] * 100, [1] * 100, recorded_start=[time + 30 for time in submit])).schedule
    recorded, simulated = fidelity_figure(schedule).axes[0].lines
    assert (set(recorded.get_ydata()), set(simulated.get_ydata())) == ({30}, {0})


def with_downtime(**columns):
    """The machine is empty from 1 h. Job 2 comes at 2 h and starts at 5 h; job 3 waits half an hour."""
    return jobs([0, 2 * HOUR, 7 * HOUR], [HOUR] * 3, [1] * 3, recorded_start=[0, 5 * HOUR, 7.5 * HOUR], **columns)


def test_an_outage_lasts_while_an_eligible_job_waits_on_an_empty_machine():
    assert empty_spells(with_downtime()) == [(2 * HOUR, 5 * HOUR)]
    assert empty_spells(with_downtime(eligible=[0, 5 * HOUR, 0])) == []


def test_the_time_before_the_first_start_is_no_outage():
    assert empty_spells(jobs([0], [10], [1], recorded_start=[DAY])) == []


def test_inferred_outages_delay_the_replay_and_are_reported():
    result = fifo(with_downtime(), infer_outages=True)
    assert starts(result) == [0, 5 * HOUR, 7 * HOUR]
    assert any(line.startswith("Inferred 1 outage, 3.0 h") for line in result.summary["assumed"])


def test_outages_cannot_be_inferred_without_starts():
    with pytest.raises(InputError, match="records no start times"):
        fifo(jobs([0], [10], [1]), infer_outages=True)


@pytest.mark.parametrize(
    ("log", "infer", "error"),
    [("swf/KTH-SP2-1996-2.swf.gz", False, -0.55), ("csv/lumos-theta-2023.csv.gz", True, -0.33)],
)
def test_real_logs_are_as_far_off_as_in_an_independent_trial(shared, log, infer, error):
    summary = simulate(read_trace(shared / "traces" / log), "easy", settings={"infer_outages": infer}).summary
    assert summary["fidelity"]["mean_wait_relative_error"] == pytest.approx(error, abs=0.01)
