"""Tables with a comma, semicolon, bar or tab between cells."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from workloads.errors import InputError
from workloads.readers.source import MAX_LINE, Source, read_text
from workloads.readers.spelling import Spelling

DELIMITERS = "|\t;,"
_NUMERIC = re.compile(r"([+-]?[\d.,]*\d)(\s?%)?")
TOTALS = re.compile(r"(?:grand )?(?:totals?|sum):?", re.IGNORECASE)
"""The first cell of a spreadsheet's last row, if that holds the sums of the others."""
_COMMENT = re.compile(r"```|#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's error, such as #DIV/0!
_END = "\0"  # no text holds it

Row = tuple[int, list[str]]
"""A line number and the cells."""


class Rows(NamedTuple):
    header: list[str]
    """As written, without the spaces around each name."""
    rows: list[Row]
    """Each as long as the header."""


def read_rows(path: str | os.PathLike[str]) -> Rows:
    """A small table with a header. Blank, comment, title and total rows are left out; numbers get a decimal point."""
    text = read_text(path)
    delimiter = max(DELIMITERS, key=lambda candidate: _regularity(text, candidate))
    rows = [
        (number, [cell.strip() for cell in cells])
        for number, cells in _csv_rows(str(path), io.StringIO(text), delimiter)
        if not _COMMENT.match(cells[0])
    ]
    # A title fills one cell, and a header several.
    first = next((index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
    if not rows:
        raise InputError(f"{path} has no header row.")
    header, rows = without_empty_tail(rows[first][1]), rows[first + 1 :]
    label = next(filter(None, rows[-1][1]), "") if rows else ""
    if TOTALS.fullmatch(label) and not label.islower():  # Slurm's names are in lower case, and may be "total"
        rows.pop()
    for number, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells under a header of {len(header)}. Mend the row."
            )
        cells[:] = (cells + [""] * len(header))[: len(header)]
    spelling = Spelling(point_is_sure=delimiter != ";")
    plain = _with_decimal_points(str(path), rows, spelling)
    return Rows(header, _with_decimal_points(str(path), rows, spelling) if spelling.needs_second_pass() else plain)


def csv_rows(source: Source, delimiter: str, *, trim: bool) -> Iterator[Row]:
    """The rows that are not blank. Cells may be quoted, and then hold delimiters and line breaks."""
    lines = chain.from_iterable(io.StringIO(block, newline="") for block in source.blocks())
    return _csv_rows(str(source), lines, delimiter, trim)


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, which may be quoted."""
    if len(delimiter) > 1:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def without_empty_tail(cells: list[str]) -> list[str]:
    """The cells up to the last one that is not blank."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)]


def _csv_rows(name: str, lines: Iterator[str], delimiter: str, trim: bool = True) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader(chain(lines, [_END]), delimiter=delimiter, skipinitialspace=trim)
    number = 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells != [_END]:  # csv would take the rest of the file for one cell
                    raise csv.Error("the file ends inside a cell")
                return
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {number}: {error}. Look for a quote that is not closed.") from None


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first lines this delimiter cuts into the same number of cells, more than one."""
    widths = Counter(len(split_line(line, delimiter)) for line in islice(io.StringIO(text), 200))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _with_decimal_points(name: str, rows: list[Row], spelling: Spelling) -> list[Row]:
    plain = []
    for number, cells in rows:
        plain.append((number, [_with_decimal_point(cell, spelling) for cell in cells]))
        spelling.locate_doubts(f"{name}, line {number}")
    return plain


def _with_decimal_point(cell: str, spelling: Spelling) -> str:
    if (match := _NUMERIC.fullmatch(cell)) and not match[1].isdigit():
        with suppress(InputError):  # a list of numbers, or a version
            value = spelling.number(match[1])
            if "," in cell or value != float(match[1] if cell.count(".") < 2 else "nan"):
                return repr(value).removesuffix(".0") + (match[2] or "")
    return cell
