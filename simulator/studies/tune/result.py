"""A finished search, and the folder in which it is stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from simulator.studies.study import Study, load_study

if TYPE_CHECKING:
    import pandas as pd

CONFIRMATION_COLUMNS = (
    "metric",
    "baseline",
    "value",
    "difference",
    "low",
    "high",
    "relative",
    "verdict",
    "limit",
    "met",
)


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Study):
    """The best settings on an earlier period, and whether their gain holds on a later one."""

    _tables: ClassVar = {"trials": None, "confirmation": CONFIRMATION_COLUMNS}
    _optional: ClassVar = ("confirmation",)
    verdict: str
    """One of "confirmed", "not confirmed", "constraint broken", "no gain", "infeasible" or "not modelled". """
    best: Mapping[str, Any]
    """The dotted keys to change, which only a confirmed verdict recommends. Empty if nothing beat today's settings."""
    lines: list[str]
    """Those changes as lines of slurm.conf and commands of sacctmgr, if they are confirmed."""
    keys: list[str]
    """The config keys that were searched."""
    goals: list[Mapping[str, Any]]
    """The objective, the constraints and the usual metrics: each one's `key`, `label`, `unit` and any `limit`."""
    trials: pd.DataFrame
    """A row per run on the earlier period. `trial` 0 is the config as it is.

    There is a column per key and per goal. `feasible` trials meet the constraints, `chosen` marks the best, and
    `front` those that no other beats in both of the first two goals. `error` is empty unless the trial failed.
    """
    confirmation: pd.DataFrame
    """A row per goal on the later period, as in `Comparison.differences`; with any `limit`, and if it is `met`."""
    confidence: float
    question: str
    config: Mapping[str, Any]
    assumed: list[str]
    """How the periods and the intervals were made, and what the runs skipped or assumed."""
    warnings: list[str]
    reused: int = field(default=0, compare=False)
    """How many runs came from an earlier search. It is not stored, so that the files do not depend on it."""


def load_tuning(folder: str | Path) -> Tuning:
    """Open the search that `schedsim tune` or `Tuning.save` stored in a folder."""
    return load_study(Tuning, folder, "tune")
