"""A finished check."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple

from simulator.studies.check.decisions import Decision
from simulator.studies.tables import FORMAT_VERSION, Row, frame_of

if TYPE_CHECKING:
    import pandas as pd

METRIC_COLUMNS = ("metric", "baseline", "value", "difference", "allowed", "moved", "passed")


class Condition(NamedTuple):
    """One thing that must hold for the check to pass."""

    name: str
    failure: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """A run set against a baseline. It is true if it passed, so that `assert check(...)` is a test."""

    finding: str
    conditions: list[Condition]
    figures: list[Row]
    """The rows of `metrics`."""
    first_difference: Decision | None
    changes: list[str]
    """How the log, the config and schedsim's version differ from the baseline's."""
    updated: bool = False
    """Whether this run has become the baseline. That counts as passing."""

    @property
    def passed(self) -> bool:
        """Whether every condition holds, or the baseline was updated."""
        return self.updated or not any(condition.failure for condition in self.conditions)

    @property
    def metrics(self) -> pd.DataFrame:
        """A row per metric. `allowed` is how far it may move, and is NaN for one that does not count."""
        return frame_of(self.figures, METRIC_COLUMNS)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Check: {self.finding}>"


def check_document(check: Check) -> Row:
    """Return what --json prints."""
    return {
        "format_version": FORMAT_VERSION,
        "passed": check.passed,
        "updated": check.updated,
        "finding": check.finding,
        "first_difference": check.first_difference and asdict(check.first_difference),
        "changes": check.changes,
        "metrics": check.figures,
    }
