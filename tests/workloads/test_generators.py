import math

import numpy as np
import pytest
from scipy import stats

from workloads import InputError
from workloads.generators import generate


@pytest.fixture(scope="module")
def lublin():
    return generate({"jobs": 100_000, "nodes": 128, "load": 0.8}, seed=1)


@pytest.mark.parametrize("nodes", [1, 2, 3, 100, 128, 9688])
@pytest.mark.parametrize("load", [0.3, 1.2])
def test_lublin_meets_its_load_with_jobs_that_fit(nodes, load):
    jobs = generate({"jobs": 2000, "nodes": nodes, "load": load, "max_limit": "12h"}, seed=3)
    assert len(jobs) == 2000
    assert jobs.machine_nodes == nodes
    assert np.sum(jobs["run"] * jobs["nodes"]) / (nodes * np.ptp(jobs["submit"])) == pytest.approx(load, rel=1e-4)
    assert np.all((jobs["nodes"] >= 1) & (jobs["nodes"] <= nodes))
    assert np.all((jobs["run"] >= 1) & (jobs["run"] <= jobs["limit"]) & (jobs["limit"] <= 12 * 3600))
    assert np.all(np.diff(jobs["submit"]) >= 0)
    assert not any(np.any(jobs[name] % 1) for name in ("submit", "run", "limit"))


def test_lublin_sizes_follow_the_model(lublin):
    sizes = lublin["nodes"]
    assert np.mean(sizes == 1) == pytest.approx(0.244, abs=0.005)
    # 128 is a rounded exponent above 6.5, or an unrounded one above log2(127.5), in the upper range of 4.5 to 7.
    full = 0.14 * (0.576 * 0.5 + 0.18 * (7 - math.log2(127.5))) / 2.5
    assert np.mean(sizes == 128) == pytest.approx(full, abs=0.002)


def test_lublin_run_times_follow_the_hyper_gamma(lublin):
    def below(x, size):
        short = 0.78 - 0.0054 * size
        return short * stats.gamma.cdf(x, 4.2, scale=0.94) + (1 - short) * stats.gamma.cdf(x, 312, scale=0.03)

    for size in (1, 64):
        run = lublin["run"][lublin["nodes"] == size]
        for seconds in (20, 300, 10_000):
            expected = below(math.log(seconds), size) / below(12, size)
            assert np.mean(run < seconds) == pytest.approx(expected, abs=2 / math.sqrt(len(run)))


def test_lublin_arrivals_follow_the_daily_cycle(lublin):
    # Bucket b, from 11 to 58, is the half hour that ends at b / 2 o'clock.
    weights = np.diff(stats.gamma.cdf(np.arange(10.5, 59), 8.1737, scale=3.9631))
    from_10_to_18 = weights[21 - 11 : 37 - 11].sum() / weights.sum()
    hour = lublin["submit"] % 86400 / 3600
    assert np.mean((hour >= 10) & (hour < 18)) == pytest.approx(from_10_to_18, abs=0.03)


def test_a_few_round_limits_cover_most_jobs_and_the_maximum_leads(lublin):
    values, counts = np.unique(lublin["limit"], return_counts=True)
    assert values[counts.argmax()] == 48 * 3600
    assert 0.85 < np.sort(counts)[-20:].sum() / len(lublin) < 0.95


@pytest.mark.parametrize(
    ("options", "cv"),
    [
        ({}, 1),
        ({"distribution": "constant"}, 0),
        ({"distribution": "uniform"}, 1 / math.sqrt(3)),
        ({"distribution": "lognormal", "cv": 0.5}, 0.5),
        ({"distribution": "gamma", "cv": 2}, 2),
    ],
)
def test_poisson_has_the_stated_moments(options, cv):
    jobs = generate({"model": "poisson", "jobs": 200_000, "nodes": 4, "load": 0.5, "mean_run": 100, **options}, seed=1)
    gaps = np.diff(jobs["submit"])
    assert (gaps.mean(), gaps.std()) == pytest.approx((50, 50), rel=0.02)
    assert (jobs["run"].mean(), jobs["run"].std()) == pytest.approx((100, 100 * cv), rel=0.02)
    assert np.array_equal(jobs["limit"], jobs["run"])


@pytest.mark.parametrize("model", ["lublin", "poisson"])
def test_the_seed_decides(model):
    first, again, other = (generate({"model": model, "jobs": 50}, seed).to_frame() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"model": "lubin"}, "workload.generate.model.*Did you mean 'lublin'"),
        ({"node": 4}, "workload.generate.node.*Did you mean 'nodes'"),
        ({"jobs": 0}, "workload.generate.jobs"),
        ({"jobs": 10**12}, "workload.generate.jobs"),
        ({"load": math.inf}, "workload.generate.load"),
        ({"max_limit": 12}, "at least 60 s"),
        ({"model": "poisson", "cv": 2}, "fixed cv"),
        ({"model": "poisson", "mean_run": 0}, "mean_run"),
    ],
)
def test_bad_specs_name_the_key(spec, message):
    with pytest.raises(InputError, match=message):
        generate(spec, seed=1)
