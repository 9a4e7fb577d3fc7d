"""Tables: values that could be taken two ways, other delimiters, JSON, and a user's own columns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.workloads.readers.samples import BATSIM, LOGS, NOON, SWF, sacct, sacct_json, table
from workloads import InputError
from workloads.readers import read_trace
from workloads.transforms import apply_transforms
from workloads.writers import write_trace


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hours-or-minutes.csv", "'2:30' in Elapsed could be hours:minutes.*End − Start"),
        ("short-years.csv", "line 2, submit: '24/03/14 08:00' is ambiguous: the year or the day"),
        ("column-twice.csv", "line 2: the column nodes comes twice, with '1' and '4'"),
    ],
)
def test_ambiguous_files(name, message):
    with pytest.raises(InputError, match=message):
        read_trace(LOGS / name)


def test_the_fix_for_hours_and_minutes_works():
    jobs = read_trace(LOGS / "hours-or-minutes.csv", columns={"run": "Elapsed:h", "limit": "Timelimit:h"})
    assert table(jobs, "run", "limit") == {"run": [9000], "limit": [14_400]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sacct({"Elapsed": "00:10"}), "End − Start suggests hours"),
        (sacct({"Timelimit": "4:00"}), "--columns limit=Timelimit:h"),
        ("submit,start,end,duration,nodes\n0,0,600,10,1\n", "--columns run=duration:min"),
        ("submit,start,end,duration,nodes\n0,0,5400,1.5,1\n", "--columns run=duration:h"),
        ("submit,run,nodes\n1.71E+09,1,1\n1.71E+09,2,1\n", "a spreadsheet has rounded the times"),
        ("submit,run,nodes\n15/01/24,1,1\n", "the year or the day"),
    ],
    ids=range(6),
)
def test_values_that_could_be_taken_two_ways(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_values_that_the_file_settles(read):
    assert read(sacct({"Elapsed": "10:00"}))["run"][0] == 600
    assert read("submit,run,nodes\n15/01/24 12:00,1,1\n16/01/24 12:00,1,1\n")["submit"][0] == NOON
    assert read("submit,run,nodes,user\n0,1,4, ann \n")["user"][0] == "ann"
    assert read("submit,run,nodes,Nodes\n0,1,4,4\n")["nodes"][0] == 4
    with pytest.raises(InputError, match="row 1: the column nodes comes twice"):
        read_trace(pd.DataFrame([[0, 1, 1, 4]], columns=["submit", "run", "nodes", "nodes"]))


def test_resources_in_tables(read):
    assert table(read_trace(LOGS / "gpus-in-tres.csv"), "gpus", "memory") == {"gpus": [2], "memory": [16_000]}
    assert read_trace(LOGS / "memory-unit.csv")["memory"][0] == 8022
    assert read("submit,run,nodes,gres\n0,1,2,gpu:a100:2\n")["gpus"][0] == 4
    jobs = read('submit,run,nodes,ppn,gpus_per_node,mem_per_cpu\n0,1,2,8,3,"1,024.5 MB"\n')
    assert table(jobs, "cores", "gpus", "memory") == {"cores": [16], "gpus": [6], "memory": [16_392]}
    assert "--columns gpus=NAME" in " ".join(read("submit,run,nodes,my_gpu\n0,1,1,2\n").notes)


@pytest.mark.parametrize("name", ["think-time.swf", "dependencies.csv"])
def test_dependencies_hold_jobs_back(schedsim, name):
    schedsim("run", "--trace", LOGS / name, "--nodes", 4, "--policy", "dependencies", "--out", "out")
    assert pd.read_csv("out/jobs.csv")["start"].tolist() == ([0, 150] if "swf" in name else [0, 100, 100, 100])


@pytest.mark.parametrize("spelling", ["done(1) && ended(2)", "afterok:1.srv@x,afterany:2.srv", "AfterOK:1;afterany: 2"])
def test_dependencies_in_other_spellings(read, spelling):
    jobs = read(f'job_id,submit,run,nodes,depends\n1,0,1,1,\n2,0,1,1,\n3,0,1,1,"{spelling}"\n')
    assert jobs["depends"][2] == "afterok:1,afterany:2"


def test_swf_keeps_its_preceding_jobs(tmp_path):
    write_trace(read_trace(LOGS / "think-time.swf"), tmp_path / "copy.swf")
    assert (tmp_path / "copy.swf").read_text().endswith(" -1 1 50\n")


@pytest.mark.parametrize("delimiter", [";", "\t", "^", "@", "\x1f", "||", "^|^", "::", " | ", "#"])
def test_any_delimiter(read, delimiter):
    rows = ({"JobName": 'a"b'}, {"JobName": "c|d" if len(delimiter.strip()) > 1 else "c"})
    jobs = read(sacct(*rows, delimiter=delimiter))
    assert table(jobs, "name", "run", "nodes") == {
        "name": [row["JobName"] for row in rows],
        "run": [600, 600],
        "nodes": [2, 2],
    }


def test_an_error_of_sacct_before_its_output(read):
    error = "sacct: error: Problem talking to the database\n"
    assert "line 1 is a message of sacct's" in " ".join(read(error + sacct({})).notes)
    with pytest.raises(InputError, match="headed by an error message"):
        read(error + json.dumps(json.loads(sacct_json()), indent=1))


def test_json_arrays_and_lines(read):
    rows = [
        {"id": 1, "submit": 0, "run": 5.5, "nodes": 2},
        {"id": 2, "submit": 1, "run": 6, "nodes": 1, "depends": [1]},
    ]
    expected = {"job_id": [1, 2], "submit": [0, 1], "run": [5.5, 6], "nodes": [2, 1], "depends": ["", "afterany:1"]}
    for text in (json.dumps(rows), json.dumps({"jobs": rows}, indent=1), "\n".join(map(json.dumps, rows))):
        assert table(read(text)) == expected
    assert table(read(json.dumps([row | {"limit": np.nan} for row in rows]))) == expected
    jobs = json.loads(sacct_json())["jobs"]
    assert table(read(json.dumps(jobs))) == table(read(json.dumps(jobs[0]))) == table(read(sacct_json()))


@pytest.mark.parametrize(
    ("text", "unused"),
    [
        ("submit,run,nodes,num_nodes,Colour\n0,1,1,1,red\n", ["num_nodes", "Colour"]),
        (sacct({"Priority": "5", "WorkDir": "/"}), ["Priority", "WorkDir"]),
        ('[{"submit": 0, "run": 1, "nodes": 1, "colour": "red"}]', ["colour"]),
        (SWF.replace("1 -1 -1 -1\n", "1 9 -1 -1\n"), ["partition"]),
        (BATSIM.replace('"res": 2', '"res": 2, "colour": 1'), ["colour"]),
    ],
    ids=range(5),
)
def test_inspect_lists_the_columns_not_used(schedsim, text, unused):
    Path("log").write_text(text)
    assert json.loads(schedsim("inspect", "log", "--json").stdout)["unused_columns"] == unused
    assert ", ".join(unused) in schedsim("inspect", "log").stdout


OWN = "submit,run,nodes,Class,Value\n0,100,1,gold,2.5\n5,30,1,007,\n"


@pytest.mark.parametrize("name", ["own.csv", "own.parquet"])
def test_own_columns_survive_transforms_and_writing(read, tmp_path, name):
    jobs = read(OWN, columns={"custom.class": "Class", "custom.value": "Value"})
    steps = [{"flex_backlog": {"jobs": 1}}, {"assign": {"column": "custom.n", "value": 7, "where": {"max_run": 50}}}]
    write_trace(apply_transforms(jobs, steps, seed=0), tmp_path / name)
    expected = {"custom.class": ["gold", "", "007"], "custom.value": [2.5, None, None], "custom.n": [None, None, 7]}
    assert table(read_trace(tmp_path / name), *expected) == expected


def with_own(make):
    rng = np.random.default_rng(1)
    submit = NOON + np.cumsum(rng.integers(1, 500, 60))
    jobs = pd.DataFrame({"submit": submit, "start": submit + rng.integers(0, 900, 60), "limit": 20_000})
    jobs = jobs.assign(run=rng.integers(60, 20_000, 60), nodes=rng.integers(1, 9, 60), noise=rng.uniform(0.5, 2, 60))
    return jobs.assign(**{"custom.x": make})


@pytest.mark.parametrize(
    "make",
    [
        lambda jobs: jobs.run,
        lambda jobs: (jobs.run / 60).round(),
        lambda jobs: -np.log(jobs.run),
        lambda jobs: jobs.run * jobs.nodes / 3600,
        lambda jobs: (jobs.start + jobs.run) * 1000,
        lambda jobs: pd.to_datetime(jobs.start + jobs.run + 3600, unit="s").astype(str),
        lambda jobs: [f"{run // 3600}:{run // 60 % 60:02}:{run % 60:02}" for run in jobs.run],
    ],
    ids=range(7),
)
def test_own_columns_that_reveal_the_run_time_are_refused(make):
    with pytest.raises(InputError, match=r"custom\.x matches the jobs' .* a policy may not see"):
        read_trace(with_own(make))


@pytest.mark.parametrize(
    "make",
    [lambda j: j.run * j.noise, lambda j: j.submit + 86_400, lambda j: j.index, lambda j: j.nodes, lambda j: 1],
    ids=range(5),
)
def test_estimates_and_requests_are_no_outcomes(make):
    assert "custom.x" in read_trace(with_own(make)).columns


def test_jobs_that_all_run_alike_hide_nothing_in_other_columns():
    for values in (np.arange(60) / 7, 0):
        assert "custom.x" in read_trace(with_own(values).assign(run=20_000)).columns


@pytest.mark.parametrize("theirs", ["Elapsed", "End", "State", "MaxRSS"])
def test_an_outcome_under_another_name_is_refused(read, theirs):
    with pytest.raises(InputError, match=f"'{theirs}' is an outcome"):
        read(sacct({"MaxRSS": "1"}), columns={"custom.x": theirs})
