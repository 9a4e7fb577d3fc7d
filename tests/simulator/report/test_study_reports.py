"""Reports on comparisons and sweeps."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from simulator.report.comparison_report import comparison_page
from simulator.report.public import figures, write_report
from simulator.report.sweep_plots import Grid, sweep_figure
from simulator.report.sweep_report import sweep_page
from simulator.report.tables import Table
from simulator.studies.compare.run import compare
from simulator.studies.sweep.result import Sweep
from tests.simulator.report.pages import ParsedPage, words_in

# On one node, fifo gives waits of 0, 100 and 110 s, and sjf gives 30, 0 and 10 s.
THREE_JOBS = {
    "workload": {"jobs": [{"nodes": 1, "run": run, "user": f"u{run}"} for run in (100, 10, 20)]},
    "cluster": {"nodes": 1},
}


def tables_of(page):
    return {part.title: part for parts in page.sections.values() for part in parts if isinstance(part, Table)}


@pytest.fixture(scope="module")
def comparison():
    return compare(THREE_JOBS, ["fifo", "sjf"], replications=1, workers=1)


def test_a_comparison_gives_its_finding_and_who_gains(comparison, tmp_path):
    write_report(comparison, tmp_path / "report.html")
    page = ParsedPage(tmp_path / "report.html")
    assert page.text.index(comparison.finding) < page.text.index("How far to trust it")
    assert page.row("Mean wait") == ["70.0 s", "13.3 s", "-56.7 s", "", "no interval"]
    assert page.row("u100")[:4] == ["1", "0.0 s", "30.0 s", "+30.0 s"]
    assert page.row("u20")[:4] == ["1", "110.0 s", "10.0 s", "-100.0 s"]


def test_changes_are_drawn_as_shares_of_the_baseline(comparison):
    intervals = comparison.differences.assign(low=-63.0, high=-35.0)
    axes = figures(replace(comparison, differences=intervals))["changes"].axes[0]
    assert axes.get_yticklabels()[0].get_text() == "Mean wait"
    assert axes.lines[0].get_xdata()[0] == pytest.approx(40 / 210 - 1)
    assert axes.collections[0].get_segments()[0][:, 0] == pytest.approx([-0.9, -0.5])


def test_a_figure_that_only_one_variant_has_is_shown():
    comparison = compare(THREE_JOBS, ["easy", "ceil"], replications=1, workers=1)
    rows = tables_of(comparison_page(comparison))["Other metrics that differ under ceil"].rows
    assert ("CEIL: postponed jobs", "") in [row[:2] for row in rows]


def test_many_variants_are_all_listed_and_the_best_shown_in_full():
    variants = {f"{nodes} nodes": {"cluster.nodes": nodes} for nodes in range(1, 11)}
    config = {"workload": {"jobs": [{"nodes": 1, "run": 10, "repeat": 11}]}, "compare": {"variants": variants}}
    tables = tables_of(comparison_page(compare(config, replications=1, workers=1)))
    assert len(tables["The variants"].rows) == 10
    assert "the 7 with the lowest mean wait" in tables["The variants"].note
    in_full = [title for title in tables if "nodes against" in title]
    assert in_full == [f"{n} nodes against 1 nodes" for n in range(4, 11)]


def sweep_of(values, wait, error=lambda *_: ""):
    points = list(product(*values.values()))
    table = pd.DataFrame(points, columns=list(values))
    errors = [error(*point) for point in points]
    waits = np.where(errors, np.nan, [wait(*point) for point in points])
    others = dict.fromkeys(("p95_wait", "mean_bounded_slowdown", "utilization", "makespan"), waits * 0 + 1)
    return Sweep("The finding.", list(values), table.assign(mean_wait=waits, **others, error=errors), {}, [], [])


def test_a_sweep_averages_over_seeds_and_leaves_out_failed_points(tmp_path):
    sweep = sweep_of(
        {"policy": ["a", "b"], "cluster.nodes": [8, 4], "seed": [1, 2, 6]},
        wait=lambda policy, nodes, seed: (10 if policy == "a" else 20) * 8 / nodes + seed,
        error=lambda *point: "It broke." * (point == ("b", 4, 6)),
    )
    write_report(sweep, tmp_path / "report.html")
    page = ParsedPage(tmp_path / "report.html")
    assert page.row("a", "8")[:2] == ["3", "13.0 s"]
    assert page.row("b", "4")[:2] == ["2", "41.5 s"]
    assert page.row("b", "4", "6") == ["It broke."]
    assert "1 point failed" in page.text

    axes = figures(sweep)["mean_wait"].axes[0]
    lines = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
    assert lines == {"a": [[4, 23], [8, 13]], "b": [[4, 41.5], [8, 23]]}
    assert axes.collections[0].get_segments()[0].tolist() == [[4, 21], [4, 26]]


def test_a_large_sweep_says_what_it_leaves_out():
    sweep = sweep_of({"x": range(50), "y": range(40)}, wait=lambda x, y: 100.0 - x - y)
    table = tables_of(sweep_page(sweep))["Main metrics"]
    assert (len(table.rows), table.rows[0][:3]) == (100, ("49", "39", "12.0 s"))
    assert "100 of 2,000 settings" in table.note
    figure, caption = sweep_figure(Grid.of(sweep), "mean_wait")
    labels = [line.get_label() for line in figure.axes[0].lines]
    assert (len(labels), labels[0], labels[-1]) == (8, "39", "0")
    assert "Of the 40 settings of y, 8 are shown" in caption


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [{"seed": [1, 2]}, {"policy": ["a"]}, {"x": [1, 10, 100]}, {"on": [True, False]}])
def test_sweeps_of_one_key_with_no_wait_are_drawn(values):
    figure = figures(sweep_of(values, wait=lambda _: 0.0))["mean_wait"]
    figure.draw_without_rendering()
    assert {str(value) for value in next(iter(values.values()))} <= words_in(figure)
