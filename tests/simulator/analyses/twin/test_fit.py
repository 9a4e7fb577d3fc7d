"""The fit as a whole, and the command."""

import json
import shutil

import numpy as np
import pytest
import yaml

from simulator import run
from simulator.analyses.twin.fit import fit
from simulator.runs.folders import write_table
from tests.simulator.analyses.twin.test_machine import CAMPUS
from tests.simulator.analyses.twin.test_rules import HOUR, lublin, recorded

NODES = {"cluster.nodes": 32}


def held_log(count=400):
    """A third of the jobs are held for a day and a half, on a machine that is seldom full."""
    workload = lublin(count, load=0.25)
    workload = workload.with_columns(user=["=" + user for user in workload["user"]])
    holds = (np.arange(count) % 3 == 0) * 36.0 * HOUR
    return recorded(
        workload.with_columns(eligible=workload["submit"] + holds), {"name": "dependencies", "base": "easy"}
    )


def write_log(log, path):
    columns = {name: log[name] for name in ("job_id", "submit", "run", "limit", "user")}
    write_table(columns | {"cores": log["nodes"], "start": log["recorded_start"]}, path)
    return path


@pytest.mark.parametrize("policy", ["fifo", "sjf", "easy", "wfp"])
def test_a_log_of_a_plain_policy_gets_that_policy_and_no_holds(policy):
    twin = fit(NODES, source=recorded(lublin(500), policy))
    assert twin.result.summary["twin"]["imposed_share"] == 0
    assert twin.errors.moving_mean < 0.02
    assert twin.tenfold_share < 0.01


def test_a_twin_of_a_capped_site_predicts_what_lifting_the_cap_does(schedsim, tmp_path):
    workload, slurm = lublin(600, load=0.4), {"name": "slurm", "per_user": {"jobs": 2}}
    capped, lifted = (recorded(workload, policy) for policy in (slurm, "slurm"))
    before, after = ((log["recorded_start"] - log["submit"]).mean() for log in (capped, lifted))
    schedsim("fit", write_log(capped, tmp_path / "log.csv"), "--nodes", 32, "--out", "twin", "--no-report")
    now, then = (run("twin/config.yaml", change).summary["mean_wait"] for change in ({}, {"policy.caps": None}))
    assert after / before < 0.7
    assert then / now == pytest.approx(after / before, abs=0.1)


def test_the_later_periods_twin_reads_no_outcome_after_the_split():
    log, settings = held_log(), NODES | {"policy": "easy"}
    first = fit(settings, source=log)
    late = log["submit"] >= first.holdout.later.first
    second = fit(settings, source=log.with_columns(recorded_start=log["recorded_start"] + late * 5 * HOUR))
    np.testing.assert_array_equal(first.holdout.waits["twin"], second.holdout.waits["twin"])
    assert first.holdout.errors["twin"].mean > second.holdout.errors["twin"].mean
    seen = log["recorded_start"] < first.holdout.later.first
    assert first.holdout.waits["earlier_mean"][0] == pytest.approx((log["recorded_start"] - log["submit"])[seen].mean())


def test_the_command_writes_a_twin_that_can_be_moved_changed_and_compared(schedsim, tmp_path):
    log = write_log(held_log(), tmp_path / "log.csv")
    done = schedsim("fit", log, "--nodes", 32, "--set", "metrics.window.start=2d", "--out", "twin", "--json")
    found = json.loads(done.stdout)
    assert found["imposed_share"] > 0.4
    assert "This twin imposes" in done.stderr
    page = (tmp_path / "twin" / "report.html").read_text()
    assert "unexplained wait" in page
    assert "32 cores" in page

    (tmp_path / "elsewhere").mkdir()
    config = shutil.move(tmp_path / "twin", tmp_path / "elsewhere") + "/config.yaml"
    summary = run(config).summary
    assert summary["twin"]["imposed_share"] == found["imposed_share"]
    assert summary["fidelity"]["mean_wait_relative_error"] == found["mean_wait_relative_error"]
    assert summary["window"]["jobs"] == found["period"]["jobs"] < 400
    assert run(config, {"policy.holds": None}).summary["mean_wait"] < 0.7 * summary["mean_wait"]
    shaken = run(config, {"workload.transforms": [{"shake": 60}]}).summary
    # Shaking moves the simulated part of the wait by chance, but the holds stay.
    imposed = [one["twin"]["imposed_share"] * one["mean_wait"] for one in (summary, shaken)]
    assert imposed[1] == pytest.approx(imposed[0], rel=0.02)

    variants = "compare.variants={today: {}, larger: {cluster.scale: 2}}"
    compared = schedsim("compare", config, "--set", variants, "--replications", 2, "--workers", 1, "--no-report")
    assert "This twin imposes" in compared.output


def test_what_the_sites_files_state_is_not_fitted(schedsim, tmp_path):
    folder = CAMPUS / "limits"
    files = ("--slurm-conf", folder / "slurm.conf", "--slurm-qos", folder / "sacctmgr_qos.psv")
    schedsim("fit", folder / "sacct.psv.gz", *files, "--out", "twin", "--no-report")
    config = yaml.safe_load((tmp_path / "twin" / "config.yaml").read_text())
    assert config["policy"]["base"] == "slurm"
    assert not {"priority", "caps", "latency"} & config["policy"].keys()
    assert "groups" not in config.get("cluster", {})
    assert abs(run(tmp_path / "twin" / "config.yaml").summary["fidelity"]["mean_wait_relative_error"]) < 0.25


def test_an_option_that_the_user_sets_is_kept():
    twin = fit(NODES | {"policy.holds": None, "policy.depth": 3}, source=held_log(150))
    assert twin.config.policy["depth"] == 3
    assert twin.result.summary["twin"]["imposed_share"] == 0
    assert "holds" not in twin.tables


@pytest.mark.parametrize(
    ("count", "arguments", "message"),
    [
        (40, (), "Too little history to fit"),
        (150, ("--set", "metrics.window.start=300d"), "Too little history to fit"),
        (150, ("--set", "workload.transforms=[{scale_load: 2}]"), "the record no longer applies"),
        (150, ("--set", "policy.priorty={age: 1}"), "priority"),
    ],
)
def test_what_cannot_be_fitted_is_refused(schedsim, tmp_path, count, arguments, message):
    assert message in schedsim("fit", write_log(held_log(count), tmp_path / "log.csv"), *arguments, status=2).output
    assert not (tmp_path / "results").exists()


def test_a_log_without_starts_is_refused(schedsim, tmp_path):
    (tmp_path / "log.csv").write_text("submit,run,nodes\n0,10,1\n")
    assert "records no start times" in schedsim("fit", "log.csv", status=2).output
