import base64
import subprocess
import sys

import numpy as np
import pytest

from simulator import load_result, run, simulate
from simulator.config.examples import example_config
from simulator.core.metric import Metric
from simulator.display.metrics import Catalog
from simulator.report.findings import fidelity_sentence, run_finding
from simulator.report.public import figures, write_report
from simulator.report.run_report import run_page
from simulator.report.tables import section_tables
from tests.simulator.report.pages import ParsedPage
from tests.support import jobs
from workloads import InputError

HOUR = 3600


@pytest.fixture(scope="module")
def result():
    """The worked drain, whose large job waits 3 h here and 6 h in the record; and a job that cannot fit."""
    hours, starts = np.array([[1, 2, 3, 2, 1], [0, 0, 0, 6, 8]]) * HOUR
    workload = jobs([0] * 5, hours, [4, 3, 3, 10, 11], recorded_start=starts, user=list("aabbb"))
    return simulate(workload, cluster={"nodes": 10}, settings={"metrics.drain": {"threshold": 9, "large": 5}})


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    run_page(result).write(folder)
    return folder


def test_the_finding_comes_first_and_then_the_sections(folder):
    page = ParsedPage(folder / "report.html")
    assert page.headings[:5] == ["How far to trust it", "Metrics", "Who waits", "Plots", "What was skipped or assumed"]
    top = page.text.partition(page.headings[0])[0]
    assert "ran 4 jobs in 5.0 h, at a utilization of 78.0%" in top  # 39 of 50 node-hours
    assert "waited 45.0 min on average: half started at once" in top
    assert "5 jobs read: 1 rejected" in top
    assert top.index("How does easy serve workload on 10 nodes?") < top.index("ran 4 jobs") < top.index("Caution.")
    assert "This run is far from the log" in top
    assert "--infer-outages" not in top
    assert "--infer-outages" in page.text.rpartition(page.headings[-1])[2]


def test_the_tables_hold_the_worked_figures(folder):
    page = ParsedPage(folder / "report.html")
    assert "45.0 min, is 50% below the 90.0 min" in page.text
    assert page.row("5-16", "1")[:3] == ["6.0 h", "3.0 h", "-50%"]
    assert page.row("Drain loss")[0] == "18.8%"  # 9/48
    assert page.row("b")[:3] == ["2", "74.4%", "90.0 min"]  # 29 of 39 node-hours
    assert "9 node-hours short of the threshold before large jobs" in page.text


def test_the_page_holds_all_that_it_needs(folder):
    page = ParsedPage(folder / "report.html")
    images = [attributes for tag, attributes in page.tags if tag == "img"]
    files = {path.stem: path.read_bytes() for path in folder.glob("*.png")}
    assert set(files) == {"fidelity", "utilization", "waits", "gantt", "drain"}
    assert {base64.b64decode(image["src"].partition(",")[2]) for image in images} == set(files.values())
    assert all(image["alt"] for image in images)
    addresses = [value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")]
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert not any(word in (folder / "report.html").read_text() for word in ("<script", "url(", "@import"))


def test_a_stored_result_gives_the_same_plots(result, folder, tmp_path):
    result.save(tmp_path)
    write_report(load_result(tmp_path), tmp_path / "new" / "again.html")
    again, first = ParsedPage(tmp_path / "new" / "again.html"), ParsedPage(folder / "report.html")
    assert (again.tags, again.rows) == (first.tags, first.rows)


@pytest.mark.filterwarnings("error")
def test_one_job_of_no_length_has_a_report(tmp_path):
    write_report(simulate(jobs([5], [0], [1]), cluster={"nodes": 1}), tmp_path / "report.html")
    text = ParsedPage(tmp_path / "report.html").text
    assert "ran 1 job in 0.0 s" in text
    assert "No job had to wait." in text
    assert "no recorded start times" in text


def test_many_jobs_and_long_names_make_a_small_page(tmp_path):
    count, rng = 10_000, np.random.default_rng(1)
    users = [f"{number}{'x' * 3000}" for number in range(5000)] * 2
    workload = jobs(np.arange(count) * 50, rng.integers(1, 900, count), rng.integers(1, 9000, count), user=users)
    write_report(simulate(workload, cluster={"nodes": 93_312}), tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1_500_000
    assert "The 15 of 5,000 users with most jobs" in ParsedPage(tmp_path / "report.html").text


def test_the_sections_and_plots_of_policies_and_models_are_shown():
    tables = {table.title: dict(table.rows) for table in section_tables(run(example_config("ceil-example")).summary)}
    assert tables["Contention"]["Slowed jobs"] == "0"
    assert tables["CEIL"]["Postponable jobs"] == "0"
    cluster = {"nodes": 1, "cores_per_node": 1, "shared": True, "slot_ratio": 2}
    overloaded = simulate(
        jobs([0, 0], [10, 10], [1, 1], cores=[1, 1], cpu_time=[10, 10]), cluster=cluster, slowdown="cpu"
    )
    assert {"cpu_use", "cpu_slowdown"} <= set(figures(overloaded))


def test_the_finding_says_when_a_window_was_measured():
    result = simulate(jobs([0, 10, 90], [10] * 3, [1] * 3), cluster={"nodes": 1}, settings={"metrics.window.end": 40})
    assert run_finding(result.summary)[0] == (
        "In the 40.0 s that were measured, the simulated machine got 2 jobs and had a utilization of 50.0%."
    )


@pytest.mark.parametrize(
    ("recorded", "error", "words"), [(10, 2, "200% above the 10.0 s"), (30, 0, "within 1% of"), (0, None, "no waiting")]
)
def test_fidelity_in_words(recorded, error, words):
    figures = {"simulated_mean_wait": 30, "recorded_mean_wait": recorded, "mean_wait_relative_error": error}
    assert words in fidelity_sentence(figures)


def test_a_metric_prints_by_its_declared_unit_and_never_by_its_name():
    declared = {"x.lost": vars(Metric("lost", "kWh", "energy lost")), "x.delay": vars(Metric("delay", "seconds"))}
    section = {"energy_loss": 5400, "mean_wait": 90.5, "lost": 5400, "delay": 5400, "tiny": 0.0004}
    [table] = section_tables({"x": section, "declared_metrics": declared})
    assert dict(table.rows) == {
        "Energy loss": "5,400",
        "Mean wait": "90.50",
        "Energy lost": "5,400 kWh",
        "Delay": "90.0 min",
        "Tiny": "0.0004",
    }


def test_built_in_metrics_and_those_of_older_results_have_labels_and_units():
    catalog = Catalog.of()
    assert [catalog.label(key) for key in ("jobs.rejected", "ceil.mean_wait")] == ["Jobs rejected", "CEIL: mean wait"]
    keys = ("jobs.rejected", "mean_bounded_slowdown", "pilots.idle_share")
    assert [catalog.format(key, 3.0) for key in keys] == ["3", "3.00", "300.0%"]
    assert catalog.format_change("utilization", 0.015) == "+1.50 pt"
    assert catalog.format_change("mean_wait", -600) == "-10.0 min"


def test_wrong_arguments_are_refused(result, tmp_path):
    with pytest.raises(InputError, match="load_result"):
        figures("results/run")
    with pytest.raises(InputError, match=r"End the name in \.html"):
        write_report(result, tmp_path / "summary.json")


def test_the_terminal_summary_loads_no_heavy_library():
    heavy = "{'matplotlib', 'pandas', 'scipy', 'jinja2'}"
    code = f"import sys, simulator.cli.summary_tables; sys.exit(len({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
