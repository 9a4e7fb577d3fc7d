import json
from pathlib import Path

import pytest

from simulator import run

KEYS = ("idle_spells", "idle_spell_core_hours", "idle_spell_share", "idle_spell_gain")
# 7 of 32 cores are busy for 10 h, which leaves room for three jobs of 8 and a core for the system.
WORKED = pytest.approx([3, 240, 240 / 320, 240 / 70])


@pytest.fixture
def survey(schedsim):
    def run(header, rows, *arguments, status=0):
        Path("samples.csv").write_text("\n".join([header, *rows]))
        result = schedsim("survey", "samples.csv", "--json", *arguments, status=status)
        return result.stderr if status else json.loads(result.stdout)

    return run


def test_a_run_s_survey_is_a_share_of_the_hosts_cpu_hours():
    config = {
        "workload": {"jobs": [{"cores": 32, "run": "10h"}]},
        "cluster": {"shared": True, "nodes": 1, "cores_per_node": 32},
        "slowdown": {"model": "cpu", "efficiency": 7 / 32},
    }
    section = run(config).summary["cpu_sharing"]
    assert [section[key] for key in KEYS] == WORKED


@pytest.mark.parametrize(
    ("header", "row", "arguments"),
    [
        ("host,time,cores,utilization", "a,2024-01-01 {:02}:00,32,0.21875", ()),
        ("Timestamp;Node;CPU idle (%)", "2024-01-01T{:02}:00:00Z;a;78,1250", ("--cores-per-node", 32)),
        ("host,time,cpus,busy_cores", "a,2024-01-01 {:02}:00,32,7", ()),
        ("host,time,cpus,idle_cores", "a,2024-01-01 {:02}:00,32,25", ()),
    ],
)
def test_samples_give_the_same_survey_in_any_order(survey, header, row, arguments):
    document = survey(header, [row.format(hour) for hour in reversed(range(10))], *arguments)
    assert [document[key] for key in KEYS] == WORKED


def test_a_busy_sample_or_a_gap_ends_a_spell_and_a_gap_is_not_counted(survey):
    rows = [f"busy,{3600 * hour},16,{0.9 if hour == 9 else 0.25}" for hour in range(12)]
    rows += [f"gap,{3600 * hour},16,0.25" for hour in (*range(6), *range(20, 26))] + ["gap,36000,16,NaN"]
    document = survey("host,time,cores,utilization", rows)
    assert [(row["host"], row["idle_spell_core_hours"]) for row in document["by_host"]] == [("busy", 72), ("gap", 0)]
    assert document["idle_spell_share"] == 72 / (2 * 12 * 16)
    assert survey("host,time,cores,utilization", rows, "--length", "6h")["idle_spells"] == 3


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("host,time,utilization", ["a,0,0.5"], "--cores-per-node"),
        ("host,time,cores,utilization", ["a,0,8,50"], "line 2: 50 is more than all of 8 cores"),
        ("host,time,cores,utilization", ["a,0,8,0.5", "a,0,8,0.6"], "lines 2 and 3"),
        ("host,time,cores,utilization", ["a,noon,8,0.5"], "line 2: 'noon' is not a date"),
        ("host,time,cores,utilization", ["a,45306.25,8,0.5"], "a spreadsheet's number for a date"),
        ("host,time,cores,utilization", ["a,0,8,NaN"], "no value in its column"),
        ("host,time,cores,utilization", ["a,0,8,0.5"], "covers no time"),
    ],
)
def test_bad_samples(survey, header, rows, message):
    assert message in survey(header, rows, status=2)
