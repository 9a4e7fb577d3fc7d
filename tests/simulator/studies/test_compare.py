import json
import math
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simulator import Policy, simulate
from simulator.config.examples import example_config
from simulator.studies.compare.paired import Paired, benjamini_hochberg
from simulator.studies.compare.replications import Draw, Replicator
from simulator.studies.compare.result import load_comparison
from simulator.studies.compare.run import compare
from simulator.studies.compare.variants import make_variants
from tests.conftest import ROOT
from tests.support import jobs
from workloads import InputError
from workloads.generators import generate

LOG = ROOT / "tests/data/slurm/backfill/sacct_alloc.psv"
GENERATED = {"workload": {"generate": {"model": "lublin", "jobs": 150, "nodes": 32, "load": 0.9}}}
BUSY = generate(GENERATED["workload"]["generate"], 1)


def row(table, **where):
    [found] = table[(table[list(where)] == pd.Series(where)).all(axis=1)].to_dict("records")
    return found


def replicator(workload, variants, **section):
    config = {"compare": {"variants": variants, **section}}
    return Replicator(*make_variants([config], [], {}), workload)


def test_intervals_are_scipys():
    before, after = [10.0, 12.0, 9.0, 14.0, 11.0], [11.0, 15.0, 9.5, 15.0, 14.0]
    paired = Paired.of(list(zip(before, after, strict=True)))
    expected = stats.ttest_rel(after, before)
    assert paired.p_value == pytest.approx(expected.pvalue)
    for confidence, verdict in ((0.95, "higher"), (0.99, "within noise")):
        found = paired.row(confidence)
        assert (found["low"], found["high"]) == pytest.approx(tuple(expected.confidence_interval(confidence)))
        assert found["verdict"] == verdict
        assert found["relative"] == pytest.approx(1.7 / 11.2)


def test_groups_are_judged_as_by_scipys_false_discovery_control():
    p_values = np.random.default_rng(1).random(60) ** 3
    credible = p_values <= benjamini_hochberg(p_values.tolist(), 0.05)
    assert credible.tolist() == (stats.false_discovery_control(p_values) <= 0.05).tolist()
    assert 0 < credible.sum() < (p_values <= 0.05).sum()


@pytest.mark.parametrize("policy", ["easy", "random"])
def test_a_policy_does_not_differ_from_itself(policy):
    comparison = compare(BUSY, [policy, policy], replications=3, workers=1)
    assert comparison.variants == [policy, f"{policy} (2)"]
    assert comparison.runs["mean_wait"].nunique() == 3
    for table in (comparison.differences, comparison.groups):
        assert set(table["verdict"]) == {"identical"}
        assert not table[["difference", "low", "high"]].to_numpy().any()
    assert "no figure changes" in comparison.finding


def test_about_one_interval_in_twenty_excludes_a_true_difference_of_zero():
    trials, size = 200, 3
    rng = np.random.default_rng(1)
    workload = jobs(np.arange(30) * 60, rng.integers(200, 600, 30), rng.integers(1, 5, 30))
    variants = {"one": {"seed": 1}, "other": {"seed": 2}}
    settings = {"cluster.nodes": 4, "policy": "random"}
    runs = compare(workload, variants=variants, settings=settings, replications=trials * size, workers=1).runs
    waits = runs.pivot(index="replication", columns="variant", values="mean_wait").to_numpy()
    assert (waits[:, 0] != waits[:, 1]).mean() > 0.99
    rows = [Paired.of(pairs).row(0.95) for pairs in waits.reshape(trials, size, 2)]
    excluded = sum(not found["low"] <= 0 <= found["high"] for found in rows)
    least, most = stats.binom.interval(0.99, trials, 0.05)
    assert least <= excluded <= most


def test_a_worked_case_shows_who_gains_and_who_loses():
    # Behind a blocker, fifo starts the long job at 100 and the short one at 1100; sjf at 110 and 100.
    workload = jobs([0, 1, 2], [100, 1000, 10], [2, 2, 1], user=["x", "long", "short"], queue=["a", "a", "b"])
    comparison = compare(workload, ["fifo", "sjf"], settings={"cluster.nodes": 2}, replications=1, workers=1)
    wait = row(comparison.differences, metric="mean_wait")
    assert (wait["baseline"], wait["value"]) == pytest.approx(((99 + 1098) / 3, (109 + 98) / 3))
    assert wait["verdict"] == "no interval"
    assert math.isnan(wait["low"])
    groups = comparison.groups.query("metric == 'mean_wait'").set_index(["by", "group"])["difference"].to_dict()
    assert groups == {
        **{("size", "1"): -1000, ("size", "2-4"): 5, ("queue", "a"): 5, ("queue", "b"): -1000},
        **{("user", "x"): 0, ("user", "long"): 10, ("user", "short"): -1000},
    }
    assert "may be noise" in comparison.finding


