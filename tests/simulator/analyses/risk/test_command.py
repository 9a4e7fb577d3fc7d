import json
from pathlib import Path

import pytest

HALF_OR_FULL = "efficiency,probability\n0.5,0.5\n1.0,0.5\n"


@pytest.fixture
def risk(schedsim):
    def run(*arguments, table=HALF_OR_FULL, slots="4-6", status=0):
        Path("h.csv").write_text(table, encoding="utf-8")
        return schedsim("risk", "--histogram", "h.csv", "--cores", 4, "--slots", slots, *arguments, status=status)

    return run


def test_rows_and_advice(risk):
    document = json.loads(risk("--json", "--max-risk", "20%").stdout)
    assert [row["overload_probability"] for row in document["rows"]] == pytest.approx([0, 6 / 32, 42 / 64])
    assert document["rows"][1]["throughput_gain"] == pytest.approx(0.91016 / 0.75 - 1, abs=1e-5)
    assert (document["most_slots"], document["time_weighted_most_slots"]) == (5, 4)
    # Overloaded, the demand is 4.5 five times in six and else 5: 14.6% over 4.
    assert document["sentence"] == (
        "5 slots on 4 cores give 21.4% more throughput, for 18.8% of jobs running about 14.6% slower."
    )


@pytest.mark.parametrize(
    ("slots", "advice"),
    [("4-6", "The most slots within a risk of 5%: 4"), ("5-6", "5 slots are not within"), ("4", "more may be")],
)
def test_the_advice_says_when_the_range_is_too_narrow(risk, slots, advice):
    assert advice in risk(slots=slots).stdout


@pytest.mark.parametrize(
    "table",
    [
        "\ufeffEfficiency;Probability\r\n0,5;0,5\r\n1;0,5\r\n",
        "My jobs\n\nprobability,efficiency\n50%,50%\n50%,100%\n",
        "Efficiency (%),count\n50,7\n100,3\n100,4\n",
    ],
)
def test_histograms_as_people_save_them(risk, table):
    assert risk("--json", table=table).stdout == risk("--json").stdout


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("0.5,0.5\n1,0.5\n", "needs a header"),
        ("efficiency,probability\n", "at least one row"),
        ("efficiency,probability\n0.5,0.5\n", "sum to 0.5"),
        ("efficiency,probability\n50,1\n", "line 2: the efficiency 50 is above 1"),
        ("efficiency,probability\n0.5,1.5\n1,-0.5\n", "line 3"),
        ("efficiency,probability\nnan,1\n", "line 2"),
        ("efficiency,probability\n0,1\n", "mean efficiency is 0"),
    ],
)
def test_bad_histograms(risk, table, message):
    assert message in risk(table=table, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "slots", "message"),
    [
        ([], "6-4", "--slots"),
        ([], "4-99999", "--slots"),
        (["--max-risk", "5"], "5", "--max-risk"),
        (["--simulate"], "600", "up to 512 slots"),
        (["--per-job"], "5", "applies to a log"),
        (["--trace", "h.csv"], "5", "one of --trace"),
        (["--measured", "h.csv"], "4-6", "--measured-slots"),
    ],
)
def test_bad_options(risk, arguments, slots, message):
    assert message in risk(*arguments, slots=slots, status=2).stderr


def test_a_measured_histogram_is_set_beside_the_model(risk):
    # Four slots ask for 2 to 4 cores, with chances 1, 4, 6, 4, 1 in 16; those between two bins are split.
    Path("m.csv").write_text("utilization,probability\n0.5,0.5\n0.75,0\n1,0.5\n")
    measured = json.loads(risk("--json", "--measured", "m.csv", slots="4").stdout)["measured"]
    assert [one["model"] for one in measured["bins"]] == pytest.approx([3 / 16, 10 / 16, 3 / 16])
    assert (measured["model_mean"], measured["largest_gap"]) == pytest.approx((0.75, 5 / 16))


def test_simulation_and_plot(risk):
    Path("m.csv").write_text("utilization,probability\n1,1\n")
    table = "efficiency,probability\n0.9,1\n"
    result = risk("--simulate", "--plot", "r.svg", "--measured", "m.csv", table=table, slots="5")
    assert result.stdout.count("100.00% ± 0.00%") == 2
    assert "<svg" in Path("r.svg").read_text()


def test_a_log_with_parallel_jobs_gets_a_warning_and_one_without_cpu_times_an_error(schedsim):
    arguments = ["risk", "--trace", "log.csv", "--cores", 4, "--slots", 5, "--json"]
    Path("log.csv").write_text("submit,run,cores,cpu_time\n0,10,4,20\n0,10,1,10\n")
    result = schedsim(*arguments)
    assert json.loads(result.stdout)["mean_efficiency"] == pytest.approx(0.6)
    assert "Parallel jobs hold 80%" in result.stderr
    assert json.loads(schedsim(*arguments, "--per-job").stdout)["warnings"] == []
    Path("log.csv").write_text("submit,run,cores\n0,10,4\n")
    assert "records no CPU time" in schedsim(*arguments, status=2).stderr


@pytest.mark.parametrize(("cpu_time", "warning"), [(640, "counts cores, not nodes"), (0.01, "almost no CPU")])
def test_implausible_cpu_times_get_a_warning(schedsim, cpu_time, warning):
    Path("log.csv").write_text(f"submit,run,nodes,cpu_time\n0,10,1,{cpu_time}\n")
    assert warning in schedsim("risk", "--trace", "log.csv", "--cores", 4, "--slots", 5).stderr


def test_several_files_make_one_log(schedsim):
    Path("a.csv").write_text("submit,run,cores,cpu_time\n0,10,1,10\n")
    Path("b.csv").write_text("submit,run,cores,cpu_time\n5,30,1,6\n")
    result = schedsim("risk", "--trace", "a.csv", "--trace", "b.csv", "--cores", 4, "--slots", 5, "--json")
    assert json.loads(result.stdout)["mean_efficiency"] == pytest.approx(16 / 40)
