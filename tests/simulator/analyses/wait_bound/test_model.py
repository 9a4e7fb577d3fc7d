import math
from fractions import Fraction

import numpy as np
import pytest

from simulator.analyses.wait_bound.model import Method, bound_rank, predict
from workloads import InputError


def exact_rank(n, quantile, confidence):
    q, total = Fraction(str(quantile)), 0
    for k in range(1, n + 1):
        total += math.comb(n, k - 1) * q ** (k - 1) * (1 - q) ** (n - k + 1)
        if total >= Fraction(str(confidence)):
            return k
    return None


def naive_bounds(submit, start):
    """The method at 0.95 and 0.95, an event at a time. Submissions sort before the starts of their instant."""
    events = sorted([(time, 0, job) for job, time in enumerate(submit)] + [(t, 1, job) for job, t in enumerate(start)])
    ranks = [bound_rank(n) for n in range(len(submit) + 1)]
    bounds, history, misses = [math.nan] * len(submit), [], 0
    for _, starts, job in events:
        if not starts:
            rank = ranks[len(history)]
            bounds[job] = sorted(history)[rank - 1] if rank else math.nan
            continue
        history.append(start[job] - submit[job])
        misses = misses + 1 if history[-1] > bounds[job] else 0
        if misses:
            centred = np.array(history) - np.mean(history)
            tenths = int(max(0, centred[1:] @ centred[:-1] / (centred @ centred)) * 10)
            if misses >= [3, 3, 4, 4, 5, 6, 8, 10, 14, 28][tenths]:
                history, misses = history[-59:], 0
    return bounds


def one_at_a_time(waits, method):
    submit = np.arange(len(waits)) * 1e6
    return predict(submit, submit + waits, method)


def test_the_published_ranks():
    assert [bound_rank(n) for n in (0, 58, 59, 100, 1000)] == [None, None, 59, 99, 962]


@pytest.mark.parametrize(("quantile", "confidence"), [(0.95, 0.95), (0.5, 0.5), (0.5, 0.75), (0.1, 0.2), (0.9, 0.999)])
def test_ranks_equal_exact_arithmetic(quantile, confidence):
    expected = [exact_rank(n, quantile, confidence) for n in range(90)]
    assert [bound_rank(n, quantile, confidence) for n in range(90)] == expected
    assert Method(quantile, confidence).least_history == expected.count(None)


@pytest.mark.parametrize("seed", range(5))
def test_bounds_equal_a_naive_replay(seed):
    rng = np.random.default_rng(seed)
    submit = np.cumsum(rng.integers(0, 20, 600)).astype(float)
    level = np.repeat([1, 30, 5, 200, 20, 5000], 100)
    start = submit + np.floor(rng.exponential(level))
    prediction = predict(submit, start, Method())
    assert len(prediction.change_points) > 0
    np.testing.assert_array_equal(prediction.bounds, naive_bounds(submit.tolist(), start.tolist()))


def test_no_bound_depends_on_a_later_start():
    rng = np.random.default_rng(1)
    submit = np.arange(500.0)
    start = submit + rng.exponential(20, 500)
    delayed = np.where(start >= 300, start + 1000, start)
    before, after = (predict(submit, times, Method()).bounds for times in (start, delayed))
    np.testing.assert_array_equal(before[:301], after[:301])
    assert not np.array_equal(before[301:], after[301:])


def test_the_bound_is_above_the_true_quantile_as_often_as_stated():
    rng = np.random.default_rng(1)
    above = [one_at_a_time(rng.random(59), Method()).bound >= 0.95 for _ in range(600)]
    assert np.mean(above) == pytest.approx(1 - 0.95**59, abs=0.03)


def test_a_run_of_misses_cuts_the_history():
    waits = np.array([10.0] * 200 + [500, 600, 700])
    cut, uncut = (one_at_a_time(waits, Method(misses=misses)) for misses in (3, "never"))
    assert (len(cut.history), cut.bound, cut.change_points.tolist()) == (59, 700, [202e6 + 700])
    assert (len(uncut.history), uncut.bound) == (203, 10)
    assert len(one_at_a_time(np.array([10.0] * 200 + [500, 600, 10, 700]), Method(misses=3)).history) == 204


@pytest.mark.parametrize("value", [0, 1, 95, math.nan])
def test_quantile_and_confidence_are_fractions(value):
    with pytest.raises(InputError, match="quantile"):
        Method(quantile=value)
    with pytest.raises(InputError, match="confidence"):
        Method(confidence=value)
