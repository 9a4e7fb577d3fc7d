"""Paired differences, with Student's confidence intervals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from simulator.studies.tables import Row

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Paired:
    """The means of two series, and of their differences. With no spread to go by, the error is NaN."""

    baseline: float
    value: float
    difference: float
    standard_error: float
    count: int

    @classmethod
    def of(cls, pairs: Sequence[tuple[float, float]], *, varied: bool = True) -> Paired:
        """Summarize (baseline, value) pairs. Without `varied` they are copies, whose agreement says nothing."""
        before, after = np.array(pairs, dtype=float).T
        # Summing the same numbers in another order is no change.
        changes = np.where(np.abs(after - before) <= _ROUNDING * np.abs(before), 0.0, after - before)
        error = changes.std(ddof=1) / math.sqrt(len(pairs)) if varied and len(pairs) > 1 else math.nan
        return cls(float(before.mean()), float(after.mean()), float(changes.mean()), float(error), len(pairs))

    @property
    def p_value(self) -> float:
        """The chance of a mean difference this far from zero, if the true one is zero."""
        if not self.difference or math.isnan(self.standard_error):
            return 1.0
        if not self.standard_error:
            return 0.0
        return float(2 * stdtr(self.count - 1, -abs(self.difference) / self.standard_error))

    def row(self, confidence: float, max_p: float | None = None) -> Row:
        """Return the table's columns. A difference is significant up to `max_p`, by default 1 − confidence."""
        margin = float(stdtrit(self.count - 1, (1 + confidence) / 2)) * self.standard_error
        known = not math.isnan(margin)
        return {
            "baseline": self.baseline,
            "value": self.value,
            "difference": self.difference,
            "low": self.difference - margin if known else None,
            "high": self.difference + margin if known else None,
            "relative": self.difference / abs(self.baseline) if self.baseline else None,
            "verdict": self._verdict(1 - confidence if max_p is None else max_p),
        }

    def _verdict(self, max_p: float) -> str:
        if not self.difference and not self.standard_error > 0:
            return "identical"
        if math.isnan(self.standard_error):
            return "no interval"
        if self.p_value > max_p:
            return "within noise"
        return "lower" if self.difference < 0 else "higher"


def benjamini_hochberg(p_values: Sequence[float], false_discovery_rate: float) -> float:
    """Return the largest p-value that is significant at this false discovery rate."""
    ranked = enumerate(sorted(p_values), 1)
    return max((p for rank, p in ranked if p <= false_discovery_rate * rank / len(p_values)), default=0.0)