@pytest.mark.parametrize("method", ["shake", "resample"])
def test_variants_get_the_same_draws_and_the_first_submission_stays(method):
    variants = {"a": {}, "b": {"seed": 7, "policy": "wfp"}, "c": {"workload.transforms": [{"filter": {"user": "1"}}]}}
    make = replicator(BUSY, variants, method=method, period="6h")
    seen = set()
    for number in range(1, 6):
        a, b, c = (make.scenario(Draw(variant, number)) for variant in range(3))
        assert a.workload["submit"].tolist() == b.workload["submit"].tolist()
        assert a.workload["submit"][a.workload["user"] == "1"].tolist() == c.workload["submit"].tolist()
        assert a.workload["submit"].min() == BUSY["submit"].min()
        assert a.config.seed == c.config.seed != b.config.seed
        seen.add(tuple(a.workload["submit"]))
    assert len(seen) == 5


def test_the_machine_comes_from_the_log_as_recorded():
    workload = jobs([0, 0, 0], [50, 50, 50], [4, 6, 3], recorded_start=[0, 0, 50])
    comparison = compare(workload, variants={"a": {}, "b": {"cluster.scale": 1.1}}, replications=2, workers=1)
    assert [config["cluster"]["groups"][0]["nodes"] for config in comparison.configs.values()] == [10, 11]


def test_variants_that_run_different_jobs_are_flagged():
    workload = jobs([0, 10, 20], [500, 500, 500], [4, 11, 8])
    variants = {"a": {"cluster.nodes": 10}, "b": {"cluster.nodes": 11}}
    comparison = compare(workload, variants=variants, replications=3, workers=1)
    assert "did not run the same jobs" in comparison.finding
    assert "3 simulated and 0 rejected, against 2 simulated and 1 rejected" in comparison.warnings[0]


def test_a_setting_for_all_reaches_into_a_variants_own_policy():
    variants, _ = make_variants([example_config("easy-to-wfp")], [], {"policy.depth": 3})
    assert [variant.config.policy for variant in variants] == [{"name": name, "depth": 3} for name in ("easy", "wfp")]


def test_shaking_that_dissolves_a_burst_is_flagged():
    burst = jobs([0] + [1000] * 20, [1] * 21, [1] * 21)
    warnings = compare(burst, ["fifo", "easy"], settings={"cluster.nodes": 1}, replications=4, workers=1).warnings
    assert any("Shaking itself moves the baseline's mean wait from 9.0 s" in line for line in warnings)  # 190 / 21


def test_only_the_baseline_is_held_to_the_record():
    workload = jobs([0, 0], [100, 100], [1, 1], recorded_start=[0, 90_000])
    comparison = compare(workload, variants={"a": {}, "b": {"cluster.nodes": 2}}, replications=1, workers=1)
    assert comparison.summaries["b"]["warnings"]
    [warning] = comparison.warnings
    assert warning.startswith('Under "a": This run is far from the log')


def test_replications_that_are_all_alike_give_no_interval():
    comparison = compare(BUSY, ["fifo", "easy"], settings={"compare.method": "none"}, replications=3, workers=1)
    assert row(comparison.differences, metric="mean_wait")["verdict"] == "no interval"
    assert "all alike" in comparison.warnings[0]


def test_a_policy_object_starts_each_run_afresh():
    class OneUse(Policy):
        def __init__(self):
            self.seen = set()

        def schedule(self, system):
            for job in system.waiting:
                if job.index in self.seen or not system.planner.fits(job):
                    break
                self.seen.add(job.index)
                system.start(job)

    comparison = compare(BUSY, ["fifo", OneUse()], replications=2)
    assert set(comparison.differences["verdict"]) == {"identical"}
    assert comparison.summaries["OneUse"]["mean_wait"] == simulate(BUSY, "fifo").summary["mean_wait"]


class Locked(Policy):
    def __init__(self):
        self.lock = threading.Lock()

    def schedule(self, system):
        pass


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"policies": ["fifo", Locked()]}, "its own copy of the policy"),
        ({"policies": ["easy", Locked()], "settings": {"policy.depth": 2}}, "holds an object"),
        ({"variants": {"a": {}, "b": {"policy": Locked()}}}, "FILE.py:Locked"),
        ({"variants": {"a": {}, "b": {"workload.trace": LOG}}}, "'b': the jobs are those of the Workload"),
    ],
)
def test_what_python_can_pass_but_no_run_can_use_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        compare(BUSY, **given, replications=np.int64(1), workers=1)


