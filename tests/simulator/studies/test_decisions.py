"""Comparisons of a site's files, of purchases, of the alternatives with each other, and with users who react."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from simulator import compare, load_comparison, load_sweep, simulate, sweep
from simulator.studies.compare.feedback import disagreement
from simulator.studies.compare.replications import Draw
from tests.simulator.studies.test_compare import replicator, row
from tests.support import jobs

CONF = "ClusterName=c\nNodeName=n[1-{nodes}] CPUs=1\nPartitionName=p Nodes=ALL Default=YES\n"
ONCE = ("--trace", "log.csv", "--policy", "slurm", "--replications", 1, "--workers", 1, "--no-report", "--json")
# Four jobs of an hour arrive at once. The mean wait is 1.5 h on one node, 0.5 h on two, and none on four.
FOUR = {"workload": {"jobs": [{"run": "1h", "nodes": 1, "repeat": 4, "account": "bio", "qos": "low"}]}}


@pytest.fixture
def site(schedsim):
    Path("log.csv").write_text("submit,run,limit,nodes\n" + "0,3600,3600,1\n" * 4)
    for folder, text in {"one": CONF.format(nodes=1), "four": CONF.format(nodes=4)}.items():
        Path(folder).mkdir()
        Path(folder, "slurm.conf").write_text(text)
    Path("lua.conf").write_text(CONF.format(nodes=1) + "JobSubmitPlugins=lua\n")

    def run(*options):
        document = json.loads(schedsim("compare", *ONCE, *options).stdout)
        return document, next(one for one in document["differences"] if one["metric"] == "mean_wait")

    return run


def test_two_versions_of_slurm_conf(site):
    document, wait = site("--slurm-conf", "one/slurm.conf", "--slurm-conf", "four/slurm.conf")
    assert document["variants"] == ["one", "four"]
    assert wait["difference"] == pytest.approx(-5400, abs=10)  # the scheduler's timers add seconds


def test_one_slurm_conf_against_a_change_to_it(site):
    document, wait = site("--slurm-conf", "one/slurm.conf", "--set", "slurm.set.count.n1=2")
    assert document["variants"] == ["today", "count.n1=2"]
    assert wait["value"] == pytest.approx(1800, abs=10)


def test_a_sites_files_come_once_or_once_for_each(schedsim, site):
    options = ["--slurm-conf", "a"] * 2 + ["--slurm-qos", "b"] * 3
    assert "--slurm-conf 2 times, --slurm-qos 3 times" in schedsim("compare", *ONCE, *options, status=2).stderr
    twice = ("--slurm-conf", "one/slurm.conf", "--slurm-conf", "four/slurm.conf")
    assert "only four/slurm.conf is used" in schedsim("run", "--trace", "log.csv", *twice, "--no-report").stderr


def test_a_setting_that_is_not_followed_is_never_no_change(site):
    document, wait = site("--slurm-conf", "one/slurm.conf", "--slurm-conf", "lua.conf")
    assert wait["verdict"] == "not modelled"
    assert "cannot answer" in document["finding"]
    assert "JobSubmitPlugins" in document["finding"]
    assert "identical" not in json.dumps([document["differences"], document["groups"]])
    partly, wait = site("--slurm-conf", "four/slurm.conf", "--slurm-conf", "lua.conf")
    assert "leaves out the change in JobSubmitPlugins" in partly["finding"]


def test_a_sweep_cannot_answer_for_a_setting_that_is_not_followed(site):
    config = {"workload": {"trace": "log.csv"}, "policy": "slurm", "slurm": {"conf": "one/slurm.conf"}}
    grid = {"sweep.slurm.set.JobSubmitPlugins": ["lua", "throttle"]}
    alone = sweep(config, grid, workers=1)
    assert alone.finding.startswith("The simulation cannot answer what slurm.set.JobSubmitPlugins would do")
    assert not any("changes no" in warning for warning in alone.warnings)
    answered, refused = sweep(config, grid | {"sweep.slurm.set.count.n1": [1, 4]}, workers=1).finding.split(" The sim")
    assert "at slurm.set.count.n1 = 4; and highest" in answered
    assert "JobSubmitPlugins" not in answered
    assert "cannot answer" in refused


def test_waits_by_account_and_qos(tmp_path):
    sizes = {"one": {"cluster.nodes": 1}, "two": {"cluster.nodes": 2}}
    groups = compare(FOUR, variants=sizes, replications=1, workers=1).groups
    assert row(groups, by="account", group="bio", metric="max_wait")["difference"] == 3600 - 3 * 3600
    assert row(groups, by="qos", group="low", metric="median_wait")["value"] == 1800
    sweep(FOUR, {"sweep.cluster.nodes": [1, 2]}, workers=1, out=tmp_path)
    assert load_sweep(tmp_path).groups.query("by == 'account'")["mean_wait"].tolist() == [5400, 1800]


def test_the_finding_names_who_gains_and_loses_most_and_the_energy():
    """Twice a day, a job of 3 h and, ten minutes later, one of 1 h queue behind a job of 2 h."""
    kinds = ((0, "2h", "a"), (1200, "3h", "long"), (1800, "1h", "short"))
    listed = [{"submit": day + at, "run": run, "nodes": 1, "qos": qos} for day in (0, 43200) for at, run, qos in kinds]
    config = {"workload": {"jobs": listed}, "cluster": {"nodes": 1, "power": {"idle": 0, "busy": 1000}}}
    variants = {"today": {"policy": "fifo"}, "new": {"policy": "sjf", "cluster.power.busy": 500}}
    finding = compare(config, variants=variants, settings={"compare.shake": 1}, replications=4, workers=1).finding
    assert (
        'falls from 4.5 h to 90.0 min in the QOS "short", and rises from 100.0 min to 2.7 h in the QOS "long"'
        in finding
    )
    assert re.search(r"The energy falls from 12\.0+ to 6\.0+ kWh \(-50.0%\)", finding)


def test_purchases_are_ranked_by_wait_saved_for_the_money(tmp_path):
    config = FOUR | {"cluster": {"groups": [{"nodes": 1, "price": 500}]}, "compare": {"prices": {"leased": 4000}}}
    variants = {
        name: {"cluster.groups.0.nodes": n} for name, n in {"today": 1, "three": 4, "one": 2, "leased": 4}.items()
    }
    compare(config, variants=variants, replications=1, workers=1).save(tmp_path)
    found = load_comparison(tmp_path)
    # One more node saves four jobs an hour each, for 500. Three more save them 1.5 h each, for 1,500.
    assert found.purchases[["variant", "extra_price", "wait_saved", "saved_per_price"]].to_numpy().tolist() == [
        ["one", 500, 3600, 8],
        ["three", 1500, 5400, 4],
        ["leased", 4000, 5400, 1.5],
    ]
    assert found.finding.startswith('"one" saves 8.00 hours of waiting for every 1,000 spent, against 4.00')
    assert row(found.pairs, variant="one", against="three", metric="mean_wait")["difference"] == 1800
    assert row(found.pairs, variant="leased", against="three", metric="mean_wait")["verdict"] == "identical"


def test_nodes_with_no_price_are_not_taken_to_be_free():
    groups = [{"name": "a", "nodes": 1, "price": 500}, {"name": "b", "nodes": 1}]
    variants = {"today": {}, "a": {"cluster.groups.0.nodes": 2}, "b": {"cluster.groups.1.nodes": 2}}
    found = compare(FOUR | {"cluster": {"groups": groups}}, variants=variants, replications=1, workers=1)
    assert found.purchases["variant"].tolist() == ["a"]
    assert any(warning.startswith('The price of "b" is not known') for warning in found.warnings)


def one_patient_user():
    """Each job was submitted 1,000 s after the one before it ended, on a machine where none waited."""
    submit = [2000 * number for number in range(20)]
    return jobs(submit, [1000] * 20, [1] * 20, recorded_start=submit, user=["ada"] * 20)


def test_both_answers_are_given_and_their_disagreement_is_named():
    variants = {"today": {}, "slow": {"cluster.groups.0.speed": 0.25}}
    settings = {"cluster.groups": [{"nodes": 1}], "compare.feedback": "both"}
    found = compare(one_patient_user(), variants=variants, settings=settings, replications=1, workers=1)
    # At fixed times, job n waits n × 2,000 s. A user who waits for each result never queues.
    assert row(found.differences, metric="mean_wait")["value"] == 19_000
    assert row(found.feedback, metric="mean_wait")["value"] == 0
    assert found.finding.endswith('The two answers disagree, on the verdict for "slow".')


@pytest.mark.parametrize(
    ("fixed", "reacting", "expected"), [(5200, 290, "size"), (150, 140, ""), (150, 60, "direction"), (50, 45, "")]
)
def test_what_counts_as_disagreement(fixed, reacting, expected):
    def change(value):
        verdict = "higher" if value > 100 else "lower"
        return {
            "baseline": 100,
            "value": value,
            "difference": value - 100,
            "verdict": verdict,
            "low": None,
            "high": None,
        }

    assert disagreement(change(fixed), change(reacting)) == expected


def test_shaking_varies_the_think_times():
    variants = {name: {"workload.feedback": True, "cluster.nodes": 1} for name in "ab"}
    think = replicator(one_patient_user(), variants).scenario(Draw(0, 1)).workload["think_time"][1:]
    assert len(set(think)) > 10
    assert np.all(np.abs(think - 1000) <= 600)


def test_shaking_keeps_the_recorded_state_at_the_start():
    variants = {name: {"workload.start": 4500, "cluster.nodes": 1} for name in "ab"}
    shaken = replicator(one_patient_user(), variants).scenario(Draw(0, 1)).workload
    assert shaken["submit"][3:].tolist() != one_patient_user()["submit"][3:].tolist()
    first = simulate(shaken, settings=variants["a"]).jobs.iloc[0]
    assert (first["job_id"], first["start"], first["reason"]) == (3, 4000, "already running")
