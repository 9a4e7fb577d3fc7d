import json
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.tuning import verdicts
from simulator import run
from simulator.config.loading import load_config
from simulator.studies.sweep import point
from simulator.studies.sweep.runner import PointRunner
from simulator.studies.tune.result import load_tuning
from simulator.studies.tune.run import tune
from simulator.studies.tune.slurm_lines import slurm_lines
from tests.simulator.studies.trap import has_ended, running, stored_points, wait_for, write_study
from workloads import InputError

PLANTED = """
from simulator import Policy

class Delay(Policy):
    '''Every job waits for as long as the settings are from the planted ones, which may change at a given time.'''

    def __init__(self, x: float = 0, y: float = 0, idle: int = 0, flips=1e18, cost=0, grows=1e18):
        self.x, self.y, self.flips, self.cost, self.grows = x, y, flips, cost, grows

    def due(self, job):
        if job.nodes > 1:
            return job.submit + 1000 + self.cost * self.x * (3 if job.submit > self.grows else 1)
        x = self.x if job.submit < self.flips else -self.x
        return job.submit + 100 + abs(x - 70) + abs(self.y - 20)

    def schedule(self, system):
        for job in list(system.waiting):
            if self.due(job) <= system.now:
                system.start(job)
            else:
                system.wake_at(self.due(job))
"""
SMALL, LARGE = {"jobs": {"max_size": 1}, "name": "small jobs"}, {"jobs": {"min_size": 2}, "name": "large jobs"}
TENS = {"policy.x": {"low": 0, "high": 100, "step": 10}}


@pytest.fixture
def in_process(monkeypatch):
    """Run the trials without worker processes, which take longer to start than these searches do."""
    pool = SimpleNamespace(run=lambda tasks: ((task, point.run_point(task)) for task in tasks))
    monkeypatch.setattr(PointRunner, "_pool", pool)
    monkeypatch.setattr(point, "_opened_files", lambda: SimpleNamespace(ignore=lambda *_: None, digests=dict))


@pytest.fixture
def planted(tmp_path, in_process):
    """Forty jobs, an hour apart and by turns small and large, on a machine with room for all."""
    (tmp_path / "planted.py").write_text(PLANTED)

    def config(search, options=None, **section):
        return {
            "workload": {"jobs": [{"submit": 3600 * n, "run": 10, "nodes": 1 + n % 2} for n in range(40)]},
            "cluster": {"nodes": 10},
            "policy": {"name": f"{tmp_path}/planted.py:Delay", **(options or {})},
            "tune": {"search": search, "objective": {"metric": "p95_wait", **SMALL}, "replications": 3, **section},
        }

    return config


def test_it_finds_a_planted_optimum_and_leaves_alone_what_has_no_effect(planted):
    spaces = {name: {"low": 0.0, "high": 100.0} for name in ("policy.x", "policy.y")}
    found = tune(planted(spaces | {"policy.idle": {"low": 1, "high": 1000, "log": True}}, trials=80), workers=1)
    assert found.verdict == "confirmed"
    # A blind draw lies this close with a chance of 0.5%, so eighty of them would fail two times in three.
    assert abs(found.best["policy.x"] - 70) + abs(found.best["policy.y"] - 20) < 5
    assert "policy.idle" not in found.best
    assert found.confirmation["baseline"][0] == pytest.approx(100 + 70 + 20)


def test_a_setting_that_cannot_matter_is_seldom_called_a_gain(in_process):
    found = verdicts(20, jobs=60, trials=4, replications=4)
    assert found["confirmed"] <= 2
    assert found["not confirmed"] >= 5, "chance alone should often make a trial look better on the earlier period"


def test_a_constraint_bounds_the_choice(planted, tmp_path):
    limit = {"metric": "mean_wait", "at_most": "+10%", **LARGE}
    tune(planted(TENS, {"cost": 2}, constraints=[limit]), workers=1, out=tmp_path / "out")
    found = load_tuning(tmp_path / "out")
    # Large jobs wait 1,000 + 2x, so x may be 50 at most.
    assert (found.verdict, found.best) == ("confirmed", {"policy.x": 50})
    assert found.confirmation[["value", "limit"]].iloc[1].tolist() == [1100, 1100]
    trials = found.trials[1:]
    assert trials["feasible"].tolist() == [x <= 50 for x in trials["policy.x"]]
    assert trials.loc[trials["front"], "policy.x"].tolist() == [10, 20, 30, 40, 50, 60, 70]


@pytest.mark.parametrize(
    ("options", "limit", "verdict", "words"),
    [
        ({"flips": 70_000}, "+99%", "not confirmed", "The gain does not hold"),
        ({"cost": 2, "grows": 70_000}, "+10%", "constraint broken", "to 21.7 min, beyond the limit of 18.3 min"),
        ({}, "5m", "infeasible", "cannot be met by today's settings, or by any of 11 trials"),
        ({"x": 70}, "+0%", "no gain", "Keep today's settings"),
    ],
)
def test_what_is_not_a_gain_is_not_recommended(planted, options, limit, verdict, words):
    found = tune(planted(TENS, options, constraints=[{"metric": "mean_wait", "at_most": limit, **LARGE}]), workers=1)
    assert (found.verdict, found.lines) == (verdict, [])
    assert words in found.finding


