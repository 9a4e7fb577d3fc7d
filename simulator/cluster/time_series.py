"""A value that changes in steps over time, such as a tariff or a power cap."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from workloads import InputError
from workloads._common.moments import Moment
from workloads._common.settings import Duration, Settings, convert
from workloads.table import Column

MAX_STEPS = 5_000_000


class TimeSeries(Settings, frozen=True):
    """Values that each hold from their moment until the next. Give `steps` or `csv`."""

    steps: dict[Moment, float] | None = None
    csv: str | None = None
    """A file of two columns, the moment and the value, under a header."""
    every: Duration | None = None
    """The steps repeat with this period, before the first of them too."""

    def __post_init__(self) -> None:
        if bool(self.steps) == bool(self.csv):
            raise InputError("give either `steps`, such as {0: 0.1, 8h: 0.3}, or `csv`")
        if self.every is not None and self.every < 1:
            raise InputError("`every` must be at least 1 s")

    @classmethod
    def of(cls, given: float | TimeSeries) -> TimeSeries:
        """A series as it is, or one that keeps a constant value."""
        return given if isinstance(given, TimeSeries) else cls(steps={0.0: given})

    def resolve(self, time_of: Callable[[float | str, str], float], key: str) -> Steps:
        """The series on the log's time base, which `time_of(moment, key)` gives. `key` names it in messages."""
        points = [(moment, value, key) for moment, value in self.steps.items()] if self.steps else self._read(key)
        pairs = sorted((time_of(moment, where), value) for moment, value, where in points)
        if not pairs:
            raise InputError(f"{key}: {self.csv} holds no values.")
        times, values = np.array(pairs).T
        if not np.isfinite(values).all():
            raise InputError(f"{key}: every value must be a finite number.")
        if np.any((np.diff(times) == 0) & (np.diff(values) != 0)):
            raise InputError(f"{key}: one moment has two values. Where clocks go back, write the offset from UTC.")
        if self.every and times[-1] - times[0] >= self.every:
            raise InputError(f"{key}: the steps must all lie within one period of `every`.")
        if not self.every and times[0] > time_of(0.0, key):
            raise InputError(f"{key}: the first step comes after the log's first submission. Add an earlier one.")
        return Steps(times, values, self.every or math.inf)

    def _read(self, key: str) -> Iterator[tuple[float | str, float, str]]:
        from workloads.readers.delimited import read_rows

        table = read_rows(str(self.csv))
        if len(table.header) != 2 or table.header[0][:1].isdigit():
            raise InputError(f"{key}: {self.csv} needs a header and two columns, such as `time,value`.")
        for number, (moment, value) in table.rows:
            where = f"{self.csv}, line {number}"
            yield moment, convert(value, float, where), where


@dataclass(frozen=True)
class Steps:
    """`values[i]` holds from `times[i]` until the next time, and the last for good unless they repeat."""

    times: Column
    values: Column
    period: float = math.inf

    def between(self, start: float, end: float) -> tuple[Column, Column]:
        """The edges of the steps, from `start` to `end`, and the value between each edge and the next."""
        times, values = self.times, self.values
        if self.period < math.inf:
            first, last = (math.floor((time - times[0]) / self.period) for time in (start, end))
            if (last - first + 3) * len(times) > MAX_STEPS:
                raise InputError(f"A series repeats into more than {MAX_STEPS:,} steps. Lengthen its `every`.")
            times = (np.arange(first - 1, last + 2)[:, None] * self.period + times).ravel()
            values = np.resize(values, len(times))
        edges = np.concatenate([[start], times[(times > start) & (times < end)], [end]])
        return edges, values[np.maximum(0, np.searchsorted(times, edges[:-1], side="right") - 1)]

    def at(self, time: float) -> tuple[float, float]:
        """The value at a time, and when the next step begins."""
        edges, values = self.between(time, time + self.period)
        return float(values[0]), float(edges[1])

    def highest_from(self, time: float) -> float:
        """The highest value at or after a time."""
        return float(self.between(time, time + self.period)[1].max())
