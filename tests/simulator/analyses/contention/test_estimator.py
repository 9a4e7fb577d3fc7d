import json

import numpy as np
import pytest
import yaml

from simulator import Cluster, Schedule, simulate
from simulator.analyses.contention.model import estimate_curve
from simulator.cluster.machine import resolve_cluster
from tests.support import jobs
from workloads import InputError

POINTS = [[0.5, 1.0], [0.8, 1.05], [1.0, 1.3]]
CURVE = {"model": "curve", "points": POINTS}


def planted(model, noise=0.0, count=3000, seed=1):
    """Forty applications on 100 nodes, under a load that swells and ebbs."""
    rng = np.random.default_rng(seed)
    application = rng.integers(40, size=count)
    nodes, work = rng.integers(1, 20, 40)[application], rng.uniform(600, 3000, 40)[application]
    gaps = rng.exponential((nodes * work).mean() / 100 / 0.6, count) * (1 + 0.5 * np.sin(np.arange(count) / 20))
    run = work * rng.lognormal(0, noise, count)
    workload = jobs(np.cumsum(gaps), run, nodes, limit=3 * work, name=[f"app{number}" for number in application])
    return simulate(workload, "easy", cluster={"nodes": 100}, slowdown=model)


def test_a_planted_threshold_is_recovered_exactly():
    estimate = estimate_curve(planted("threshold").schedule)
    assert [band.factor for band in estimate.bands] == pytest.approx([1, 1, 1, 1, 1, 1.2], abs=1e-6)
    assert (estimate.runs, estimate.groups, estimate.shows_slowdown) == (3000, 40, True)


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 0.005), (0.05, 0.025)])
def test_a_planted_curve_is_recovered(noise, tolerance):
    utilization, factor = np.transpose(estimate_curve(planted(CURVE, noise).schedule).points)
    assert len(factor) == 6
    assert factor == pytest.approx(np.interp(utilization, *np.transpose(POINTS)), abs=tolerance)


def test_noise_alone_is_seldom_taken_for_a_slowdown():
    estimates = [estimate_curve(planted((), 0.1, 1000, seed).schedule) for seed in range(20)]
    covered = [band.low <= 1 <= band.high for estimate in estimates for band in estimate.bands[1:]]
    assert 0.85 <= np.mean(covered) < 1
    assert sum(estimate.shows_slowdown for estimate in estimates) <= 2


def recorded(workload):
    return Schedule.recorded(workload, resolve_cluster(Cluster(nodes=10), workload)[0])


def test_a_worked_log_with_every_kind_of_run_that_is_left_out():
    # Two applications of 5 nodes run ten times each alone, and ten times side by side, 25% longer.
    start = [*range(0, 20_000, 1000), *np.repeat(range(20_000, 30_000, 1000), 2), *range(30_000, 36_000, 1000)]
    run = [400] * 20 + [500] * 20 + [300, 600, 30, 400, 100, 400]
    name = ["a", "b"] * 20 + ["a", "a", "a", "", "a", "c"]
    state = ["completed"] * 40 + ["failed"] + ["completed"] * 5
    workload = jobs(start, run, [5] * 46, limit=[600] * 46, name=name, recorded_start=start, recorded_state=state)
    estimate = estimate_curve(recorded(workload))
    assert estimate.points == [(0.5, 1), (1, 1.25)]
    assert [band.runs for band in estimate.bands] == pytest.approx([20, 20])
    assert list(estimate.left_out.values()) == [1] * 6


def test_applications_that_each_keep_to_one_utilization_settle_nothing():
    start = list(range(0, 40_000, 1000))
    workload = jobs(start, [400, 500] * 20, [5, 10] * 20, limit=[600] * 40, recorded_start=start)
    with pytest.raises(InputError, match="ran at different utilizations"):
        estimate_curve(recorded(workload))


def test_the_printed_curve_runs_in_a_config(schedsim, tmp_path):
    original = planted(CURVE, count=1000)
    original.save(tmp_path / "run")
    pasted = yaml.safe_load(schedsim("contention", "run").stdout.splitlines()[-1])["slowdown"]
    assert json.loads(schedsim("contention", "run", "--json").stdout)["slowdown"] == pasted
    lost = [result.summary["contention"]["lost_share"] for result in (original, planted(pasted, count=1000))]
    assert lost[1] == pytest.approx(lost[0], rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "nme"], "Did you mean 'name'"),
        (["--by", "account"], "records no account"),
        (["--edges", "50,95"], "rising shares"),
        (["--edges", "x"], "such as"),
        (["--nodes", "5"], "Leave out --nodes"),
        ([], "no job was run repeatedly"),
    ],
)
def test_bad_input_is_named(schedsim, tmp_path, options, message):
    planted((), count=5).save(tmp_path / "run")
    assert message in schedsim("contention", "run", *options, status=2).stderr
