"""A narrower interval for the mean of a correlated series, from other series whose mean is known to be 0."""

from collections.abc import Sequence

import numpy as np

from simulator.metrics.intervals import Interval
from workloads.table import Column

_BATCHES = 40


def controlled_batch_means(series: Column, controls: Sequence[Column], fresh: Column, confidence: float) -> Interval:
    """Regress the series' sums over batches on the batches' lengths and the controls' sums.

    Batches are cut only where `fresh` is true, at which the series forgets its past, so they are nearly independent.
    """
    from scipy.special import stdtrit

    fresh_starts = np.flatnonzero(fresh)
    cuts = fresh_starts[np.linspace(0, len(fresh_starts) - 1, _BATCHES + 1).astype(int)]
    sums = np.add.reduceat(np.array([series, np.ones(len(series)), *controls]), cuts, axis=1)[:, :-1]
    observed, design = sums[0], sums[1:].T
    weights = np.linalg.pinv(design)
    residuals = observed - design @ weights @ observed
    freedom = _BATCHES - design.shape[1]
    standard_error = np.sqrt(residuals @ residuals / freedom * (weights[0] @ weights[0]))
    half_width = stdtrit(freedom, (1 + confidence) / 2) * standard_error
    return Interval(float(weights[0] @ observed), float(half_width), confidence)
