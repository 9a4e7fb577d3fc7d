"""A finished sweep, and the folder in which it is stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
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

_STORED = ("finding", "keys", "config", "assumed", "warnings")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The runs of a grid."""

    finding: str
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
    reused: int = 0
    """How many points came from an earlier sweep. It is not stored, so that the files do not depend on it."""

    def __repr__(self) -> str:
        return f"<Sweep: {self.finding}>"

    @property
    def metrics(self) -> list[str]:
        """The table's columns of figures."""
        return [name for name in self.table.columns if name not in (*self.keys, "error")]

    @property
    def failed(self) -> pd.DataFrame:
        """The keys and the `error` of each point that failed."""
        return self.table.loc[self.table["error"] != "", [*self.keys, "error"]]

    def save(self, folder: str | Path) -> None:
        """Write the folder, without a report. Earlier results there stay whole if this fails."""
        with writing_folder(Path(folder)) as draft:
            write_sweep(self, draft)


def sweep_document(sweep: Sweep) -> Row:
    """What sweep.json holds."""
    stored = {name: getattr(sweep, name) for name in _STORED}
    return {"format_version": FORMAT_VERSION, **stored, "table": rows_of(sweep.table)}


def write_sweep(sweep: Sweep, folder: Path) -> None:
    """Write a sweep's files into an empty folder."""
    write_document(sweep_document(sweep), folder / "sweep.json")
    write_table(sweep.table, folder / "sweep.csv")


def load_sweep(folder: str | Path) -> Sweep:
    """The sweep that `schedsim sweep` or `Sweep.save` stored in a folder."""
    with reading_document(Path(folder) / "sweep.json", "sweep") as document:
        return Sweep(table=frame_of(document["table"]), **{name: document[name] for name in _STORED})