def test_turning_jobs_away_is_no_way_to_cut_waits(in_process):
    listed = [{"submit": 5000 * n, "run": 1000, "nodes": nodes} for n in range(10) for nodes in (4, 1)]
    section = {"search": {"cluster.nodes": [3]}}
    found = tune({"workload": {"jobs": listed}, "cluster": {"nodes": 4}, "tune": section}, workers=1)
    assert (found.trials["mean_wait"].tolist(), found.verdict) == ([500, 0], "no gain")
    assert "rejected more jobs" in found.warnings[0]


def test_a_setting_that_is_not_followed_cannot_be_tuned(tmp_path, in_process):
    (tmp_path / "slurm.conf").write_text("ClusterName=c\nNodeName=n1 CPUs=1\nPartitionName=p Nodes=ALL Default=YES\n")
    config = {"workload": {"jobs": [{"submit": n, "run": 9, "nodes": 1} for n in range(4)]}, "policy": "slurm"}
    settings = {"slurm.conf": tmp_path / "slurm.conf", "tune.search.slurm.set.JobSubmitPlugins": ["lua"]}
    assert tune(config, settings, workers=1).finding.startswith("The simulation cannot answer")


def test_a_killed_search_resumes_with_nothing_lost(tmp_path):
    study = write_study(tmp_path)
    section = "cluster: {nodes: 4}\ntune: {trials: 8, batch: 2, replications: 2, search: {seed: {low: 1, high: 9}}}"
    study.write_text(study.read_text().partition("sweep:")[0] + section)
    whole = tune(study, workers=2, out=tmp_path / "whole")
    seeds = whole.trials["seed"].tolist()
    # The policy stops at one seed: make that the sixth trial's, in the second batch.
    policy = tmp_path / "mine.py"
    policy.write_text(policy.read_text().replace("seed == 3", f"seed == {seeds[6]}"))
    (tmp_path / "armed").touch()
    out = tmp_path / "killed"
    with running("simulator.cli.main", "tune", study, "--out", out, "--workers", 1) as process:
        wait_for(
            lambda: ((tmp_path / "caught").exists() and len(stored_points(out)) == 6) or process.poll() is not None
        )
        process.kill()
        assert process.wait(60) == -signal.SIGKILL
    wait_for(lambda: has_ended(int((tmp_path / "caught").read_text().split()[0])))
    assert tune(study, workers=1, out=out).reused == 6
    for name in ("tuning.json", "trials.csv"):
        assert (out / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_command_and_its_periods(schedsim, in_process):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"submit": 200 * np.arange(120), "run": rng.integers(10, 900, 120), "nodes": 1})
    log.assign(limit=log["run"]).to_csv("log.csv", index=False)
    log[:90].assign(limit=log["run"]).to_csv("earlier.csv", index=False)
    Path("q.yaml").write_text("policy: fifo\ntune: {search: {policy: [ljf, sjf]}, holdout: 0.25, replications: 3}")
    options = ("q.yaml", "--trace", "log.csv", "--nodes", 2, "--workers", 1, "--out", "out")
    document = json.loads(schedsim("tune", *options, "--json", "--no-report").stdout)
    assert (document["verdict"], document["best"]) == ("confirmed", {"policy": "sjf"})
    alone = run({"workload": {"trace": "earlier.csv"}, "cluster": {"nodes": 2}, "policy": "sjf"})
    assert document["trials"][2]["mean_wait"] == pytest.approx(alone.summary["mean_wait"])
    text = schedsim("tune", *options).stdout
    assert "9 runs were reused" in text
    assert "--set policy=sjf" in text
    assert "--set policy=sjf" in Path("out/report.html").read_text()


def test_the_lines_to_change(tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=c\nSchedulerParameters=bf_continue,BF_Window=60\n")
    config = load_config({"policy": "slurm", "slurm": {"conf": tmp_path / "slurm.conf"}})
    changes = {
        "policy.weights": {"size": 500},
        "policy.half_life": "36h",
        "policy.bf_window": 172_800,
        "slurm.set.partition.cpu.MaxTime": "1-0",
        "policy.qos.a; b.per_user.cores": 64,
        "slurm.set.account.bio.Fairshare": 20,
        "cluster.scale": 1.1,
    }
    assert slurm_lines(config, changes) == [
        "# In slurm.conf:",
        "PriorityWeightJobSize=500",
        "PriorityDecayHalfLife=1-12:00:00",
        "PartitionName=cpu ... MaxTime=1-0",
        "SchedulerParameters=bf_continue,bf_window=2880",
        "# With sacctmgr:",
        "sacctmgr modify qos where 'name=a; b' set MaxTRESPerUser=cpu=64",
        "sacctmgr modify account where name=bio set Fairshare=20",
        "# In schedsim:",
        "--set cluster.scale=1.1",
    ]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"search": {}}, "nothing to tune"),
        ({"search": {"seed": []}}, "the list is empty"),
        ({"search": {"seed": {"low": 5, "high": 1}}}, "`high` must be above `low`"),
        ({"search": {"seed": {"low": 0, "high": 9, "log": True}}}, "`low` must be above 0"),
        ({"constraints": [{"metric": "mean_wait", "at_most": "10%"}]}, "with its sign"),
        ({"objective": {"metric": "utilization", **SMALL}}, "the metric must be one of"),
        ({"objective": "p95wait"}, "Did you mean 'p95_wait'"),
        ({"confirm_from": "9d"}, "no job is submitted in the later period"),
        ({"search": {"policy.z": [1]}}, "Every trial failed.*policy.z: unknown key"),
    ],
)
def test_bad_input_is_named(planted, section, message):
    config = planted(TENS)
    with pytest.raises(InputError, match=message):
        tune(config | {"tune": config["tune"] | section}, workers=1)
