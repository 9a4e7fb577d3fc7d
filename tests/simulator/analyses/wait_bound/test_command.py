import json
from pathlib import Path

import numpy as np
import pytest

from workloads import Workload
from workloads.writers import write_trace


def write_log(name, waits, *, nodes=1, queue="1"):
    """Jobs so far apart that each wait is known before the next submission."""
    count = len(waits)
    submit = np.arange(count) * 100_000
    columns = {"submit": submit, "recorded_start": submit + waits, "run": np.ones(count)}
    columns |= {"nodes": np.resize(nodes, count), "queue": np.resize(queue, count)}
    write_trace(Workload.from_columns(columns, machine_nodes=128), Path(name))


@pytest.fixture
def bound(schedsim):
    return lambda *arguments: json.loads(schedsim("wait-bound", *arguments, "--json").stdout)


def test_the_bound_of_100_waits_is_the_99th(bound, schedsim):
    write_log("a.swf", np.arange(100, 0, -1))
    assert (bound("a.swf")["bound"], bound("a.swf")["median"]) == (99, 50.5)
    assert "coverage" not in bound("a.swf")
    assert "95% of waits are within 99.0 s" in schedsim("wait-bound", "a.swf").stdout
    # P(Binomial(100, 0.5) ≤ 58) is 0.956, and P(≤ 57) is 0.933.
    assert bound("a.swf", "--quantile", 0.5)["bound"] == 59


def test_a_worked_backtest(bound):
    write_log("a.swf", [10] * 59 + [5, 20, 10, 40])  # the last four get the bounds 10, 10, 20 and 20
    found = bound("a.swf", "--backtest")
    assert [found[key] for key in ("judged", "not_judged", "coverage", "median_bound")] == [4, 59, 0.5, 15]
    assert found["tightness"] == (0.5 + 1 + 0.5 + 1) / 4


def test_each_queue_and_size_class_has_its_own_history(bound):
    write_log("a.swf", np.resize([10, 20, 30, 40, 50], 300), nodes=[4, 5, 64, 65, 4], queue=["1", "1", "1", "1", "2"])
    classes = [(row["queue"], row["size_class"], row["bound"]) for row in bound("a.swf")["classes"]]
    assert classes == [("1", "1-4", 10), ("1", "5-16", 20), ("1", "17-64", 30), ("1", "65+", 40), ("2", "1-4", 50)]
    assert bound("a.swf", "--queue", 1, "--size", 16)["bound"] == 20
    assert bound("a.swf", "--size", 2)["bound"] == 50
    assert bound("a.swf", "--backtest")["judged"] == 5
    assert bound("a.swf", "--backtest", "--one-class")["judged"] == 241


def test_logs_and_sizes_are_ranked_by_the_worst_case_not_the_median(bound, schedsim):
    write_log("steady.swf", [100] * 60)
    write_log("erratic.swf", [1] * 59 + [900])
    write_log("new.swf", [1] * 5)
    found = bound("new.swf", "erratic.swf", "steady.swf")
    ranking = [(row["log"], row["bound"], row["median"]) for row in found["ranking"]]
    assert ranking == [("steady.swf", 100, 100), ("erratic.swf", 900, 1), ("new.swf", None, None)]
    assert found["bound"] == 100
    assert "too few jobs" in schedsim("wait-bound", "new.swf", "steady.swf").stdout
    write_log("sizes.swf", np.resize([70, 30], 120), nodes=[1, 100])
    assert [row["size_class"] for row in bound("sizes.swf", "--size", 1, "--size", 99)["ranking"]] == ["65+", "1-4"]


def test_too_little_history_gives_no_number(bound, schedsim):
    write_log("a.swf", [10] * 58)
    found = bound("a.swf", "--backtest")
    assert (found["bound"], found["coverage"], found["median_bound"]) == (None, None, None)
    assert "needs 59 waits, and there are 58" in schedsim("wait-bound", "a.swf", "--backtest").stderr
    assert bound("a.swf", "--size", 100, "--backtest")["bound"] is None


def test_a_simulated_run_serves_as_a_log_does(bound, schedsim):
    # One node, and 100 jobs of 10 s at once: they wait 0, 10, ... 990 s.
    write_trace(Workload.from_columns({"submit": [0] * 100, "run": [10] * 100, "nodes": [1] * 100}), Path("a.swf"))
    assert "start time" in schedsim("wait-bound", "a.swf", status=2).stderr
    schedsim("run", "--trace", "a.swf", "--nodes", 1, "--policy", "fifo", "--out", "run", "--no-report")
    assert bound("run")["bound"] == 980


def test_the_plot_keeps_names_as_text(schedsim):
    write_log("a.csv", np.arange(80), queue="$x^$ [red]")
    assert "$x^$ [red]" in schedsim("wait-bound", "a.csv", "--plot", "plots/backtest.png").stdout
    assert Path("plots/backtest.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--quantile", 95], "between 0 and 1"),
        (["--misses", 0], "--misses takes"),
        (["--queue", 11], "Did you mean '1'"),
        (["--plot", "plot.txt"], ".png"),
        (["--plot", "plot.png", "--size", 100], "nothing to plot"),
    ],
)
def test_bad_options(schedsim, arguments, message):
    write_log("a.swf", [10] * 70)
    assert message in schedsim("wait-bound", "a.swf", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("log", "plain_trial"),
    [
        ("KTH-SP2-1996-2", 126_120),
        ("Theta-2022", 477_460),
        ("SDSC-BLUE-2000-4.2-cln", None),
        ("UniLu-Gaia-2014-1", None),
    ],
)
def test_the_bounds_hold_on_real_logs(bound, shared, log, plain_trial):
    path = shared / f"traces/swf/{log}.swf.gz"
    found = bound(path, "--backtest")
    assert found["coverage"] >= 0.95
    if plain_trial:  # an independent implementation's median bound, with one class and three misses in a row
        assert found["median_bound"] <= 1.5 * plain_trial
        assert bound(path, "--backtest", "--one-class", "--misses", 3)["median_bound"] == plain_trial


def test_sizes_are_nodes_where_jobs_share_them(bound, schedsim):
    # Jobs of 1 node and 2 cores wait 10 s; those of 2 nodes and 192 cores, 500 s.
    rows = [f"{1000 * row},{'10,1,2' if row % 2 else '500,2,192'},5" for row in range(120)]
    Path("a.csv").write_text("\n".join(["submit,wait,nodes,cores,run", *rows]))
    (row,) = bound("a.csv", "--size", 2)["ranking"]
    assert (row["bound"], row["jobs"], row["size_unit"]) == (500, 120, "nodes")
    assert schedsim("wait-bound", "a.csv").stderr == ""
    write_log("b.swf", [10] * 60)
    assert "a.csv counts nodes; b.swf counts cores" in schedsim("wait-bound", "a.csv", "b.swf", "--size", 2).stderr


def test_reader_options_are_refused_for_a_folder(schedsim):
    assert "--timezone applies to a log" in schedsim("wait-bound", ".", "--timezone", "UTC", status=2).stderr
