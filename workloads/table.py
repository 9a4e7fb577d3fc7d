"""The job table: one NumPy array per column, a row per job, in the order of the log."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, SupportsInt

import numpy as np
from numpy.typing import NDArray

from workloads.errors import InputError, suggestion

if TYPE_CHECKING:
    import pandas as pd

Column = NDArray[Any]

# Each column's value for "not known", which also gives its type. Times are seconds; memory is megabytes.
UNKNOWN: Mapping[str, float | int | str | bool] = {
    "job_id": "",  # whole numbers when every id is one, else text
    "submit": math.nan,
    "run": math.nan,  # the true, undisturbed run time; policies never see it
    "limit": math.nan,  # the time limit that the user asked for
    "nodes": 0,
    "cores": 0,  # over all its nodes
    "requested_cores": 0,  # where the log tells the request from the allocation
    "any_nodes": False,  # it asked for cores, so `nodes` is an outcome and not a request
    "exclusive": False,  # it takes whole nodes even where nodes are shared
    "memory": math.nan,  # over all its nodes
    "gpus": 0,  # over all its nodes
    "features": "",  # comma-separated; a node must have them all
    "user": "",
    "account": "",
    "queue": "",  # Slurm's partition, or a comma-separated choice of them
    "qos": "",
    "name": "",  # the job's name or application
    "reservation": "",
    "recorded_start": math.nan,
    "recorded_state": "",  # completed, failed, cancelled, timeout, running, requeued, ...
    "eligible": math.nan,
    "depends": "",  # as Slurm writes it: afterok:12,afterany:13
    "priority": 0.0,
    "nice": 0,
    "deadline": math.nan,
    "min_limit": math.nan,  # the least limit that it accepts: Slurm's --time-min
    "checkpoint": math.nan,  # it can checkpoint, and resuming costs this many seconds
    "cpu_time": math.nan,  # over all its cores
    "sensitivity": 1.0,  # how much of the network's slowdown it feels
    "part_of": "",  # the job that it is a part of, when split or co-allocated
    "gpu_type": "",  # the model that it asked for; any, if empty
    "gres": "",  # other counted resources, on each of its nodes: scratch:2,fpga:1
    "licenses": "",  # over the whole job: matlab:2,ansys:1
    "cores_per_task": 0,  # its cores come in tasks of this many, each of which lies on one node
    "required_nodes": "",  # host lists, as n[1-3]
    "excluded_nodes": "",
    "all_memory": False,  # it takes all of each node's memory: Slurm's --mem=0
    "exclusive_user": False,  # it shares its nodes only with its user's jobs
    "array": "",  # the id of the job array that it is a task of
    "throttle": 0,  # the most tasks of its array that may run at once
    "no_requeue": False,  # preemption cancels it
    "think_time": math.nan,  # it is eligible this long after its dependencies are met
    "recorded_queue": "",  # the partition that it got, where `queue` lists several
    "recorded_hosts": "",  # a host list
    "recorded_energy": math.nan,  # joules
    "follows": "",  # the id of the job at whose end it is submitted
    "resized": False,  # it is the job that it follows, at another size, and so does not queue
    "requeue": False,  # preemption requeues it even where the site's default is to cancel
    "rejection": "",  # why the scheduler refuses it at submission
    "cluster": "",  # where a log covers several
}
OVER_TIME_LIMIT = "over the time limit"
"""Begins the notes on jobs that asked for more time than a site allows."""
CUSTOM = "custom."
"""Begins the name of a user's own column, which holds numbers or text."""


