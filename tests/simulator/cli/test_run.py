import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from simulator import load_result, run, simulate
from simulator.config import plugins
from simulator.runs import folders
from tests.conftest import ROOT
from tests.support import jobs
from workloads import InputError

LOG = ROOT / "tests/data/slurm/backfill/sacct_steps.psv"
NEWEST_FIRST = """
from simulator import Policy

class NewestFirst(Policy):
    def __init__(self, label: str = "newest"):
        self.label = label

    def schedule(self, system):
        for job in reversed(system.waiting):
            if system.planner.fits(job):
                system.start(job, reason=self.label)

def newest(job, now):
    return -job.submit
"""
THREE_JOBS = (
    "--nodes",
    1,
    "--set",
    "workload.jobs=[{run: 5, nodes: 1}, {submit: 1, run: 5, nodes: 1}, {submit: 2, run: 5, nodes: 1}]",
)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_with_no_arguments_it_runs_the_example_and_reports(schedsim):
    assert "Mean wait" in schedsim("run").stdout
    assert {"jobs.csv", "summary.json", "config.yaml", "report.html"} <= contents("results/example-easy").keys()


def test_the_folder_holds_what_the_python_interface_gives_and_its_config_reruns(schedsim):
    schedsim("run", "--trace", LOG, "--policy", "random", "--seed", 3, "--no-report", "--out", "first")
    schedsim("run", "first/config.yaml", "--no-report", "--out", "again")
    assert contents("again")["jobs.csv"] == contents("first")["jobs.csv"]
    result, stored = run({"workload": {"trace": LOG}, "policy": "random", "seed": 3}), load_result("first")
    assert json.loads(contents("first")["summary.json"]) == result.summary == stored.summary
    pd.testing.assert_frame_equal(stored.jobs, result.jobs)
    assert list(pd.read_csv("first/jobs.csv"))[:7] == ["job_id", "submit", "start", "end", "nodes", "cores", "state"]


def test_a_result_saved_from_python_takes_its_workload_along(tmp_path):
    result = simulate(jobs([0, 0.1], [1 / 3, 5], [1, 1], user=["=1+1", 'a,"b"\nc']), cluster={"nodes": 1})
    result.save(tmp_path)
    assert "'=1+1" in (tmp_path / "jobs.csv").read_text()
    pd.testing.assert_frame_equal(load_result(tmp_path).jobs, result.jobs)
    pd.testing.assert_frame_equal(run(tmp_path / "config.yaml").jobs, result.jobs)


def test_names_stay_text_in_the_terminal_and_in_folder_names(schedsim):
    listed = r'workload.jobs=[{run: 1, nodes: 1, queue: "[red]x"}, {run: 1, nodes: 1, queue: "\e[2J"}]'
    Path("$(a) b.yaml").write_text("cluster: {nodes: 1}")
    output = schedsim("run", "$(a) b.yaml", "--set", listed, "--no-report").stdout
    assert "[red]x" in output
    assert r"\x1b[2J" in output
    assert [path.name for path in Path("results").iterdir()] == ["a-b-easy"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--policy", "my.py:NewestFirst", "--set", "policy.label=mine"), "mine"),
        (("--policy", "queue", "--set", "policy.order=my.py:newest"), "in order"),
    ],
)
def test_a_policy_or_an_order_from_a_file(schedsim, options, reason):
    Path("my.py").write_text(NEWEST_FIRST)
    schedsim("run", *THREE_JOBS, *options, "--no-report", "--out", "out")
    table = pd.read_csv("out/jobs.csv")
    assert table["job_id"].tolist() == [1, 3, 2]
    assert set(table["reason"]) == {reason}


def test_a_policy_from_another_packages_entry_point(schedsim, tmp_path, monkeypatch, request):
    Path("site_policies.py").write_text(NEWEST_FIRST)
    Path("site-1.0.dist-info").mkdir()
    Path("site-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: site\nVersion: 1.0\n")
    Path("site-1.0.dist-info/entry_points.txt").write_text("[schedsim.policies]\nlifo = site_policies:NewestFirst\n")
    monkeypatch.syspath_prepend(tmp_path)
    plugins.installed_policies.cache_clear()
    request.addfinalizer(plugins.installed_policies.cache_clear)
    assert "label=newest" in schedsim("policies").stdout
    schedsim("run", *THREE_JOBS, "--policy", "lifo", "--no-report", "--out", "out")
    assert pd.read_csv("out/jobs.csv")["job_id"].tolist() == [1, 3, 2]


