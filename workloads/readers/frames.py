"""Logs that are a pandas DataFrame or a Parquet file. Their columns are chosen and read as a CSV file's are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from workloads.errors import InputError
from workloads.readers.cells import Cells, cell_text, check_twins
from workloads.readers.fields import Choice, is_own, is_sacct
from workloads.readers.log import LATEST_TIME, Log, Options
from workloads.readers.source import MAX_TEXT, Source
from workloads.readers.tables import read_table
from workloads.table import Column

MAX_ROWS = 50_000_000


def read(source: Source, options: Options) -> Log:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"Reading {source} needs pyarrow. Install it: pip install 'schedsim[parquet]'.") from None
    try:
        with source.raw() as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
            too_large = file.metadata.num_rows > MAX_ROWS or size > MAX_TEXT
            frame = None if too_large else file.read().replace_schema_metadata().to_pandas()
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{source} is not a whole Parquet file ({str(error)[:200]}). Write it again.") from None
    if frame is None:
        raise InputError(f"{source} has over {MAX_ROWS:,} rows or {MAX_TEXT // 2**20:,} MB, the limit. Use a part.")
    return _read(frame, options, str(source), "parquet")


def read_frame(frame: object, options: Options) -> Log:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A log is a path, a list of paths or a DataFrame, not a {type(frame).__name__}.")
    whole = frame if frame.index.name in (None, *frame.columns) else frame.reset_index()
    return _read(whole, options, "the DataFrame", "dataframe")


def _read(frame: pd.DataFrame, options: Options, origin: str, format: str) -> Log:
    named = options.columns if options.columns and not options.mapping else frame.columns
    header = [str(name) for name in named]
    if len(header) != frame.shape[1]:
        raise InputError(f"{origin}: it has {frame.shape[1]} columns, but {len(header)} are named. Name every column.")
    cells = Cells(slurm=is_sacct(header), exact=is_own(header) and not options.renames, guarded=False)

    def parse(chosen: Mapping[str, Choice]) -> dict[str, Column]:
        for choice in chosen.values():
            for twin in choice.twins:
                one, other = (_texts(frame.iloc[:, place]) for place in (choice.place, twin))
                check_twins(choice, one, other, f"{origin}, row", range(1, len(frame) + 1))
        columns = chosen.items() if len(frame) else ()
        return {name: _column(frame.iloc[:, choice.place], choice, cells, origin) for name, choice in columns}

    return read_table(format, origin, header, parse, options, cells)


def _column(series: Any, choice: Choice, cells: Cells, origin: str) -> Column:
    kind = series.dtype.kind
    if kind == "M" and choice.kind == "time":
        local = series.dt.tz is None
        seconds = (series - pd.Timestamp(0, tz=None if local else "UTC")) / pd.Timedelta(seconds=1)
        return np.column_stack([seconds.to_numpy(float, na_value=np.nan), series.notna() & local])
    if kind == "m":
        series, choice = series / pd.Timedelta(seconds=1), choice._replace(unit=1)
    if series.dtype.kind in "iuf" and choice.kind in ("time", "duration", "memory", "count", "number"):
        numbers = series.to_numpy(float, na_value=np.nan) * (choice.unit or 1)
        numbers[np.isinf(numbers)] = np.nan
        if choice.kind == "time" and np.any(numbers > LATEST_TIME):
            raise InputError(f"{origin}: {choice.header} is too large for seconds. Give its unit, as in NAME:ms.")
        return np.column_stack([numbers, np.zeros(len(numbers))]) if choice.kind == "time" else numbers
    return cells.column(choice, _texts(series), f"{origin}, row", range(1, len(series) + 1))


def _texts(series: Any) -> list[str]:
    suffix = ".0" if series.dtype.kind == "f" else ""
    return [
        "" if missing else cell_text(value).removesuffix(suffix)
        for value, missing in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]
