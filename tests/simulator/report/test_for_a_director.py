"""What the top of a page says, and how its numbers are written."""

import pytest

from simulator import compare, load_result, plots, run, sweep
from simulator.display.metrics import Catalog, format_range, format_relative, format_value
from simulator.report.cautions import in_full, merged_cautions
from simulator.report.changes import changes_from_baseline
from simulator.report.public import page_of
from simulator.report.tables import Table

# Three GPU jobs of 100 s, in two accounts, on one GPU.
GPU_SITE = {
    "workload": {
        "jobs": [{"cores": 1, "gpus": 1, "run": 100, "account": name, "qos": name} for name in "aab"],
        "transforms": [{"scale_load": 1.5}],
    },
    "cluster": {
        "shared": True,
        "groups": [{"name": "g", "nodes": 1, "cores": 4, "gpus": 1}],
        "power": {"idle": 1000, "busy": 5000},
    },
}


def rows_by_title(page):
    return {part.title: part.rows for parts in page.sections.values() for part in parts if isinstance(part, Table)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (format_relative(0.123), "+12.3%"),
        (format_relative(2664.6), "2,666 times"),
        (format_value(253 * 86400, "seconds"), "253 days"),
        (format_value(5.4e9, "joules"), "1.50 MWh"),
        (format_value(45_000, "core-seconds"), "12.5 core-hours"),
        (format_range(-30, 720, "seconds", signed=True), "-0.5 to +12.0 min"),
        (format_range(-0.01, 0.02, "share", signed=True), "-1.00 to +2.00 pt"),
        (Catalog.of().label("resources.partitions.a.b.gpus.utilization"), "Partition a.b: GPUs in use"),
        (Catalog.of().format("resources.gpus.types.a100.utilization", 0.5), "50.0%"),
    ],
)
def test_numbers_are_written_for_people(text, expected):
    assert text == expected


def test_cautions_are_merged_and_their_advice_is_kept_for_the_end():
    warnings = [
        'Under "a": It is empty for 3.0 h. Measure the rest with --set metrics.window.start=5',
        'Under "b": It is empty for 2.1 d. Measure the rest with --set metrics.window.start=9',
        "There may be downtime (try --infer-outages). Do not rely on it. Lower compare.shake.",
        "Nothing to do here.",
    ]
    assert merged_cautions(warnings) == [
        'Under "a": It is empty for 3.0 h. Likewise in 1 more case.',
        "There may be downtime. Do not rely on it.",
        "Nothing to do here.",
    ]
    assert in_full(warnings) == warnings[:3]


def test_a_changed_setting_is_said_in_words():
    machine = {"groups": [{"nodes": 2}]}
    before = {"cluster": machine, "policy": "easy", "limits": {"overrun": "kill"}}
    after = {"cluster": machine, "policy": {"name": "slurm", "bf_window": 600.0}}
    assert changes_from_baseline(before, after) == (
        "the policy is slurm, not easy; policy.bf_window is 10.0 min; limits.overrun is no longer set"
    )
    assert changes_from_baseline(before, before) == "nothing"


def test_a_stored_run_shows_its_gpus_power_and_accounts(tmp_path):
    run(GPU_SITE, {"policy": {"name": "power-cap", "watts": 2500}}).save(tmp_path)
    result = load_result(tmp_path)
    page, drawn = page_of(result), plots(result)
    assert (page.chart.name, page.changes) == ("resources", ["In this run, the load is scaled to 1.5 times the log's."])
    assert "The machine used 166.7 Wh, with a peak of 2.00 kW." in page.finding
    assert ("GPUs in use", "100.0%") in page.key_metrics
    assert rows_by_title(page)["Waits by QOS"][0][3:7] == ("50.0 s", "50.0 s", "95.0 s", "100.0 s")

    def top(axes):
        return axes.collections[0].get_paths()[0].vertices[:, 1].max()

    assert [top(axes) for axes in drawn["resources"].axes] == pytest.approx([0.25, 1])
    assert (top(drawn["power"].axes[0]), drawn["power"].axes[0].patches[0].get_data().values) == (2, [2.5])
    assert [axes.get_title("left") for axes in drawn["shares"].axes] == ["b", "a"]


def test_the_report_on_buying_gpu_nodes_shows_the_gpus():
    variants = {"today": {}, "more": {"cluster.groups[0].nodes": 3}}
    page = page_of(compare(GPU_SITE, variants=variants, replications=1, workers=1))
    assert page.question == "What changes with more in place of today?"
    assert "3 nodes with 12 cores and 3 GPUs, in place of 1 node with 4 cores and 1 GPU" in page.changes[0]
    assert page.changes[1] == "In every variant, the load is scaled to 1.5 times the log's."
    assert [bar.get_width() for bar in page.chart.figure.axes[0].patches] == [100, 0]
    tables = rows_by_title(page)
    assert ("GPUs in use", "100.0%", "100.0%") in [row[:3] for row in tables["more against today"]]
    assert tables["Other waits by account, from today to more"][0] == (
        "a",
        "50.0 → 0.0 s",
        "95.0 → 0.0 s",
        "100.0 → 0.0 s",
    )


def test_a_sweep_gives_the_waits_of_each_account():
    page = page_of(sweep(GPU_SITE | {"sweep": {"cluster.groups[0].nodes": [1, 2]}}, workers=1))
    assert rows_by_title(page)["Longest wait by account"] == [("1", "100.0 s", "200.0 s"), ("2", "0.0 s", "100.0 s")]
    assert page.changes[0] == "cluster.groups[0].nodes takes the values 1, 2."
