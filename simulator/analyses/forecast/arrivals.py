"""Draws future submissions as whole stretches of the past, which keeps arrays, bursts and the hours of the day."""

import numpy as np

from workloads._common.units import DAY
from workloads.table import Column

_DAYS_USED = 28
_FEWEST_DAYS, _DAYS_FOR_WEEKENDS = 3, 14
_STRETCHES = 8  # into which a history of under `_FEWEST_DAYS` is cut
_MOST_STRETCHES = 2000


class Arrivals:
    """The submissions at `submit`, of which all are known from `since` to `until`."""

    def __init__(self, submit: Column, since: float, until: float, now: float) -> None:
        self._rows = np.argsort(submit, kind="stable")
        self._submit = submit[self._rows]
        self._since, self._until, self._now = max(since, until - _DAYS_USED * DAY), until, now
        span = until - self._since
        self._length = DAY if span >= _FEWEST_DAYS * DAY else max(1.0, span // _STRETCHES)
        self._days = now - DAY * np.arange(np.ceil((now - until) / DAY) + 1, (now - self._since) // DAY + 1)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Column, Column, Column, float]:
        """Return the rows of about `count` jobs, their new submit times, their stretches, and the time covered.

        A larger `count` gives the same jobs and more.
        """
        rows: list[Column] = []
        times, stretches = [], []
        opens, drawn = self._now, 0
        while drawn < count and len(rows) < _MOST_STRETCHES:
            source = self._source(opens, rng)
            first, last = np.searchsorted(self._submit, (source, source + self._length), side="right")
            rows.append(self._rows[first:last])
            times.append(self._submit[first:last] + (opens - source))
            stretches.append(np.full(last - first, len(rows)))
            opens, drawn = opens + self._length, drawn + last - first
        picked, submit, stretch = np.concatenate(rows), np.concatenate(times), np.concatenate(stretches)
        return picked[:count], submit[:count], stretch[:count], float(submit[count]) if drawn > count else opens

    def _source(self, opens: float, rng: np.random.Generator) -> float:
        if self._length < DAY:
            return float(np.floor(rng.uniform(self._since, max(self._since, self._until - self._length))))
        days = self._days
        if len(days) >= _DAYS_FOR_WEEKENDS:
            days = days[_is_weekend(days) == _is_weekend(np.array(opens))]
        return float(rng.choice(days))


def _is_weekend(opens: Column) -> Column:
    """Whether most of the day that begins then is a Saturday or a Sunday. The epoch was a Thursday."""
    return np.asarray((opens / DAY + 3.5) // 1 % 7 >= 5)
