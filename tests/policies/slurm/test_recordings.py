"""The policy against what a real Slurm controller did."""

from statistics import mean

import pytest

from simulator import run
from simulator.cluster.allocations import parse_node_ranges
from tests.policies.slurm.recordings import config_of, rows_of
from workloads._common.hostlist import expand_hostlist


@pytest.mark.parametrize(
    ("name", "recorded", "tolerance"),
    [("backfill", 82.9, 0.15), ("reservation-flex", 212.2, 0.15), ("multifactor", 93.2, 0.20)],
)
def test_the_mean_wait_over_five_phases_is_near_the_real_one(name, recorded, tolerance):
    summaries = [run(config_of(name, phase=phase / 5)).summary for phase in range(5)]
    assert summaries[0]["fidelity"]["recorded_mean_wait"] == pytest.approx(recorded, abs=0.05)
    assert all(summary["jobs"]["rejected"] == 0 for summary in summaries)
    assert mean(summary["mean_wait"] for summary in summaries) == pytest.approx(recorded, rel=tolerance)


@pytest.mark.parametrize(("name", "count"), [("backfill", 10), ("multifactor", 20)])
def test_the_first_jobs_get_the_nodes_that_slurm_gave_them(name, count):
    real = {row["JobID"]: row["NodeList"] for row in rows_of(name, "sacct_alloc.psv")}
    # Slurm's backfill ran 2 s into each 5 in the multifactor recording. Later, a second's delay reorders the jobs.
    for job in run(config_of(name, phase=0.4)).jobs.head(count).itertuples():
        hosts = [f"n{node + 1:02}" for first, stop in parse_node_ranges(job.node_ids) for node in range(first, stop)]
        assert hosts == expand_hostlist(real[str(job.job_id)]), job.job_id


def test_no_job_runs_during_the_recorded_reservation():
    result = run(config_of("reservation-flex"))
    [block] = result.summary["reservations"]
    assert (block["name"], block["start"], block["end"]) == ("maint", 1798188457, 1798188577)
    assert not ((result.jobs["start"] < block["end"]) & (result.jobs["end"] > block["start"])).any()


@pytest.mark.parametrize("name", ["reservation-flex", "multifactor"])
def test_the_stored_config_needs_no_slurm_files(name, tmp_path):
    first = run(config_of(name))
    first.save(tmp_path / "out")
    stored = (tmp_path / "out" / "config.yaml").read_text()
    assert "slurm.conf" not in stored
    assert "sacctmgr" not in stored
    assert run(tmp_path / "out" / "config.yaml").jobs.equals(first.jobs)
