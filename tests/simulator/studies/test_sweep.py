import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simulator import Policy, run
from simulator.config.plugins import installed_policies
from simulator.studies.sweep.inputs import package_digest
from simulator.studies.sweep.result import load_sweep
from simulator.studies.sweep.run import sweep
from tests.simulator.studies.trap import (
    POINTS,
    POLICY,
    has_ended,
    stored_points,
    tables,
    trapped_sweep,
    wait_for,
    write_study,
)
from workloads import InputError

TWO_JOBS = {"workload": {"jobs": [{"run": 100, "nodes": 1, "repeat": 2}]}, "sweep": {"cluster.nodes": [1, 2]}}


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


def edit(path, old, new):
    """Change a file as a careless tool might: with its time of modification put back."""
    before, text = path.stat(), path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_each_row_is_the_run_of_its_point(undisturbed):
    study, out = undisturbed
    table = load_sweep(out).table
    assert table[["cluster.nodes", "seed"]].to_numpy().tolist() == [[n, s] for n in (4, 6) for s in (1, 2, 3, 4)]
    for row in table.to_dict("records"):
        alone = run(study, {"cluster.nodes": row["cluster.nodes"], "seed": row["seed"]})
        assert row["mean_wait"] == alone.summary["mean_wait"]
    assert table["mean_wait"].nunique() == POINTS
    assert list(map(float, pd.read_csv(out / "sweep.csv", dtype=str)["mean_wait"])) == table["mean_wait"].tolist()


def test_two_processes_give_the_same_files_though_one_is_killed(undisturbed, tmp_path):
    study, expected = undisturbed
    with trapped_sweep(study, tmp_path, "--workers", 2) as (process, worker, parent):
        assert parent == process.pid
        os.kill(worker, signal.SIGKILL)
        assert process.wait(120) == 0
    assert tables(tmp_path) == tables(expected)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_leaves_no_worker_and_resumes(undisturbed, tmp_path, how):
    study, expected = undisturbed
    with trapped_sweep(study, tmp_path, "--workers", 1) as (process, worker, _):
        wait_for(lambda: len(stored_points(tmp_path)) == 2)
        process.send_signal(how)
        assert process.wait(60) == (130 if how == signal.SIGINT else -how)
    wait_for(lambda: has_ended(worker))
    assert sweep(study, workers=1, out=tmp_path).reused == 2
    assert tables(tmp_path) == tables(expected)


def test_only_points_whose_inputs_are_unchanged_are_reused(study, tmp_path):
    def again(settings=None):
        return sweep(study, settings, workers=1, out=tmp_path / "out")

    first = again()
    assert (first.reused, again().reused) == (0, POINTS)
    stored_points(tmp_path / "out")[0].write_text('{"format_version": 1, "outc')
    edit(study, "[1, 2, 3, 4]", "[1, 2, 3, 4, 5]")
    assert again().reused == POINTS - 1
    assert again({"limits.overrun": "kill"}).reused == 0
    edit(tmp_path / "log.csv", ",1000\n", ",2000\n")
    assert again().reused == 0
    edit(tmp_path / "mine.py", "in system.waiting:", "in system.waiting[::-1]:")
    changed = again()
    assert changed.reused == 0
    assert changed.table["mean_wait"][0] != first.table["mean_wait"][0]


def test_what_a_policy_imports_or_reads_counts_as_its_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "site_weights.py").write_text("SIGN = 1")
    (tmp_path / "weight.txt").write_text("1")
    (tmp_path / "order.py").write_text(
        "from pathlib import Path\nfrom site_weights import SIGN\n"
        "WEIGHT = int(Path(__file__).with_name('weight.txt').read_text())\n"
        "def key(job, now): return SIGN * WEIGHT * job.limit\n"
    )
    config = {
        "workload": {"jobs": [{"run": 10, "nodes": 1}, {"run": 100, "nodes": 1}]},
        "policy": {"name": "queue", "order": f"{tmp_path}/order.py:key"},
        "sweep": {"cluster.nodes": [1]},
    }

    def again():
        result = sweep(config, out=tmp_path / "out")
        return result.reused, result.table["mean_wait"][0]

    assert [again(), again()] == [(0, 5), (1, 5)]
    (tmp_path / "site_weights.py").write_text("SIGN = -1")
    assert again() == (0, 50)
    (tmp_path / "weight.txt").write_text("-1")
    assert again() == (0, 5)


