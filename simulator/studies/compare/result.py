"""A finished comparison, and the folder in which it is stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from simulator.studies.study import Study, load_study

if TYPE_CHECKING:
    import pandas as pd

_PAIRED = ("baseline", "value", "difference", "low", "high", "relative", "verdict")
DIFFERENCE_COLUMNS = ("variant", "metric", *_PAIRED)
GROUP_COLUMNS = ("variant", "by", "group", "jobs", "metric", *_PAIRED)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Study):
    """Variants that ran on the same workloads, each set against the first."""

    _tables: ClassVar = {"runs": None, "differences": DIFFERENCE_COLUMNS, "groups": GROUP_COLUMNS}
    variants: list[str]
    """Their names. The first is the baseline."""
    replications: int
    method: str
    """How the replications were made: shake, resample or none."""
    confidence: float
    runs: pd.DataFrame
    """A row per variant and replication: `variant`, `replication` (from 1) and a column per metric."""
    differences: pd.DataFrame
    """A row per metric and variant but the baseline.

    `baseline` and `value` are means over the replications, and `difference` is the second less the first, with the
    confidence interval `low` to `high`. `relative` is the difference over the baseline. `verdict` is "lower", "higher",
    "within noise", "identical" or "no interval".
    """
    groups: pd.DataFrame
    """Likewise for the mean wait and slowdown of each `group` of `jobs`, `by` size, user and queue. Lower is a gain."""
    summaries: Mapping[str, Mapping[str, Any]]
    """Each variant's summary on the workload as it was given, without the breakdowns by group."""
    configs: Mapping[str, Mapping[str, Any]]
    """Each variant's resolved config."""
    assumed: list[str] = field(default_factory=list)
    """How the intervals were made, and what they do not cover."""
    warnings: list[str] = field(default_factory=list)


def load_comparison(folder: str | Path) -> Comparison:
    """Open the comparison that `schedsim compare` or `Comparison.save` stored in a folder."""
    return load_study(Comparison, folder, "compare")
