"""A finished sweep, and the folder in which it is stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from simulator.studies.study import Study, load_study
from simulator.studies.tables import frame_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Study):
    """The runs of a grid."""

    _tables: ClassVar = {"table": None, "groups": None}
    _optional: ClassVar = ("groups",)
    keys: list[str]
    """The config keys that were swept, which may include `seed`."""
    table: pd.DataFrame
    """A row per point, with the last key varying fastest: a column per key, a column per metric, and `error`.

    A key's column holds numbers if all its values are, and else text. `error` is empty unless the point failed.
    """
    config: Mapping[str, Any]
    assumed: list[str]
    """What the points skipped, rejected or assumed."""
    warnings: list[str]
    reused: int = field(default=0, compare=False)
    """How many points came from an earlier sweep. It is not stored, so that the files do not depend on it."""
    declared_metrics: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The unit and label of each metric that a policy or a model declared."""
    groups: pd.DataFrame = field(default_factory=partial(frame_of, ()))
    """A row per point and `group` of `jobs`, `by` size, queue, account and QOS: its keys, waits and slowdown."""

    @property
    def metrics(self) -> list[str]:
        """The table's columns of metrics."""
        return [name for name in self.table.columns if name not in (*self.keys, "error")]

    @property
    def failed(self) -> pd.DataFrame:
        """The keys and the `error` of each point that failed."""
        return self.table.loc[self.table["error"] != "", [*self.keys, "error"]]


def load_sweep(folder: str | Path) -> Sweep:
    """Open the sweep that `schedsim sweep` or `Sweep.save` stored in a folder."""
    return load_study(Sweep, folder, "sweep")
