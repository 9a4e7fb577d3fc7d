"""A program written against a release keeps working, and what it stored keeps opening."""

import shutil

import pytest

from simulator import load_comparison, load_result, load_sweep, load_tuning, run
from tests.conftest import ROOT
from tests.surface import pinned, surface

HOUR = 3600


def test_nothing_public_is_gone():
    assert sorted(pinned() - surface()) == []


def test_nothing_is_public_by_accident():
    assert sorted(surface() - pinned()) == [], "If these are meant to last, pin them: python -m tests.surface"


@pytest.fixture
def format_1(tmp_path):
    """Results of the config stored with them: on 2 nodes, reserved from 5 h to 6 h, three jobs arrive at once.

    Job 1 (1 node) runs 0-2 h and job 2 (2 nodes) 2-4 h. Job 3 (1 node, 2 h) is backfilled at 0 under easy; under fifo
    its turn comes at 4 h, too near the reservation, so it starts at 6 h.
    """
    return shutil.copytree(ROOT / "tests/data/stored/format-1", tmp_path / "stored")


def test_a_stored_run_opens_whole_and_reruns(format_1):
    result = load_result(format_1 / "run")
    assert result.jobs[["job_id", "start", "end", "user", "node_ids"]].to_numpy().tolist() == [
        [1, 0, 2 * HOUR, "=ada", "0"],
        [2, 2 * HOUR, 4 * HOUR, "bo", "0-1"],
        [3, 6 * HOUR, 8 * HOUR, "bo", "0"],
    ]
    assert result.summary["mean_wait"] == 8 * HOUR / 3
    assert [(block.start, block.end) for block in result.schedule.blocks] == [(5 * HOUR, 6 * HOUR)]
    again = run(format_1 / "run/config.yaml")
    assert again.jobs[result.jobs.columns].equals(result.jobs)
    assert again.summary.keys() >= result.summary.keys()


def test_a_stored_run_still_serves_every_command(format_1, schedsim):
    folder = format_1 / "run"
    schedsim("check", folder / "config.yaml", "--baseline", folder)
    assert "upgrade" in schedsim("explain", folder, 3).stdout
    schedsim("drain", folder)
    schedsim("export", folder, "jobs.csv")


def test_a_stored_comparison_opens_whole(format_1):
    differences = load_comparison(format_1 / "compare").differences.set_index("metric")
    assert differences.loc["mean_wait", "difference"] == -2 * HOUR


def test_a_stored_sweep_opens_whole(format_1):
    table = load_sweep(format_1 / "sweep").table.set_index("policy")
    assert table["makespan"].to_dict() == {"fifo": 8 * HOUR, "easy": 4 * HOUR}


def test_a_stored_search_opens_whole(format_1):
    """Four jobs of an hour arrive at once, on today's one node and then on 1, 2 and 4."""
    search = load_tuning(format_1 / "tune")
    assert search.trials["mean_wait"].tolist() == [1.5 * HOUR, 1.5 * HOUR, 0.5 * HOUR, 0]
    assert search.best == {"cluster.nodes": 4}


def test_a_stored_twin_still_runs(format_1):
    """Each user submits six jobs of an hour at a time, and may run two."""
    assert run(format_1 / "twin/config.yaml").summary["mean_wait"] == HOUR
    assert run(format_1 / "twin/config.yaml", {"policy.caps": None}).summary["mean_wait"] == 0
