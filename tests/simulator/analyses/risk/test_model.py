import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from simulator.analyses.risk.checks import HALF_OR_FULL, engine_cases, full_node_cases, model_cases
from simulator.analyses.risk.log import LoggedJobs
from simulator.analyses.risk.model import Risk, risk
from simulator.slowdown.cpu.histogram import Histogram
from tests.simulator.slowdown.support import cpu_jobs
from workloads import read_trace


@pytest.mark.parametrize("case", model_cases(), ids=lambda case: case.name)
def test_the_studys_cases(case):
    assert case.passed, case


def test_the_constant_cases_through_the_engine():
    assert [case for case in engine_cases() if not case.passed] == []


def test_a_full_node_agrees_with_the_time_weighted_model_and_not_with_the_plain_dice():
    overloaded, utilization = full_node_cases()
    assert overloaded.passed, overloaded
    assert utilization.passed, utilization
    assert abs(overloaded.measured - 6 / 32) > overloaded.tolerance


@settings(max_examples=40)
@given(
    die=st.dictionaries(st.integers(1, 200), st.integers(1, 9), min_size=1, max_size=4),
    cores=st.integers(1, 3),
    slots=st.integers(1, 5),
)
def test_the_convolution_matches_a_count_of_all_throws(die, cores, slots):
    throws = list(itertools.product(die, repeat=slots))
    chance = np.array([math.prod(die[face] for face in throw) for throw in throws]) / sum(die.values()) ** slots
    load = np.array([sum(throw) for throw in throws]) / (200 * cores)
    time = chance * np.maximum(load, 1)
    row = risk(Histogram.of([face / 200 for face in die], list(die.values())), cores, slots)
    assert row.overload_probability == pytest.approx(chance[load > 1].sum())
    assert row.cpu_utilization == pytest.approx(chance @ np.minimum(load, 1))
    assert row.time_overloaded == pytest.approx(time[load > 1].sum() / time.sum())
    assert row.time_weighted_cpu_utilization == pytest.approx(time @ np.minimum(load, 1) / time.sum())
    if row.overload_probability:
        assert row.overload_slowdown == pytest.approx(np.average(load[load > 1], weights=chance[load > 1]))


def test_a_small_risk_on_a_large_node_is_the_binomial_tail():
    # 300 slots ask for 150 cores, and half of one more for each busy slot.
    tail = sum(math.comb(300, busy) for busy in range(201, 301)) / 2**300
    assert risk(HALF_OR_FULL, 250, 300).overload_probability == pytest.approx(tail, rel=1e-6, abs=0)


def test_a_logs_histogram_is_weighted_by_reserved_time():
    log = LoggedJobs.of(cpu_jobs((0, 10, 1, 1), (0, 30, 3, 0.5), (0, 0, 1, 1), (0, 100, 1, np.nan)))
    assert log.histogram().probabilities.tolist() == [0.9, 0.1]
    assert log.account["skipped"] == {"zero length": 1, "no CPU time": 1}
    assert log.account["parallel_share"] == 0.9
    assert log.doubts[0].startswith("50% of the reserved time has no CPU time")


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (1, 6 / 32),
        # Five slots are two whole jobs and half of one, and overload if both whole ones are busy.
        (2, 1 / 4),
        (100_000, 1 / 2),
    ],
)
def test_a_die_for_each_job(width, expected):
    log = LoggedJobs.of(cpu_jobs((0, 10, width, 0.5), (0, 10, width, 1)))
    (node,) = log.job_dice(range(5, 6), seed=0)
    assert Risk.of(node, 4, 0.75).overload_probability == pytest.approx(expected, abs=0.005)


def test_jobs_of_mixed_widths_keep_the_mean_efficiency():
    log = LoggedJobs.of(cpu_jobs((0, 90, 1, 0.1), (0, 1, 90, 0.9)))
    (node,) = log.job_dice(range(16, 17), seed=0)
    assert node.demand.mean() == pytest.approx(16 * 0.5, rel=0.01)


def test_real_logs(shared):
    blue, gaia = (
        LoggedJobs.of(read_trace(shared / "traces/swf" / name)).histogram()
        for name in ("SDSC-BLUE-2000-4.2-cln.swf.gz", "UniLu-Gaia-2014-1.swf.gz")
    )
    assert (round(blue.mean, 2), round(gaia.mean, 2)) == (0.82, 0.18)
    assert [case for case in full_node_cases(blue, 8, 10, jobs=10_000) if not case.passed] == []
