"""A finished comparison, and the folder in which it is stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulator.runs.folders import writing_folder
from simulator.studies.tables import (
    FORMAT_VERSION,
    Row,
    frame_of,
    reading_document,
    rows_of,
    write_document,
    write_table,
)

if TYPE_CHECKING:
    import pandas as pd

_PAIRED = ("baseline", "value", "difference", "low", "high", "relative", "verdict")
DIFFERENCE_COLUMNS = ("variant", "metric", *_PAIRED)
GROUP_COLUMNS = ("variant", "by", "group", "jobs", "metric", *_PAIRED)
_TABLES = {"runs": None, "differences": DIFFERENCE_COLUMNS, "groups": GROUP_COLUMNS}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Variants that ran on the same workloads, each set against the first."""

    finding: str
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

    def __repr__(self) -> str:
        return f"<Comparison: {self.finding}>"

    def save(self, folder: str | Path) -> None:
        """Write the folder, without a report. Earlier results there stay whole if this fails."""
        with writing_folder(Path(folder)) as draft:
            write_comparison(self, draft)


def comparison_document(comparison: Comparison) -> Row:
    """What comparison.json holds."""
    document = {item.name: getattr(comparison, item.name) for item in fields(comparison)}
    return {"format_version": FORMAT_VERSION} | document | {name: rows_of(document[name]) for name in _TABLES}


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write a comparison's files into an empty folder."""
    write_document(comparison_document(comparison), folder / "comparison.json")
    for name in _TABLES:
        write_table(getattr(comparison, name), folder / f"{name}.csv")


def load_comparison(folder: str | Path) -> Comparison:
    """The comparison that `schedsim compare` or `Comparison.save` stored in a folder."""
    with reading_document(Path(folder) / "comparison.json", "compare") as document:
        stored = {item.name: document[item.name] for item in fields(Comparison)}
        stored |= {name: frame_of(stored[name], columns) for name, columns in _TABLES.items()}
        return Comparison(**stored)
