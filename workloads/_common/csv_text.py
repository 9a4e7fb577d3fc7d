"""Writes tables as CSV, quickly and so that no spreadsheet takes a user's text for a formula."""

import re
from collections.abc import Mapping, Sequence
from typing import TextIO

import numpy as np

from workloads.table import Column

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_ROWS_AT_ONCE = 50_000


def guard_text(text: str) -> str:
    """`text`, behind an apostrophe if it would start a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_text(text: str) -> str:
    """The inverse of `guard_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(stream: TextIO, columns: Mapping[str, Column]) -> None:
    """Write a header and the rows. Floats keep every digit, and NaN is an empty cell."""
    stream.write(",".join(map(_text_cell, columns)) + "\n")
    write_rows(stream, list(columns.values()), ",")


def write_rows(stream: TextIO, columns: Sequence[Column], delimiter: str) -> None:
    """Write the rows alone."""
    for first in range(0, len(columns[0]), _ROWS_AT_ONCE):
        cells = [_cells(values[first : first + _ROWS_AT_ONCE]) for values in columns]
        stream.write("\n".join(map(delimiter.join, zip(*cells, strict=True))) + "\n")


def _text_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None or value != value else str(value)
    text = guard_text(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(values: Column) -> list[str]:
    if values.dtype.kind not in "fiub":
        items = values.tolist()
        cell_of = {item: _text_cell(item) for item in set(items)}
        return list(map(cell_of.__getitem__, items))
    # Most columns repeat a few values, and formatting is the cost.
    distinct, codes = np.unique(values, return_inverse=True)
    text = np.full(len(distinct), "", dtype=object)
    rest = distinct == distinct
    if values.dtype.kind == "f":
        whole = (distinct == np.rint(distinct)) & (np.abs(distinct) < 2**53)
        text[whole] = list(map(str, distinct[whole].astype(np.int64).tolist()))
        rest &= ~whole
    text[rest] = list(map(str, distinct[rest].tolist()))
    cells: list[str] = text[codes].tolist()
    return cells