def test_a_new_file_that_slurm_conf_includes_counts(tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=c\nInclude nodes-*.conf\nPartitionName=p Nodes=ALL Default=YES")
    config = TWO_JOBS | {"slurm": {"conf": tmp_path / "slurm.conf"}, "sweep": {"policy": ["fifo"]}}
    waits = []
    for node in "ab":
        (tmp_path / f"nodes-{node}.conf").write_text(f"NodeName={node} CPUs=1")
        waits += sweep(config, out=tmp_path / "out").table["mean_wait"].tolist()
    assert waits == [50, 0]


def test_an_installed_policys_source_counts(tmp_path, monkeypatch, request):
    site = tmp_path / "site-packages"
    (site / "plugin-1.dist-info").mkdir(parents=True)
    (site / "plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1\n")
    (site / "plugin-1.dist-info/entry_points.txt").write_text("[schedsim.policies]\ntheirs = plugin:Mine\n")
    (site / "plugin.py").write_text(POLICY)
    monkeypatch.syspath_prepend(site)
    installed_policies.cache_clear()
    request.addfinalizer(installed_policies.cache_clear)

    def reused():
        return sweep(TWO_JOBS, {"policy": "theirs"}, workers=1, out=tmp_path / "out").reused

    assert [reused(), reused()] == [0, 2]
    edit(site / "plugin.py", "may print", "can print")
    assert reused() == 0


def test_schedsims_own_code_counts_and_workers_must_have_the_same(tmp_path, monkeypatch):
    sweep(TWO_JOBS, workers=1, out=tmp_path)
    monkeypatch.setattr(
        "simulator.studies.sweep.runner.package_digest",
        lambda name: package_digest(name) + "edited" * (name == "simulator"),
    )
    with pytest.raises(InputError, match="package 'simulator' differs"):
        sweep(TWO_JOBS, workers=1, out=tmp_path)


def test_a_log_that_changes_during_the_sweep_stops_it(study, tmp_path):
    edit(tmp_path / "mine.py", 'print("a policy may print")', "open(self.trap / 'log.csv', 'a').write('9,9,1,9\\n')")
    with pytest.raises(InputError, match=r"log\.csv changed during the sweep"):
        sweep(study, workers=1, out=tmp_path / "out")
    assert not stored_points(tmp_path / "out")


def test_failed_points_are_reported_and_lose_no_other(schedsim, study):
    grid = "sweep={policy.fault: ['', raise, exit], cluster.nodes: [4, 0]}"
    done = schedsim("sweep", study, "--set", grid, "--workers", 2, "--no-report", "--json", "--out", "out", status=1)
    errors = [row["error"] for row in json.loads(done.stdout)["table"]]
    assert errors[0] == ""
    assert "ValueError: =broken" in errors[2]
    assert "ended with status 3" in errors[4]
    assert all(error.startswith("cluster.nodes") for error in errors[1::2])
    assert "The point policy.fault = raise, cluster.nodes = 4 failed" in done.stderr
    stored = load_sweep("out")
    assert len(stored.failed) == 5
    assert stored.table["mean_wait"].notna().tolist() == [True] + [False] * 5
    assert len(stored_points(Path("out"))) == 1


def test_the_finding_and_the_warnings():
    config = {
        "workload": {"jobs": [{"run": 100, "nodes": 1, "repeat": 2}, {"submit": 500, "run": 1, "nodes": 2}]},
        "sweep": {
            "policy.depth": [np.int64(2)],
            "policy": ["easy"],
            "cluster.nodes": np.arange(1, 3),
            "seed": range(2),
        },
    }
    result = sweep(config, workers=1)
    assert "lowest, 0.0 s, at policy.depth = 2, policy = easy, cluster.nodes = 2; and highest, 50.0 s" in result.finding
    assert result.assumed == ["1 rejected: larger than the machine (2 of 4 points)"]
    assert [warning[:24] for warning in result.warnings] == ["The points reject 0 to 1", "seed changes no figure. "]


def test_a_grid_needs_no_config_and_says_once_that_it_is_unlike_the_record(schedsim):
    Path("log.csv").write_text("submit,run,nodes,start\n0,100,1,0\n0,100,1,90000\n")
    options = ("--trace", "log.csv", "--set", "sweep.cluster.nodes=[1,2]", "--workers", 1, "--no-report", "--json")
    document = json.loads(schedsim("sweep", *options).stdout)
    assert [(row["cluster.nodes"], row["mean_wait"]) for row in document["table"]] == [(1, 50), (2, 0)]
    assert [warning[:31] for warning in document["warnings"]] == ["Every point is far from the log"]


def test_a_policy_object_cannot_be_sent_to_workers():
    with pytest.raises(InputError, match=r"FILE\.py:Easy"):
        sweep(TWO_JOBS, {"sweep.policy": ["fifo", type("Easy", (Policy,), {"schedule": None})()]})


def test_values_that_are_not_numbers_are_text(tmp_path):
    grid = {"policy": ["easy", {"name": "easy", "depth": 2}], "cluster.groups.0.name": ["=1+1"]}
    result = sweep(TWO_JOBS | {"sweep": grid, "cluster": {"groups": [{"nodes": 1}]}}, workers=1, out=tmp_path)
    assert result.table["policy"].tolist() == ["easy", "{name: easy, depth: 2}"]
    assert "\neasy,'=1+1," in (tmp_path / "sweep.csv").read_text()
    pd.testing.assert_frame_equal(load_sweep(tmp_path).table, result.table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "sweep={}"], "nothing to sweep"),
        (["--set", "sweep={seed: []}"], "sweep.seed: the list is empty"),
        (["--set", "sweep.seed=1"], "sweep.seed: give a list"),
        (["--set", "sweep={seed: [1, 1]}"], "given twice"),
        (["--set", "sweep={cluster.node: [1, 2]}"], "Did you mean 'nodes'?"),
        (["--seed", 4], "setting seed would have no effect"),
        (["--trace", "absent.swf"], "absent.swf: No such file"),
        (["--workers", 2, "--dask", "tcp://127.0.0.1:0"], "no effect with --dask"),
    ],
)
def test_bad_input_is_named(schedsim, study, options, message):
    assert message in schedsim("sweep", study, *options, status=2).stderr


def test_a_local_sweep_does_not_import_dask():
    script = f"from simulator.cli.sweep import *; sweep({TWO_JOBS}, workers=1); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "simulator.studies.sweep.run" in modules
    assert not {"dask", "distributed"} & set(modules)
