"""An upper bound on a quantile of the wait: Brevik, Nurmi and Wolski's binomial method (BMBP)."""

import math
import re
from bisect import bisect_right, insort
from dataclasses import dataclass

import numpy as np

from workloads import InputError
from workloads.table import Column

# The misses in a row that mark a change point at the 0.95 quantile, by lag-1 autocorrelation from 0, 0.1, ... 0.9.
_RARE_RUNS = (3, 3, 4, 4, 5, 6, 8, 10, 14, 28)
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Method:
    """With probability `confidence`, the share `quantile` of waits lies within the bound."""

    quantile: float = 0.95
    confidence: float = 0.95
    misses: int | str = "auto"
    """How many misses in a row mark a change point, or "never". "auto" goes by the history's autocorrelation."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|never|0*[1-9]\d{0,8}", str(self.misses)):
            raise InputError(f"--misses takes auto, never, or a count such as 3; got {self.misses!r}.")
        for name in ("quantile", "confidence"):
            if not 0 < getattr(self, name) < 1:
                raise InputError(f"The {name} must lie between 0 and 1, such as 0.95; got {getattr(self, name)}.")

    @property
    def least_history(self) -> int:
        """The fewest waits that give a bound: with these, it is their maximum."""
        return max(1, math.ceil(math.log1p(_ROUNDING - self.confidence) / math.log(self.quantile)))


@dataclass(frozen=True)
class Prediction:
    """A bound is NaN where the history was too short."""

    bounds: Column
    """The bound that each job was given at its submission."""
    change_points: Column
    """When the history was cut."""
    history: Column
    """The waits behind the last bound, in rising order."""
    bound: float
    """For a job submitted after the last start."""


def bound_rank(n: int, quantile: float = 0.95, confidence: float = 0.95) -> int | None:
    """Return which of `n` waits, counted from the smallest as 1, is the bound; None if `n` is too few."""
    rank = int(_ranks(np.array([n]), Method(quantile, confidence))[0])
    return rank if rank <= n else None


def predict(submit: Column, start: Column, method: Method) -> Prediction:
    """Give each job of one class the bound that was known at its submission.

    A wait is known once its job has started. A submission comes before the starts of the same instant, so no job's
    bound rests on its own wait.
    """
    order = np.argsort(start, kind="stable")
    known = np.searchsorted(start[order], submit, side="left")
    waits = (start - submit)[order]
    history = _History(waits, method)
    bound_after = [math.nan]  # by the number of jobs started
    change_points = []
    misses = 0
    for index, (wait, known_then) in enumerate(zip(waits.tolist(), known[order].tolist(), strict=True)):
        history.add_next()
        misses = misses + 1 if wait > bound_after[known_then] else 0
        if misses and misses >= history.rare_run():
            history.cut()
            change_points.append(index)
            misses = 0
        bound_after.append(history.bound())
    return Prediction(
        bounds=np.array(bound_after)[known],
        change_points=start[order[change_points]],
        history=np.array(history.rising),
        bound=bound_after[-1],
    )


class _History:
    """A stretch of the waits, which are in order of start."""

    def __init__(self, waits: Column, method: Method) -> None:
        self.rising: list[float] = []
        self._waits: list[float] = waits.tolist()
        self._first = self._end = 0
        self._method = method
        self._ranks: list[int] = _ranks(np.arange(len(waits) + 1), method).tolist()
        self._sum = self._squares = self._products = 0.0

    def add_next(self) -> None:
        wait = self._waits[self._end]
        insort(self.rising, wait)
        self._sum += wait
        self._squares += wait * wait
        if self._end > self._first:
            self._products += wait * self._waits[self._end - 1]
        self._end += 1

    def cut(self) -> None:
        """Forget all but the fewest latest waits that give a bound."""
        kept = min(len(self.rising), self._method.least_history)
        self._first = self._end = self._end - kept
        self.rising = []
        self._sum = self._squares = self._products = 0.0
        for _ in range(kept):
            self.add_next()

    def bound(self) -> float:
        rank = self._ranks[len(self.rising)]
        return self.rising[rank - 1] if rank <= len(self.rising) else math.nan

    def rare_run(self) -> float:
        """The number of misses in a row that chance would hardly give."""
        if self._method.misses != "auto":
            return math.inf if self._method.misses == "never" else int(self._method.misses)
        run = _RARE_RUNS[bisect_right(range(1, len(_RARE_RUNS)), 10 * self._autocorrelation())]
        # At another quantile, take the run that is as rare among independent waits.
        return max(2, round(run * math.log(0.05) / math.log1p(-self._method.quantile)))

    def _autocorrelation(self) -> float:
        count = len(self.rising)
        mean = self._sum / count
        variation = self._squares - count * mean**2
        if variation <= _ROUNDING * self._squares:
            return 0.0
        ends = self._waits[self._first] + self._waits[self._end - 1]
        return (self._products - (count + 1) * mean**2 + mean * ends) / variation


def _ranks(counts: Column, method: Method) -> Column:
    """For each n, the least k with P(Binomial(n, quantile) ≤ k − 1) ≥ confidence. It is n + 1 where n is too few."""
    from scipy.special import nbdtrik

    # The j-th largest wait is a bound once, with that confidence, j waits lie above the quantile: a negative binomial.
    above = np.arange(1, counts.max() + 1)
    above = above[above <= len(above) * (1 - method.quantile) + 10 * math.sqrt(len(above))]
    enough = above + np.ceil(nbdtrik(method.confidence, above, 1 - method.quantile) - 1e-6)
    return np.asarray(counts + 1 - np.searchsorted(enough, counts, side="right"))
