"""What a reader hands over: a row for every job record, usable or not. Files are joined at this stage."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from workloads.table import UNKNOWN, Column, Workload, unknown_column

_EARLIEST_EPOCH = 3e8  # 1979: no log is older, and none counts that long from its own start


@dataclass(frozen=True)
class Options:
    """The user's word on how to read a log."""

    columns: Sequence[str] | Mapping[str, str] | None = None
    timezone: str | None = None


@dataclass
class Log:
    format: str
    columns: dict[str, Column]
    """Named as in a Workload, and `left_out`: why a row cannot be replayed, or nothing."""
    notes: Counter[str] = field(default_factory=Counter)
    machine_nodes: int = 0
    machine_cores: int = 0
    origin: float = 0.0
    """The epoch time from which its times count, if it states one."""

    def __len__(self) -> int:
        return len(self.columns["submit"])

    def __getitem__(self, name: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        return unknown_column(name if name in UNKNOWN else "name", len(self))

    @property
    def dated(self) -> bool:
        submit = self["submit"][self["submit"] > 0]
        return len(submit) > 0 and bool(np.count_nonzero(submit >= _EARLIEST_EPOCH) * 2 > len(submit))

    def note(self, rule: str, rows: Column) -> None:
        """Count the rows that a reading rule applied to."""
        if count := int(np.count_nonzero(rows)):
            self.notes[rule] += count

    def leave_out(self, reason: str, rows: Column) -> None:
        """Mark rows as skipped. The first reason given stands."""
        if rows.any():
            reasons = self.columns["left_out"] = self["left_out"]
            reasons[rows & (reasons == "")] = reason

    def keep(self, rows: Column) -> None:
        """Forget the other rows, which are no jobs of their own."""
        self.columns = {name: values[rows] for name, values in self.columns.items()}

    def to_workload(self, name: str, sha256: str) -> Workload:
        dated = self.dated
        skipped: Counter[str] = Counter()
        if "left_out" in self.columns:
            reasons = self.columns.pop("left_out")
            skipped.update(reasons[reasons != ""].tolist())
            self.keep(reasons == "")
        known = {name: self.columns[name] for name in UNKNOWN if name in self.columns and self._says_anything(name)}
        return Workload.from_columns(
            known,
            name=name,
            format=self.format,
            sha256=sha256,
            dated=dated,
            machine_nodes=self.machine_nodes,
            machine_cores=self.machine_cores,
            skipped=dict(skipped),
            notes=dict(+self.notes),
        )

    def _says_anything(self, name: str) -> bool:
        values, unknown = self.columns[name], UNKNOWN[name]
        if name in ("job_id", "submit", "run"):
            return True
        if isinstance(unknown, str):
            return any(values)
        numbers = values.astype(float, copy=False)
        stated = np.isfinite(numbers) if name in ("nice", "priority") else numbers >= 0
        return bool(np.any(stated & (numbers != unknown)))