def test_workers_change_nothing_and_the_folder_loads(tmp_path):
    alone, together = (compare(GENERATED, ["easy", "random"], replications=3, workers=count) for count in (1, 2))
    together.save(tmp_path)
    loaded = load_comparison(tmp_path)
    for name in ("runs", "differences", "groups"):
        pd.testing.assert_frame_equal(getattr(alone, name), getattr(loaded, name), check_exact=True)
    assert loaded.finding == alone.finding
    (tmp_path / "comparison.json").write_text('{"format_version": 1}')
    with pytest.raises(InputError, match="damaged"):
        load_comparison(tmp_path)


@pytest.mark.parametrize(
    ("name", "effects"),
    [
        ("more-nodes", {"mean_wait": "lower", "65-256": "lower"}),
        # WFP's priority grows with a job's size, and falls with the cube of its limit: long jobs starve.
        ("easy-to-wfp", {"max_wait": "higher", "65-256": "lower"}),
        ("weekly-maintenance", {"mean_wait": "higher", "1": "higher"}),
    ],
)
def test_each_question_of_the_guide_is_one_command_with_a_clear_answer(schedsim, name, effects):
    schedsim("generate", "site.swf", "--jobs", 1500)
    options = ("--trace", "site.swf", "--replications", 5, "--workers", 1, "--no-report", "--json")
    document = json.loads(schedsim("compare", example_config(name), *options).stdout)
    sizes = [found for found in document["groups"] if (found["by"], found["metric"]) == ("size", "mean_wait")]
    verdicts = {found.get("group", found["metric"]): found["verdict"] for found in document["differences"] + sizes}
    assert {key: verdicts[key] for key in effects} == effects
    assert document["summaries"][document["variants"][0]]["input"]["name"] == "site"
    assert all(variant in document["finding"] for variant in document["variants"])


def test_whole_configs_are_named_by_their_files(schedsim, tmp_path):
    for name, nodes in (("small", 1), ("large", 2)):
        (tmp_path / f"{name}.yaml").write_text(
            f"cluster: {{nodes: {nodes}}}\nworkload: {{jobs: [{{run: 100, nodes: 1, repeat: 2}}]}}"
        )
    schedsim("compare", "small.yaml", "large.yaml", "--replications", 1, "--workers", 1, "--no-report", "--out", "o")
    wait = row(pd.read_csv("o/differences.csv"), metric="mean_wait")
    assert (wait["variant"], wait["baseline"], wait["value"]) == ("large", 50, 0)


def test_names_stay_text(schedsim, tmp_path):
    names = ["=1+1", "[red]", "<script>", "$x^$"]
    listed = [{"run": 100 * (4 - place), "nodes": 1, "user": name} for place, name in enumerate(names)]
    variants = {"[bold]": {"policy": "fifo"}, "@sum": {"policy": "sjf"}}
    config = {"cluster": {"nodes": 1}, "workload": {"jobs": listed}, "compare": {"variants": variants}}
    (tmp_path / "c.yaml").write_text(json.dumps(config))
    shown = schedsim("compare", "c.yaml", "--workers", 1, "--no-report", "--out", "o").stdout
    assert all(name in shown for name in [*names, "@sum against [bold]"])
    assert "'@sum,user,'=1+1," in (tmp_path / "o/groups.csv").read_text()
    assert set(load_comparison("o").groups.query("by == 'user'")["group"]) == set(names)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "easy"], "nothing to compare"),
        (["--policy", "easy", "--policy", "wpf"], "Variant 'wpf'"),
        (["--set", "compare.variants={a: {}, b: {cluster.node: 3}}"], "compare.variants.b: cluster.node: unknown"),
        ([example_config("easy-to-wfp"), "--policy", "fifo"], "--policy would have no effect"),
        (["--policy", "easy", "--policy", "wfp", "--set", "policy=sjf"], "replaces every --policy"),
        (["--set", "compare.variants={a: {}, b: {compare.shake: 1s}}"], "compare.shake does not affect a run"),
        (["--policy", "easy", "--policy", "wfp", "--set", "compare.method=resample"], "compare.method: the period"),
    ],
)
def test_bad_input_is_named(schedsim, arguments, message):
    assert message in schedsim("compare", *arguments, "--trace", LOG, "--workers", 1, status=2).stderr
