"""Random configs that mix every feature. Each must run soundly, or be refused with a message.

For a longer search: python -m tests.integration.test_features_together FIRST_SEED COUNT
"""

import json
import sys
import tempfile
from math import nan
from pathlib import Path
from random import Random

import numpy as np
import pytest

from simulator import PolicyError, load_result, run, simulate
from simulator.config.plugins import installed_policies
from simulator.core.errors import AuditError
from tests.support import jobs, starts
from workloads import InputError

LAYERS = ("flex", "ceil", "topology", "dependencies")
BASES = sorted(set(installed_policies()) - set(LAYERS))
PILOTS, BY_SPEED = ("pilot", "alice"), ("min-min", "max-min", "sufferage")
REFUSED_UNDER = {"flex": PILOTS, "topology": (*PILOTS, *BY_SPEED, "coallocate")}
USERS = ("ann", "bo", "cy")
TICK = 60


def some(rng, **options):
    """About half of the options, each with one of its values."""
    return {key: rng.choice(values) for key, values in options.items() if rng.random() < 0.5}


def draw_period(rng, nodes):
    period = {"start": TICK * rng.randint(0, 30), "duration": TICK * rng.randint(1, 8)}
    return period | some(rng, every=[40 * TICK, 97 * TICK], nodes=[1, nodes - 1, "0", f"1-{nodes - 1}"])


def draw_cluster(rng, base):
    shared = base in PILOTS or (base not in BY_SPEED and rng.random() < 0.4)
    groups = [{"name": name, "nodes": rng.randint(3, 5), "cores": rng.choice([1, 4, 4])} for name in "ab"]
    groups = groups[: rng.randint(1, 2)]
    for group in groups:
        group |= some(rng, memory=["8GB", "64GB"], swap=["64GB"], gpus=[1, 2], speed=[1, 0.5, 1.7])
    nodes = sum(group["nodes"] for group in groups)
    cluster = {"groups": groups, "shared": shared}
    if rng.random() < 0.6:
        cluster |= some(rng, placement=["pack", "spread", "best_fit", "contiguous"], load_threshold=[0.5, 1.1])
    if shared:
        cluster |= some(rng, slot_ratio=[1.5, 2])
    if len(groups) > 1 and rng.random() < 0.3:
        cluster["partitions"] = [{"name": "x", "groups": ["a"]}, {"name": "y", "groups": ["a", "b"], "default": True}]
    cluster["reservations"] = [
        draw_period(rng, nodes) | some(rng, users=[USERS[:1], USERS[1:]]) for _ in range(rng.choice([0, 0, 1, 2]))
    ]
    cluster["outages"] = [draw_period(rng, nodes) | some(rng, jobs=["fail"]) for _ in range(rng.choice([0, 0, 1, 2]))]
    return cluster


def draw_jobs(rng, cluster, base):
    origin, tick = rng.choice([(0, TICK), (1_700_000_000.1, TICK + 0.1)])
    widest = 1 if base in PILOTS else rng.choice([2, sum(group["nodes"] for group in cluster["groups"])])
    traits = some(rng, memory=[0.5], gpus=[0.2], flex=[0.5, 1], depends=[0.4], eligible=[0.2], deadline=[0.3])
    traits |= some(rng, exclusive=[0.2], cores=[0.5, 1], part_of=[0.3])
    drawn, submit = [], origin
    for number in range(1, rng.randint(2, 16)):
        submit = origin + tick * (round((submit - origin) / tick) + rng.choice([0, 0, 1, 3]))
        nodes, length, limit = rng.randint(1, widest), tick * rng.randint(0, 10), tick * rng.randint(1, 12)
        job = {"job_id": number, "submit": submit, "run": length, "limit": limit, "nodes": nodes}
        job |= {"user": rng.choice(USERS), "queue": rng.choice("xy"), "sensitivity": rng.choice([0, 0.5, 1])}
        job |= some(rng, cpu_time=[0, 0.7 * length * nodes, 3 * length * nodes], priority=[1, 5])
        kind = rng.choice(["afterany", "afterany", "afterok", "afternotok", "after"])
        values = {
            "memory": {"memory": 1024 * nodes * rng.choice([1, 3, 8])},
            "gpus": {"gpus": nodes},
            "flex": {"min_limit": min(limit, tick * rng.randint(1, 4)), **some(rng, checkpoint=[0, 20])},
            "depends": {"depends": f"{kind}:{rng.randint(1, number - 1)}"} if number > 1 else {},
            "eligible": {"eligible": submit + tick * rng.randint(0, 9)},
            "deadline": {"deadline": submit + tick * rng.randint(0, 30)},
            "exclusive": {"exclusive": True},
            "cores": {"cores": nodes * rng.randint(1, 3), **some(rng, any_nodes=[True])},
            "part_of": {"part_of": f"at {submit}"},
        }
        for trait, share in traits.items():
            job |= values[trait] if rng.random() < share else {}
        drawn.append(job)
    return drawn