@pytest.mark.parametrize(
    ("source", "policy", "message"),
    [
        (NEWEST_FIRST, "my.py:Newest", "defines no 'Newest'"),
        (NEWEST_FIRST, "my.py", "my.py:MyClass"),
        (NEWEST_FIRST, "other.py:X", "Cannot read"),
        ("def broken(:", "my.py:X", "SyntaxError"),
        ("\nimport missing_module", "my.py:X", "my.py, line 2"),
        ("class X: pass", "my.py:X", "subclass of simulator.Policy"),
        (NEWEST_FIRST.replace("self.label)", "self.lable)"), "my.py:NewestFirst", "my.py, line 11, in schedule"),
    ],
)
def test_a_broken_policy_file_is_bad_input_and_leaves_earlier_results(schedsim, source, policy, message):
    schedsim("run", *THREE_JOBS, "--no-report", "--out", "out")
    before = contents("out")
    Path("my.py").write_text(source)
    assert message in schedsim("run", *THREE_JOBS, "--policy", policy, "--out", "out", status=2).stderr
    assert contents("out") == before


@pytest.mark.parametrize("data", [b"", bytes(range(256)), b"a letter\nto a friend\n", b"\x1f\x8b\x08\x00\x00"])
def test_a_file_that_is_no_log_is_named(schedsim, data):
    Path("dump.txt").write_bytes(data)
    assert "dump.txt" in schedsim("run", "--trace", "dump.txt", status=2).stderr


def test_out_keeps_other_peoples_files_and_drops_only_its_own_stale_ones(tmp_path):
    def write(*names):
        with folders.writing_folder(tmp_path) as draft:
            for name in names:
                (draft / name).write_text("ours")

    (tmp_path / "notes.txt").write_text("theirs")
    write("jobs.csv", "plot.png")
    write("jobs.csv")
    before = contents(tmp_path)
    assert before.keys() == {"notes.txt", "jobs.csv", ".schedsim-files.json"}
    with pytest.raises(InputError, match=r"notes\.txt was not written by schedsim"):
        write("jobs.csv", "notes.txt")
    assert contents(tmp_path) == before


def test_an_interrupted_run_leaves_the_earlier_result(schedsim, monkeypatch):
    schedsim("run", *THREE_JOBS, "--no-report", "--out", "out")
    before = contents("out")

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("simulator.runs.result.dump_config", interrupt)
    schedsim("run", "--trace", LOG, "--no-report", "--out", "out", status=130)
    assert contents("out") == before


def test_a_write_cut_short_after_its_commit_is_finished_on_opening(tmp_path, monkeypatch):
    simulate(jobs([0], [1], [1]), cluster={"nodes": 1}).save(tmp_path)
    moved, move = [], Path.replace

    def die_half_way(path, target):
        if len(moved) == 2:
            raise KeyboardInterrupt
        moved.append(move(path, target))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die_half_way)
        with pytest.raises(KeyboardInterrupt):
            simulate(jobs([0, 0], [1, 1], [1, 1]), cluster={"nodes": 1}).save(tmp_path)
    result = load_result(tmp_path)
    assert len(result.jobs) == result.summary["jobs"]["simulated"] == 2


def test_a_damaged_folder_is_refused(schedsim):
    schedsim("run", *THREE_JOBS, "--no-report", "--out", "out")
    Path("out/jobs.csv").write_text("".join(Path("out/jobs.csv").read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="does not have the rows"):
        load_result("out")
    Path("out/summary.json").write_text('{"format_version": 99, "version": "9.0"}')
    with pytest.raises(InputError, match="later schedsim"):
        load_result("out")


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--no-report"]])
def test_the_slow_libraries_are_not_imported_without_need(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-c", "from simulator.cli.main import main; main()", *arguments]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in modules
    assert not modules & {"pandas", "matplotlib", "scipy", "jinja2"}
