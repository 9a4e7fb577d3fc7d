"""What a reader hands over: a row for every job record, usable or not. Files are joined at this stage."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workloads.errors import InputError
from workloads.table import CUSTOM, UNKNOWN, Column, Workload, unknown_column

LATEST_TIME = 1e11
"""Seconds: 3,000 years. A larger time is in another unit, or a mistake."""

_EARLIEST_EPOCH = 3e8  # 1979: no log is older, and none counts that long from its own start


@dataclass(frozen=True)
class Options:
    """The user's options for reading a log."""

    columns: Sequence[str] | Mapping[str, str] | None = None
    timezone: str | None = None

    @property
    def mapping(self) -> Mapping[str, str]:
        """Our columns and the table's, if `columns` pairs them."""
        return self.columns if isinstance(self.columns, Mapping) else {}

    @property
    def renames(self) -> bool:
        """Whether the mapping does more than add the user's own columns."""
        return not all(str(name).startswith(CUSTOM) for name in self.mapping)


@dataclass
class Log:
    format: str
    columns: dict[str, Column]
    """Named as in a Workload, and `left_out`: why a row cannot be replayed, or nothing."""
    notes: Counter[str] = field(default_factory=Counter)
    machine_nodes: int = 0
    machine_cores: int = 0
    from_slurm: bool = False
    origin: float = 0.0
    """The epoch time from which its times count, if it states one."""
    unused: list[str] = field(default_factory=list)
    """The columns, or resources, that were not read."""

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
        for name in self.columns:  # one at a time, to hold no second copy of a large log
            self.columns[name] = self.columns[name][rows]

    def drop_working_columns(self) -> None:
        """Remove the columns that only served to work out others."""
        kept = (*UNKNOWN, "left_out", "raw_id")
        self.columns = {name: self[name] for name in self.columns if name in kept or name.startswith(CUSTOM)}

    def drop_left_out(self) -> dict[str, int]:
        """Remove the skipped rows, and count them by reason."""
        if "left_out" not in self.columns:
            return {}
        reasons = self.columns.pop("left_out")
        self.keep(reasons == "")
        return dict(Counter(reasons[reasons != ""].tolist()))

    def to_workload(self, **details: Any) -> Workload:
        """Check the times, and keep the columns that hold any known value. `details` are a Workload's fields."""
        for name in self.columns.keys() & {"submit", "run", "recorded_start", "eligible"}:
            if np.any(self[name] > LATEST_TIME):
                raise InputError(f"a job's {name} is {np.nanmax(self[name]):g}, too large for seconds. Check its unit.")
        if (endless := self["limit"] > LATEST_TIME).any():  # such as Slurm's INFINITE, written as a number
            self.note("limits of over 3,000 years, read as no limit", endless)
            self.columns["limit"] = np.where(endless, np.nan, self["limit"])
        known = {name: self.columns[name] for name in UNKNOWN if name in self.columns and self._has_values(name)}
        return Workload.from_columns(
            known | {name: values for name, values in self.columns.items() if name.startswith(CUSTOM)},
            format=self.format,
            machine_nodes=self.machine_nodes,
            machine_cores=self.machine_cores,
            notes=dict(+self.notes),
            unused_columns=tuple(dict.fromkeys(self.unused)),
            **details,
        )

    def _has_values(self, name: str) -> bool:
        values, unknown = self.columns[name], UNKNOWN[name]
        if name in ("job_id", "submit", "run"):
            return True
        if isinstance(unknown, str):
            return any(values)
        numbers = values.astype(float, copy=False)
        stated = np.isfinite(numbers) if name in ("nice", "priority") else numbers >= 0
        return bool(np.any(stated & (numbers != unknown)))


@contextmanager
def naming(origin: object) -> Iterator[None]:
    """Put the file's name before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