def draw_policy(rng, base):
    options = {
        "flex": some(rng, grant=["minimum"], promote_after=[0, 5 * TICK], max_nodes=[2]),
        "ceil": {"patience": 20 * TICK} | some(rng, ceiling=[False, 0.6], postponable=[1], low=[0], margin=[TICK]),
        "topology": {"group_nodes": 2} | some(rng, placement=["spread"]),
        "pilot": {"lifetime": rng.choice([12, 30]) * TICK} | some(rng, cores=[1, 2]),
        "alice": {"lifetime": 30 * TICK, "start_grace": rng.choice([0, TICK]), "preempt_grace": rng.choice([0, TICK])},
        "coallocate": some(rng, reserve=[False]),
        "queue": some(rng, order=["wfp", "largest"], backfill=["none", "conservative"]),
        "easy": some(rng, depth=[3]),
        "slurm": some(rng, bf_window=[5 * TICK], backfill=[False], per_user=[{"jobs": 1}, {"nodes": 2}]),
    }
    policy = {"name": base, **options.get(base, {})}
    for layer in rng.sample(LAYERS, rng.choice([0, 1, 1, 2, 2, 3, 4])):
        if base in REFUSED_UNDER.get(layer, ()) and rng.random() < 0.9:
            continue
        policy = {"name": layer, "base": policy, **options.get(layer, {})}
    return policy


def draw_config(seed):
    rng = Random(seed)
    base = rng.choice(BASES)
    cluster = draw_cluster(rng, base)
    models = [
        rng.choice([{"model": "threshold", "above": 0.5}, {"model": "curve", "points": [[0.2, 1], [1, 1.5]]}]),
        {"model": "dragonfly", "group_nodes": 2, "factor": 3},
        {"model": "cpu", "efficiency": rng.choice(["log", 0.3, {"between": [0, 1], "phase": 2 * TICK}])},
    ]
    return {
        "workload": {"jobs": draw_jobs(rng, cluster, base)},
        "cluster": cluster,
        "policy": draw_policy(rng, base),
        "slowdown": [model for model in models if rng.random() < 0.3],
        "limits": some(rng, overrun=["kill"]),
        "metrics": {"window": some(rng, start=[TICK], end=[9 * TICK]) if rng.random() < 0.4 else {}},
        "seed": seed,
    }


def stack_of(policy):
    return [policy, *stack_of(policy["base"])] if "base" in policy else [policy]


def assert_holds_are_honoured(config, schedule):
    """The table's rows are in order of start, so a job's last end and first start win."""
    ids, starts = schedule["job_id"].tolist(), schedule["start"].tolist()
    last_end = dict(zip(ids, schedule["end"].tolist(), strict=True))
    first_start = dict(zip(ids[::-1], starts[::-1], strict=True))
    for job in config["workload"]["jobs"]:
        kind, _, target = job.get("depends", ":0").partition(":")
        earliest = (
            (first_start if kind == "after" else last_end).get(int(target), 0) if kind else job.get("eligible", 0)
        )
        assert first_start.get(job["job_id"], np.inf) >= earliest, f"job {job['job_id']} was not held"


def assert_policies_keep_their_word(config, result):
    stack, schedule = {policy["name"]: policy for policy in stack_of(config["policy"])}, result.schedule
    if stack.keys() & {"dependencies", "slurm"}:
        assert_holds_are_honoured(config, schedule)
    if stack.keys() & PILOTS:
        assert np.all(schedule["nodes"] == 1)
        assert np.all(schedule["cores"] <= stack.get("pilot", {}).get("cores", np.inf))
    if "ceil" in stack and (ceiling := stack["ceil"].get("ceiling", 0.95)):
        for time in schedule["start"]:
            slots = schedule.slots[(schedule["start"] <= time) & (time < schedule["end"])]
            assert np.count_nonzero(slots) == 1 or slots.sum() <= ceiling * schedule.cluster.slot_count + 1e-9
    if "coallocate" in stack and "dependencies" not in stack:
        first = {job: schedule["start"][schedule["job_id"] == job].min() for job in set(schedule["job_id"].tolist())}
        parts = [job for job in config["workload"]["jobs"] if "part_of" in job and job["job_id"] in first]
        assert len({(job["part_of"], first[job["job_id"]]) for job in parts}) == len({job["part_of"] for job in parts})


def assert_shares_are_fractions(section):
    for key, value in section.items():
        if isinstance(value, dict):
            assert_shares_are_fractions(value)
        elif key.endswith(("_share", "utilization", "_loss")) and value is not None:
            assert -1e-6 <= value <= 1 + 1e-6, key


def assert_same(one, other):
    assert json.dumps(one.summary, allow_nan=False) == json.dumps(other.summary)
    np.testing.assert_equal(one.schedule.table(), other.schedule.table())


