import numpy as np
import pytest

from simulator.metrics.intervals import batch_means, student_interval
from workloads import InputError


def test_student_interval_matches_the_table():
    # Five values with a standard error of sqrt(1/2); t is 2.776 at 95% and 4.604 at 99% for 4 degrees of freedom.
    assert student_interval([1, 2, 3, 4, 5])[:2] == pytest.approx((3, 2.776 * 0.5**0.5), abs=1e-3)
    assert student_interval([1, 2, 3, 4, 5], 0.99).half_width == pytest.approx(4.604 * 0.5**0.5, abs=1e-3)


def test_batch_means_cover_a_correlated_series_where_a_plain_interval_does_not():
    noise = np.random.default_rng(1).normal(size=(200, 4050))
    series = [np.convolve(row, np.ones(50), "valid") for row in noise]
    assert 0.9 <= np.mean([batch_means(one).contains(0) for one in series]) <= 0.99
    assert np.mean([student_interval(one).contains(0) for one in series]) < 0.4


def test_the_warm_up_is_dropped():
    assert batch_means([100] * 10 + [1] * 90, warm_up=0.1, batches=9).mean == 1


@pytest.mark.parametrize(
    "call", [lambda: student_interval([1]), lambda: student_interval([1, 2], 95), lambda: batch_means([1, 2, 3])]
)
def test_what_has_no_interval_is_refused(call):
    with pytest.raises(InputError):
        call()
