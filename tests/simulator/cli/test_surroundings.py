"""The command in the places where people run it: a full disk, an old terminal, a folder with their own modules."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

MAIN = [sys.executable, "-c", "from simulator.cli.main import main; main()"]


def test_a_run_time_past_all_reason_is_named(schedsim):
    Path("huge.yaml").write_text("workload: {jobs: [{nodes: 2, run: 1e308}]}\ncluster: {nodes: 2}")
    assert "workload.jobs[0].run: 1e+308 s is over" in schedsim("run", "huge.yaml", status=2).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_json_to_a_full_disk(tmp_path):
    (tmp_path / "log.csv").write_text("submit,run,nodes\n0,1,1\n")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*MAIN, "inspect", "log.csv", "--json"], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (2, b"error: Cannot write the output: No space left on device.\n")


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(tmp_path):
    (tmp_path / "log.csv").write_text("submit,run,nodes,queue\n0,1,1,研究\n0,1,1,b\n", encoding="utf-8")
    command = [*MAIN, "run", "--trace", "log.csv", "--nodes", "1", "--no-report"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert done.returncode == 0
    assert rb"\u7814\u7a76" in done.stdout


def test_a_users_own_policies_py_is_named(tmp_path):
    (tmp_path / "policies.py").write_text("")
    (tmp_path / "script.py").write_text(
        "import simulator; simulator.run({'workload': {'jobs': [{'run': 1, 'nodes': 1}]}, 'cluster': {'nodes': 1}})"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert f"{tmp_path / 'policies.py'} hides schedsim's package `policies`. Rename it" in done.stderr


def test_help_groups_the_commands(schedsim):
    text = schedsim("--help").stdout
    assert text.index("Simulate and decide:") < text.index("  compare") < text.index("Logs:") < text.index("  convert")
