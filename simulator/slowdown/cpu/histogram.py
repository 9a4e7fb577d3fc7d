"""Histograms of a share, such as CPU efficiency: from a file, or from a log's CPU times."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workloads import InputError, Workload
from workloads.readers.delimited import read_rows
from workloads.table import Column

_WEIGHT_NAMES = ("probability", "weight", "count")
_ROUNDING = 0.02  # how far printed probabilities may miss a total of 1


@dataclass(frozen=True, eq=False)
class Histogram:
    """Distinct values from 0 to 1, rising, with probabilities that sum to 1."""

    values: Column
    probabilities: Column

    @classmethod
    def of(cls, values: Column | list[float], weights: Column | list[float] | None = None) -> Histogram:
        """Count the values, each by its weight."""
        distinct, codes = np.unique(np.asarray(values, dtype=float), return_inverse=True)
        totals = np.bincount(codes, weights)
        return cls(distinct, totals / totals.sum())

    @property
    def mean(self) -> float:
        return float(np.sum(self.values * self.probabilities))


def logged_efficiency(jobs: Workload) -> Column:
    """Return CPU time over run time × cores. It is NaN where the log does not tell, and may be above 1."""
    reserved = jobs["run"] * threads(jobs)
    return np.asarray(np.divide(jobs["cpu_time"], reserved, out=np.full(len(jobs), np.nan), where=reserved > 0))


def threads(jobs: Workload) -> Column:
    """Return each job's cores; in a log that counts only nodes, those."""
    return np.where(jobs["cores"] > 0, jobs["cores"], jobs["nodes"])


def read_histogram(path: str | Path, value_name: str = "efficiency") -> Histogram:
    """Read a table of `value_name` and `probability`, or else `weight` or `count`, which may have any total."""
    header, rows = read_rows(path)
    names = [re.sub(r"[^a-z]", "", name.lower()).replace("utilisation", "utilization") for name in header]
    weight_name = next((name for name in _WEIGHT_NAMES if name in names), "probability")
    if names.count(value_name) != 1 or names.count(weight_name) != 1:
        found = ", ".join(header)[:100]
        raise InputError(f"{path} needs a header with {value_name} and probability, once each. It has: {found}.")
    values, weights = [], []
    for line, cells in rows:
        value, weight = (
            read_amount(cells[index], header[index], f"{path}, line {line}")
            for index in (names.index(value_name), names.index(weight_name))
        )
        if value > 1:
            raise InputError(f"{path}, line {line}: the {value_name} {value:g} is above 1. Write 0.8 or 80%.")
        values.append(value)
        weights.append(weight)
    total = sum(weights)
    if not 0 < total < math.inf:
        raise InputError(f"{path} needs at least one row with a {weight_name} above 0, and a finite total.")
    if weight_name == "probability" and abs(total - 1) > _ROUNDING:
        raise InputError(
            f"{path}: the probabilities sum to {total:g}, not 1. Mend them, or name the column `weight` to scale them."
        )
    return Histogram.of(values, weights)


def read_amount(cell: str, heading: str, where: str) -> float:
    """Return the number in a cell, which is a percentage if the cell or its heading has a % sign."""
    try:
        value = float(cell.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{where}: the {heading} {cell[:40]!r} is not a number from 0 up. Write it as 0.25 or 25%.")
    return value / 100 if "%" in cell + heading else value
