"""Confidence intervals for a mean: of independent values by Student's t, and of a correlated series by batch means."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workloads import InputError
from workloads.table import Column

CONFIDENCE = 0.95
BATCHES = 20


class Interval(NamedTuple):
    """A mean, give or take `half_width`."""

    mean: float
    half_width: float
    confidence: float

    @property
    def low(self) -> float:
        return self.mean - self.half_width

    @property
    def high(self) -> float:
        return self.mean + self.half_width

    def contains(self, value: float) -> bool:
        """Whether `value` lies within, allowing for rounding where the interval has no width."""
        return self.low <= value <= self.high or math.isclose(value, self.mean, rel_tol=1e-9, abs_tol=1e-12)

    def to_json(self) -> dict[str, float]:
        return {"mean": self.mean, "low": self.low, "high": self.high}


def student_interval(values: Sequence[float] | Column, confidence: float = CONFIDENCE) -> Interval:
    """The interval for the mean of independent values, such as one from each replication."""
    from scipy.special import stdtrit  # a third of the import time of scipy.stats

    sample = np.asarray(values, dtype=float)
    if not 0 < confidence < 1:
        raise InputError(f"A confidence must be between 0 and 1, such as 0.95; got {confidence}.")
    if len(sample) < 2:
        raise InputError(f"A confidence interval needs at least 2 values; got {len(sample)}.")
    standard_error = sample.std(ddof=1) / math.sqrt(len(sample))
    half_width = stdtrit(len(sample) - 1, (1 + confidence) / 2) * standard_error
    return Interval(float(sample.mean()), float(half_width), confidence)


def batch_means(
    series: Sequence[float] | Column, confidence: float = CONFIDENCE, *, batches: int = BATCHES, warm_up: float = 0.0
) -> Interval:
    """The interval for the mean of an autocorrelated series, such as successive waits.

    The first `warm_up` share is dropped, and the rest is cut into equal batches. Their means are nearly independent
    if a batch is much longer than the series' memory. What does not fill a batch is dropped from the front too.
    """
    values = np.asarray(series, dtype=float)
    size = int(len(values) * (1 - warm_up)) // batches
    if size < 1:
        raise InputError(f"{len(values)} values are too few for {batches} batches. Simulate more jobs.")
    return student_interval(values[-size * batches :].reshape(batches, size).mean(axis=1), confidence)