@dataclass(frozen=True, eq=False)
class Workload:
    """Usable jobs, with an account of those that were not. Build one with `read_trace` or `Workload.from_columns`."""

    columns: Mapping[str, Column]
    """Only the columns that the log has. `workload[name]` also gives the others, as unknown."""
    name: str = "workload"
    format: str = "table"
    sha256: str = ""
    """Of the file's bytes; empty when there was no file."""
    dated: bool = False
    """Whether times are seconds since the Unix epoch."""
    machine_nodes: int = 0
    machine_cores: int = 0
    """The machine's size as the log states it, or 0."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """Jobs left out, by reason."""
    notes: Mapping[str, int] = field(default_factory=dict)
    """Each reading rule or transform that applied, with the number of jobs or rows that it touched."""
    unused_columns: tuple[str, ...] = ()
    """The log's columns, or resources, that were not read."""

    @classmethod
    def from_columns(cls, columns: Mapping[str, Iterable[Any]], **details: Any) -> Workload:
        """A workload from sequences named as in `UNKNOWN`; `details` are its other fields.

        Jobs with no submit time, run time or size are skipped and counted. Negative numbers mean "not known".
        """
        typed = {name: typed_column(name, values) for name, values in columns.items()}
        lengths = {len(values) for values in typed.values()}
        if len(lengths) != 1:
            raise InputError("A workload needs columns of one length: at least submit, run, and nodes or cores.")
        typed.setdefault("job_id", np.arange(1, lengths.pop() + 1))
        workload = cls(typed, **details)
        workload = workload.keep(workload["submit"] >= 0, "no submit time")
        workload = workload.keep(workload["run"] >= 0, "no run time")
        return workload.keep((workload["nodes"] > 0) | (workload["cores"] > 0), "no size")

    def __len__(self) -> int:
        return len(self.columns["job_id"])

    def __getitem__(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else unknown_column(name, len(self))

    def __repr__(self) -> str:
        return f"<Workload {self.name!r}: {len(self)} jobs, {sum(self.skipped.values())} skipped>"

    @property
    def read(self) -> int:
        """Usable jobs plus skipped ones."""
        return len(self) + sum(self.skipped.values())

    def take(self, rows: Column) -> Workload:
        """These rows, in this order. It counts nothing: to leave jobs out, use `keep`."""
        return replace(self, columns={name: values[rows] for name, values in self.columns.items()})

    def keep(self, mask: Column, reason: str) -> Workload:
        """The jobs where `mask` is true; the others count as skipped for `reason`."""
        dropped = len(self) - int(np.count_nonzero(mask))
        if not dropped:
            return self
        return replace(self.take(mask), skipped=dict(Counter(self.skipped) + Counter({reason: dropped})))

    def with_columns(self, **columns: Iterable[Any]) -> Workload:
        """A copy with these columns added or replaced."""
        typed = {name: typed_column(name, values) for name, values in columns.items()}
        if any(len(values) != len(self) for values in typed.values()):
            raise InputError(f"A new column needs one value for each of the {len(self)} jobs.")
        return replace(self, columns={**self.columns, **typed})

    def with_note(self, note: str, count: SupportsInt) -> Workload:
        """A copy which says that `note` applied to `count` jobs, if any."""
        return replace(self, notes=dict(Counter(self.notes) + Counter({note: int(count)})))

    def to_frame(self) -> pd.DataFrame:
        """The jobs as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(dict(self.columns))


def unknown_column(name: str, length: int) -> Column:
    """A column in which nothing is known."""
    if name not in UNKNOWN and not name.startswith(CUSTOM):
        raise InputError(f"Jobs have no column {name!r}. {suggestion(name, UNKNOWN)}")
    unknown = UNKNOWN.get(name, math.nan)
    return np.full(length, unknown, dtype=object if isinstance(unknown, str) else None)


def factorize(values: Column) -> tuple[list[Any], Column]:
    """The distinct values in order of appearance, and each row's index among them. np.unique is slow on text."""
    items = values.tolist()
    codes = {value: code for code, value in enumerate(dict.fromkeys(items))}
    return list(codes), np.fromiter(map(codes.__getitem__, items), np.int64, len(items))


def typed_column(name: str, values: Iterable[Any]) -> Column:
    """Convert values to the column's type. Those that are missing or out of range become its unknown."""
    (unknown,) = unknown_column(name, 1).tolist()
    given = values if isinstance(values, np.ndarray) else np.array(list(values), dtype=object)
    if name.startswith(CUSTOM):
        is_text = given.dtype.kind not in "biuf" and not all(isinstance(item, Real | None) for item in given)
        return _text(given) if is_text else given.astype(np.float64)
    if isinstance(unknown, str):
        return _ids(given) if name == "job_id" else _text(given)
    try:
        numbers = given.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {name!r} must hold numbers: {error}.") from None
    missing = ~np.isfinite(numbers)
    if name not in ("nice", "priority"):
        missing |= numbers <= 0 if name in ("limit", "min_limit") else numbers < 0
    numbers[missing] = unknown
    if isinstance(unknown, float):
        return numbers
    if np.any((numbers != np.rint(numbers)) | (np.abs(numbers) >= 2**31)):
        raise InputError(f"The column {name!r} must hold whole numbers below 2^31.")
    return numbers.astype(bool if isinstance(unknown, bool) else np.int64)


def _text(values: Column) -> Column:
    items = values.tolist()
    shared = {item: "" if item is None or item != item else str(item) for item in set(items)}  # one string per name
    return np.array(list(map(shared.__getitem__, items)), dtype=object)


def _ids(values: Column) -> Column:
    if values.dtype.kind in "iu":
        return values.astype(np.int64)
    text = [str(item) for item in values.tolist()]
    if all(item.isascii() and item.isdigit() and len(item) < 19 and (item[0] != "0" or item == "0") for item in text):
        return np.array(text, dtype=np.int64)
    return np.array(text, dtype=object)
