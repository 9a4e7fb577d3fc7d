import json
from pathlib import Path

import pytest

from tests.workloads.readers.samples import NOON, SACCT_ROW, SLURM, SWF, sacct


def test_json(schedsim):
    Path("log").write_text(SWF + "3 20 0 50 2 -1 -1 2 40 -1 1 7 3 -1 1 -1 -1 -1\n4 9 0 -1 2" + " -1" * 13)
    facts = json.loads(schedsim("inspect", "log", "--json").stdout)
    expected = {
        "format": "swf",
        "jobs": {"read": 4, "usable": 3, "skipped": 1},
        "skipped": {"no run time": 1},
        "recorded_mean_wait": 5,
        "recorded_peak": {"nodes": None, "cores": 6},
        "machine": {"nodes": 4, "cores": 16},
        "span": {"first_submit": 0, "last_submit": 20},
        "run": {"min": 30, "median": 50, "mean": 60, "max": 100},
        "users": 2,
        "past_limit": 1,
        "no_limit": 1,
    }
    assert {key: facts[key] for key in expected} == expected


def test_text_shows_names_as_they_are(schedsim):
    Path("log").write_text(sacct({"Partition": "[red]\x1b[2J"}, {"Start": "None", "Elapsed": "00:00:00"}))
    shown = schedsim("inspect", "log").stdout
    for words in ("2 read, 1 usable, 1 skipped", "2024-01-15 12:00 UTC", "never started", r"[red]\x1b[2J (1)"):
        assert words in shown


def test_a_log_with_no_usable_job(schedsim):
    assert "1 read, 0 usable" in schedsim("inspect", SLURM / "multifactor" / "sacct_never_eligible.psv").stdout


def test_reader_options(schedsim):
    Path("bare").write_text(sacct({}).partition("\n")[2])
    Path("other").write_text(f"a,b,c\n{NOON},5,1\n")
    bare = schedsim("inspect", "bare", "--columns", ",".join(SACCT_ROW), "--timezone", "Asia/Tokyo", "--json")
    other = schedsim("inspect", "other", "--columns", "submit=a, run=b, nodes=c", "--format", "csv", "--json")
    assert [json.loads(result.stdout)["span"]["first_submit"] for result in (bare, other)] == [NOON - 9 * 3600, NOON]


@pytest.mark.parametrize("arguments", [["missing"], [SLURM / "backfill" / "slurm.conf"], ["x", "--columns", "a=b,c"]])
def test_bad_input(schedsim, arguments):
    result = schedsim("inspect", *arguments, "--json", status=2)
    assert (result.stdout, result.stderr[:6]) == ("", "error:")
