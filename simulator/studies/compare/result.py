"""A finished comparison, and the folder in which it is stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from simulator.studies.compare.purchases import PURCHASE_COLUMNS
from simulator.studies.study import Study, load_study
from simulator.studies.tables import frame_of

if TYPE_CHECKING:
    import pandas as pd

_PAIRED = ("baseline", "value", "difference", "low", "high", "relative", "verdict")
DIFFERENCE_COLUMNS = ("variant", "metric", *_PAIRED)
GROUP_COLUMNS = ("variant", "by", "group", "jobs", "metric", *_PAIRED)
PAIR_COLUMNS = ("variant", "against", "metric", *_PAIRED)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Study):
    """Variants that ran on the same workloads, each set against the first."""

    _tables: ClassVar = {
        "runs": None,
        "differences": DIFFERENCE_COLUMNS,
        "groups": GROUP_COLUMNS,
        "pairs": PAIR_COLUMNS,
        "purchases": PURCHASE_COLUMNS,
        "feedback": DIFFERENCE_COLUMNS,
    }
    _optional: ClassVar = ("pairs", "purchases", "feedback")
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
    "within noise", "identical", "no interval" or "not modelled".
    """
    groups: pd.DataFrame
    """Likewise for the waits of each `group` of `jobs`, `by` size, queue, account, QOS and user. Lower is a gain."""
    summaries: Mapping[str, Mapping[str, Any]]
    """Each variant's summary on the workload as it was given, without the breakdowns by group."""
    configs: Mapping[str, Mapping[str, Any]]
    """Each variant's resolved config."""
    assumed: list[str] = field(default_factory=list)
    """How the intervals were made, and what they do not cover."""
    warnings: list[str] = field(default_factory=list)
    question: str = ""
    pairs: pd.DataFrame = field(default_factory=partial(frame_of, (), PAIR_COLUMNS))
    """Likewise for the main metrics of each `variant` `against` each earlier one but the baseline."""
    purchases: pd.DataFrame = field(default_factory=partial(frame_of, (), PURCHASE_COLUMNS))
    """A row per variant with an `extra_price`, the best buy first.

    `wait_saved` is the fall in mean wait, from `low` to `high`. `saved_per_price` is the hours of waiting, summed over
    the jobs, that it saves for every 1,000 of price.
    """
    feedback: pd.DataFrame = field(default_factory=partial(frame_of, (), DIFFERENCE_COLUMNS))
    """Under `compare.feedback: both`, the differences with users who react; `differences` has fixed submit times."""


def load_comparison(folder: str | Path) -> Comparison:
    """Open the comparison that `schedsim compare` or `Comparison.save` stored in a folder."""
    return load_study(Comparison, folder, "compare")
