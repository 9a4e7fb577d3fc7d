import json
from itertools import product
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
        (["--measured-slots", "4"], "4-6", "names each job's hosts"),
        (["--load-threshold", "75"], "5", "0.25 or 25%"),
        (["--load-threshold", "1"], "4-400", "Narrow --slots"),
    ],
)
def test_bad_options(risk, arguments, slots, message):
    assert message in risk(*arguments, slots=slots, status=2).stderr


def test_a_measured_histogram_is_set_beside_the_model(risk):
    # Four slots ask for 2 to 4 cores, with chances 1, 4, 6, 4, 1 in 16; those on an edge go where they agree best.
    Path("m.csv").write_text("utilization,probability\n0.5,0.5\n0.75,0\n1,0.5\n")
    measured = json.loads(risk("--json", "--measured", "m.csv", slots="4").stdout)["measured"]
    assert [one["model"] for one in measured["bins"]] == pytest.approx([5 / 16, 6 / 16, 5 / 16])
    assert (measured["model_mean"], measured["largest_gap"]) == pytest.approx((0.75, 3 / 16))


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


@pytest.mark.parametrize("shares", ["0,0.25,0,0.5,0,0.25", "0.25,0,0,0.5,0,0.25"])
def test_a_value_on_the_edge_of_two_bins_is_no_gap_in_either(schedsim, shares):
    Path("h.csv").write_text(HALF_OR_FULL)  # two slots use 50, 75 or 100% of two cores
    rows = [f"{centre}%,{share}" for centre, share in zip(range(45, 100, 10), shares.split(","), strict=True)]
    Path("m.csv").write_text("\n".join(["utilization,probability", *rows]))
    result = schedsim("risk", "--histogram", "h.csv", "--cores", 2, "--slots", 2, "--measured", "m.csv", "--json")
    assert json.loads(result.stdout)["measured"]["largest_gap"] == pytest.approx(0)


def test_a_failed_check_takes_back_the_advice(risk):
    Path("m.csv").write_text("utilization,probability\n5%,0.5\n15%,0.5\n25%,0\n")  # the dice give at least 50%
    arguments = "--measured", "m.csv", "--measured-slots", 4
    text = risk(*arguments).stdout
    assert "No advice: the model misses the measured utilization by 100 points" in text
    assert "within a risk" not in text
    assert "more throughput" not in text
    assert json.loads(risk(*arguments, "--json").stdout)["most_slots"] is None
    assert json.loads(risk(*arguments, "--json", "--max-gap", "100%").stdout)["most_slots"] == 4


def log_with_hosts(schedsim, efficiencies_by_host, *arguments):
    """Each host runs its four one-core jobs side by side, 30 times over."""
    rows = [
        f"{100 * turn},{100 * turn},100,1,{100 * efficiency},n{host}"
        for turn in range(30)
        for host, efficiencies in enumerate(efficiencies_by_host)
        for efficiency in efficiencies
    ]
    Path("log.csv").write_text("\n".join(["submit,recorded_start,run,cores,cpu_time,recorded_hosts", *rows]))
    return json.loads(
        schedsim("risk", "--trace", "log.csv", "--cores", 4, "--slots", "4-6", "--json", *arguments).stdout
    )


def test_the_log_s_own_hosts_check_the_dice(schedsim):
    mixed = log_with_hosts(schedsim, list(product((0, 1), repeat=4)))
    assert (mixed["measured"]["largest_gap"], mixed["most_slots"]) == (pytest.approx(0), 5)
    lumped = log_with_hosts(schedsim, [(0, 0, 0, 0), (1, 1, 1, 1)])
    assert [one["measured"] for one in lumped["measured"]["bins"]] == [0.5, *[0] * 8, 0.5]
    assert (lumped["measured"]["largest_gap"], lumped["most_slots"]) == (pytest.approx(0.5 - 1 / 16), None)


def test_hosts_that_were_never_full_check_nothing(schedsim):
    document = log_with_hosts(schedsim, [(0, 1, 1)] * 4)
    assert "measured" not in document
    assert "not checked" in document["warnings"][0]


def test_steele_s_dice_miss_its_hosts(schedsim, shared):
    log = shared / "traces/pbs/purdue-steele-20100929.log.gz"
    arguments = "risk", "--trace", log, "--cores", 8, "--slots", "8-12", "--json"
    for source in ((), ("--measured", shared / "faults/runs/steele_measured.csv", "--measured-slots", 8)):
        document = json.loads(schedsim(*arguments, *source).stdout)
        assert (document["measured"]["largest_gap"], document["most_slots"]) == (pytest.approx(0.77, abs=0.02), None)


def test_a_load_threshold_stops_dispatch(risk):
    def rows(threshold, **how):
        return json.loads(risk("--json", "--load-threshold", threshold, **how).stdout)["rows"]

    # At 3 of 4 cores no job can add too much. Busy jobs start until the demand is above 4: five of them, not eight.
    assert [row["overload_probability"] for row in rows("75%")] == [0, 0, 0]
    (row,) = rows("1", table="efficiency,probability\n1,1\n", slots="8")
    assert (row["overload_probability"], row["overload_slowdown"]) == pytest.approx((1, 1.25))
    assert rows("2") == json.loads(risk("--json").stdout)["rows"]


def test_the_threshold_s_model_agrees_with_the_engine(risk):
    (row,) = json.loads(risk("--json", "--load-threshold", "90%", "--simulate", slots="6").stdout)["rows"]
    assert 0.1 < row["time_overloaded"] < 0.5  # it is 0.70 with no threshold
    assert row["time_overloaded"] == pytest.approx(row["simulated"]["time_overloaded"]["mean"], abs=0.03)
    assert row["time_weighted_cpu_utilization"] == pytest.approx(row["simulated"]["cpu_utilization"]["mean"], abs=0.005)