def check(seed, folder):
    """Returns why the config was refused, if it was. The run audits its own schedule."""
    config = draw_config(seed)
    try:
        result = run(config)
    except InputError as refusal:
        if isinstance(refusal, PolicyError | AuditError):
            raise
        return str(refusal)
    assert json.loads(json.dumps(result.summary, allow_nan=False)) == result.summary
    assert_shares_are_fractions(result.summary)
    assert_policies_keep_their_word(config, result)
    result.save(folder)
    stored = load_result(folder)
    assert_same(result, stored)
    assert_same(result, run(stored.config))
    return None


@pytest.mark.parametrize("first", range(0, 100, 20))
def test_any_mix_of_features_runs_or_is_refused(first, tmp_path):
    refusals = [check(seed, tmp_path / str(seed)) for seed in range(first, first + 20)]
    assert refusals.count(None) >= 14, refusals


@pytest.mark.parametrize("base", ["dependencies", "slurm"])
@pytest.mark.parametrize(("depends", "start"), [("afterok:1", 310), ("after:1", 0), ("after:1+2", 120)])
def test_a_job_can_depend_on_a_flex_job(base, depends, start):
    # Job 1 runs in two pieces, of 200 s and of 100 s plus 10 s to resume.
    workload = jobs([0, 0], [300, 10], [1, 1], min_limit=[60, nan], checkpoint=[10, nan], depends=["", depends])
    policy = {"name": "flex", "base": base, "max_min_limit": 60, "max_grant": 200}
    assert starts(simulate(workload, policy, cluster={"nodes": 2})) == [0, start]


@pytest.mark.parametrize("base", ["dependencies", "slurm"])
def test_a_flex_job_waits_until_it_is_eligible(base):
    workload = jobs([0], [100], [1], min_limit=[60], eligible=[500])
    assert starts(simulate(workload, {"name": "flex", "base": base}, cluster={"nodes": 1})) == [500]


@pytest.mark.parametrize("base", ["dependencies", "slurm"])
@pytest.mark.parametrize("depends", ["afterany:1", "singleton"])
def test_a_job_can_depend_on_a_postponed_job(base, depends):
    # The deadline releases job 2 first.
    workload = jobs([0, 0], [100, 10], [1, 1], deadline=[nan, 0], depends=["", depends])
    policy = {"name": "ceil", "base": base, "postponable": 1, "ceiling": False}
    assert starts(simulate(workload, policy, cluster={"nodes": 2})) == [0, 100]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layer", ["flex", "ceil"])
def test_layers_keep_the_parts_of_a_job_together(layer, seed):
    # One part could start at once, as a flex job or by its deadline.
    columns = {"part_of": ["", "x", "x"], "min_limit": [nan, 10, nan], "deadline": [0, 0, nan]}
    workload = jobs([0, 1, 1], [100, 50, 50], [1, 1, 1], **columns)
    policy = {"name": layer, "base": "coallocate"} | ({"ceiling": False} if layer == "ceil" else {})
    assert starts(simulate(workload, policy, cluster={"nodes": 2}, seed=seed)) == [0, 100, 100]


@pytest.mark.parametrize(("layer", "base"), [(layer, base) for layer, bases in REFUSED_UNDER.items() for base in bases])
def test_a_layer_refuses_a_base_that_it_cannot_serve(layer, base):
    with pytest.raises(InputError, match=r"outside the pilots|chooses its own nodes"):
        simulate(jobs([0], [1], [1]), {"name": layer, "base": {"name": "ceil", "base": base}}, cluster={"nodes": 1})


def test_under_a_ceiling_a_job_gets_a_small_node_if_the_preferred_one_is_too_large():
    cluster = {"groups": [{"nodes": 1, "cores": 1}, {"nodes": 2, "cores": 4, "speed": 2}]}
    policy = {"name": "ceil", "postponable": 0, "ceiling": 0.6, "base": "min-min"}
    assert simulate(jobs([0, 0], [9, 9], [1, 1]), policy, cluster=cluster).jobs["cores"].tolist() == [4, 1]


def test_a_job_too_slow_to_get_past_its_checkpoint_times_out():
    result = simulate(jobs([0], [600], [1], [60], checkpoint=[40]), cluster={"groups": [{"nodes": 1, "speed": 0.5}]})
    assert result.jobs["state"].tolist() == ["checkpointed", "timeout"]


def test_a_fast_node_is_no_more_than_fully_busy():
    result = simulate(jobs([0], [600], [1], cpu_time=[600]), cluster={"groups": [{"nodes": 1, "speed": 2}]})
    assert result.summary["cpu_utilization"] == 1


if __name__ == "__main__":
    first_seed, count = map(int, sys.argv[1:])
    for one_seed in range(first_seed, first_seed + count):
        print(one_seed, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            check(one_seed, Path(scratch) / "run")
