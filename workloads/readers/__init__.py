"""Reads job logs. The format is told from the content, and only its reader is imported."""

from __future__ import annotations

import hashlib
import importlib
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from workloads.errors import InputError, suggestion
from workloads.readers.detect import detect_format
from workloads.readers.joining import join_logs, settle_ids
from workloads.readers.log import Log, Options, naming
from workloads.readers.source import Source
from workloads.table import CUSTOM, Workload

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["FORMATS", "read_trace"]

_MODULES = {
    "swf": "swf",
    "sacct": "tables",
    "csv": "tables",
    "sacct-json": "sacct_json",
    "jobcomp": "jobcomp",
    "pbs": "pbs",
    "lsf": "lsf",
    "gridengine": "gridengine",
    "htcondor": "htcondor",
    "batsim": "batsim",
    "json": "json_table",
    "parquet": "frames",
}
FORMATS = tuple(_MODULES)
_ACCOUNTING = ("pbs", "lsf", "gridengine", "htcondor")
_ENDING_EVERY_LINE = ("sacct", "jobcomp", *_ACCOUNTING)
_SUFFIXES = re.compile(r"(?<=.)(\.[a-z]{1,7})?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)


def read_trace(
    source: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame,
    *,
    format: str | None = None,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    timezone: str | None = None,
) -> Workload:
    """The jobs of a log: a file, several files that make one log, or a DataFrame.

    `format` overrides detection. `columns` names the columns of a table with no header, or maps ours to the table's:
    `{"submit": "queued_at"}`; a name such as `custom.class` adds a column of your own.
    `timezone` is that of dates with no offset, by default UTC.
    """
    if format is not None and format.lower() not in _MODULES:
        raise InputError(f"Unknown log format {format!r}. {suggestion(format, FORMATS)}")
    if timezone is not None:
        from workloads._common.dates import find_zone

        find_zone(timezone)
    options = Options(columns.split(",") if isinstance(columns, str) else columns, timezone)
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Sequence):
        from workloads.readers.frames import read_frame

        return _finish(read_frame(source, options), "the DataFrame", "workload", "")
    if not source:
        raise InputError("No log was given. Name at least one file.")
    files = [Source(path) for path in source]
    logs = [(str(file), _read_file(file, format, options)) for file in files]
    log = join_logs(logs)
    log.unused = [name for _, one in logs for name in one.unused]
    del logs
    hashes = [file.sha256() for file in files]
    sha256 = hashes[0] if len(files) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()
    name = _SUFFIXES.sub("", files[0].path.name, count=1) + (f" and {len(files) - 1} more" if files[1:] else "")
    return _finish(log, ", ".join(map(str, files[:3])), name, sha256)


def _read_file(source: Source, format: str | None, options: Options) -> Log:
    format = format.lower() if format else detect_format(source)
    if options.columns and _MODULES[format] not in ("tables", "frames", "json_table"):
        raise InputError(f"{source} is in the format {format}, whose fields are fixed. Leave out --columns.")
    with np.errstate(over="ignore", invalid="ignore"):  # absurd numbers are refused later, with a message
        log: Log = importlib.import_module(f"workloads.readers.{_MODULES[format]}").read(source, options)
    log.drop_working_columns()
    if source.ends_mid_line and log.format in _ENDING_EVERY_LINE:
        log.notes["last record has no line end, and may be cut short"] += 1
    return log


def _finish(log: Log, origin: str, name: str, sha256: str) -> Workload:
    if not len(log):
        raise InputError(f"{origin} holds no jobs. Check the period that it was exported for.")
    dated = log.dated
    skipped = log.drop_left_out()
    if log.format in _ACCOUNTING:
        from workloads.readers.accounting import resubmit_attempts

        resubmit_attempts(log)
    settle_ids(log)
    details = {"name": name, "sha256": sha256, "dated": dated, "skipped": skipped}
    with naming(origin):
        if not any(column.startswith(CUSTOM) for column in log.columns):
            return log.to_workload(**details)
        from workloads.readers.custom import refuse_outcomes, type_custom_columns

        type_custom_columns(log)
        return refuse_outcomes(log.to_workload(**details))
