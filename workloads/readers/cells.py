"""Turns the text of a table's cells into values, a column at a time."""

import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from workloads._common.csv_text import unguard_text
from workloads._common.units import HOUR, MINUTE, parse_duration, parse_memory
from workloads.errors import InputError
from workloads.readers.delimited import Row
from workloads.readers.fields import Choice
from workloads.readers.log import LATEST_TIME
from workloads.readers.plain_cells import parse_plain
from workloads.readers.slurm.cells import PARSERS
from workloads.readers.spelling import Spelling
from workloads.table import Column

_ROWS_AT_ONCE = 600  # more would set off the garbage collector
_NOT_KNOWN = {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n", "none", "unknown"}
_NOT_KNOWN |= {"unlimited", "inf", "infinite", "partition_limit", "invalid"}
_NO_LABEL = {"(null)", "NULL", "\\N"}
_FLAGS = {"true": 1, "yes": 1, "y": 1, "t": 1, "1": 1, "1.0": 1, "false": 0, "no": 0, "n": 0, "f": 0, "0": 0, "0.0": 0}
_STATES = {"pass": "completed", "done": "completed", "complete": "completed", "canceled": "cancelled"}
_STATES |= {"out_of_me": "out_of_memory", "oom": "out_of_memory", "cd": "completed", "ca": "cancelled", "f": "failed"}
_STATES |= {"to": "timeout", "pd": "pending", "r": "running", "rq": "requeued", "nf": "node_fail"}
_WITH_UNIT = re.compile(r"(.{1,40}?)\s*([A-Za-z]{1,3})")
_WORD = re.compile(r"[a-z_]*")
_WHOLE_FLOAT = re.compile(r"\d+[.,]0{1,2}")
_CLOCK = re.compile(r"(?:(\d{1,9})(?:-| days?,? \+?))?(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)")
_ROUNDED_EPOCH = re.compile(r"\s*\d[.,]\d{1,5}[eE]\+?0?9\s*")
_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)

Fields = dict[str, Column]
"""Each field's values. A kind with several values to a cell, such as a time and whether it is local, has 2 axes."""


class Cells:
    """The parsers of one table.

    `exact` leaves text as it is, for a table that this program wrote. `guarded` undoes the apostrophe that keeps a
    spreadsheet from taking text for a formula.
    """

    def __init__(
        self, *, slurm: bool = False, exact: bool = False, guarded: bool = True, spelling: Spelling | None = None
    ) -> None:
        self.slurm = slurm
        self.exact = exact
        self.spelling = spelling or Spelling()
        self.restore_text: Callable[[str], str] = unguard_text if guarded else str
        self.short_clocks: dict[str, str] = {}
        """By header, a cell such as 2:30 that was read as minutes and seconds."""

    def collect(self, where: str, chosen: Mapping[str, Choice], rows: Iterable[Row]) -> Fields:
        """Parse rows in batches, so that their text is never held all at once. `where` precedes a row's number."""
        batches: dict[str, list[Column]] = {field: [] for field in chosen}
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_AT_ONCE)):
            numbers, cells = zip(*batch, strict=True)
            for field, choice in chosen.items():
                texts, *twins = (list(map(itemgetter(place), cells)) for place in (choice.place, *choice.twins))
                for twin in twins:
                    check_twins(choice, texts, twin, where, numbers)
                batches[field].append(self.column(choice, texts, where, numbers))
        return {field: np.concatenate(batches.pop(field)) for field in chosen if batches[field]}

    def column(self, choice: Choice, cells: list[str], where: str, numbers: Sequence[int]) -> Column:
        """Parse one column, each distinct cell once. `numbers` are the cells' lines or rows."""
        if (plain := parse_plain(choice, cells)) is not None:
            return plain
        if choice.kind == "time" and sum(map(bool, map(_ROUNDED_EPOCH.fullmatch, cells))) > max(1, len(cells) / 2):
            raise InputError(
                f"{where} {numbers[0]}, {choice.header}: a spreadsheet has rounded the times to the like of "
                f"{cells[0][:20]!r}. Format the column as whole numbers, and save it again."
            )
        parse, kind = self._parser(choice)
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        values = []
        try:
            for cell in codes:
                values.append(parse(cell))
        except InputError as error:
            raise InputError(f"{where} {numbers[cells.index(cell)]}, {choice.header}: {error}") from None
        for doubt, cell in self.spelling.doubts.items():
            if doubt not in self.spelling.doubt_places:
                row = next((row for row, text in enumerate(cells) if cell in text), 0)
                self.spelling.doubt_places[doubt] = f"{where} {numbers[row]}, {choice.header}"
        rows = np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
        return (np.fromiter(values, object, len(values)) if kind is object else np.array(values, kind))[rows]

    def _parser(self, choice: Choice) -> tuple[Callable[[str], Any], type]:
        parsers: dict[str, tuple[Callable[[str], Any], type]] = {
            "id": (self._text, object),
            "text": (self._text, object),
            "label": (self._label, object),
            "name": (lambda cell: self._label(cell.strip(" ")), object),
            "state": (self._label if self.exact else _state, object),
            "time": (partial(self._time, unit=choice.unit or 1), float),
            "duration": (partial(self._duration, choice=choice), float),
            "memory": (partial(self._memory, unit=choice.unit or 1), float),
            "count": (self._count, float),
            "number": (self._number, float),
            "flag": (_flag, bool),
        }
        return (parsers | PARSERS)[choice.kind]

    def _text(self, cell: str) -> str:
        if self.exact:
            return self.restore_text(cell)
        text = self.restore_text(cell.strip())
        return "" if text in _NO_LABEL else text

    def _label(self, cell: str) -> str:
        text = self._text(cell)
        if not self.exact and not self.slurm and _WHOLE_FLOAT.fullmatch(text):  # a number that went through pandas
            text = text.rstrip("0")[:-1]
        return sys.intern(text if text.isascii() else unicodedata.normalize("NFC", text))

    def _number(self, cell: str) -> float:
        return math.nan if _is_unknown(cell) else self.spelling.number(cell)

    def _count(self, cell: str) -> float:
        text = cell.strip()
        if text[-1:] in ("K", "M"):  # sacct writes 1536 as 1.50K
            return float(np.rint(self._number(text[:-1]) * (1024 if text[-1] == "K" else 1024**2)))
        count = math.nan if _is_unknown(text) else self.spelling.whole_number(text)
        if count >= 2**31:
            raise InputError(f"{text[:40]!r} is too large. Write -1 or nothing for a size that is not known.")
        return count

    def _memory(self, cell: str, unit: float) -> float:
        if (sized := _WITH_UNIT.fullmatch(cell.strip())) and not _is_unknown(cell):
            return self._number(sized[1]) * parse_memory(f"1{sized[2]}")
        return self._number(cell) * unit

    def _duration(self, cell: str, choice: Choice) -> float:
        text = cell.strip()
        if clock := _CLOCK.fullmatch(text):
            days, hours, minutes, seconds = clock.groups()
            if hours is None and days:  # Slurm's days-hours:minutes
                hours, minutes, seconds = minutes, seconds[:2], "0"
            if hours is None and choice.unit in (MINUTE, HOUR):  # the unit is that of its first part
                return (int(minutes) + float(seconds.replace(",", ".")) / 60) * choice.unit
            if hours is None and seconds.isdigit():
                if not self.slurm:
                    raise InputError(
                        f"{text!r} could be hours:minutes or minutes:seconds. Write it like 01:30:00, "
                        f"or give the unit of its first part: --columns NAME={choice.header}:h (or :min)."
                    )
                if text != "0:00":
                    self.short_clocks[choice.header] = min(self.short_clocks.get(choice.header, text), text, key=len)
            return (
                int(days or 0) * 86400 + int(hours or 0) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
            )
        if text[-1:].isalpha() and not _is_unknown(text):
            return parse_duration(text[:40].replace(",", "."))
        return self._number(text) * (choice.unit or 1)

    def _time(self, cell: str, unit: float) -> tuple[float, bool]:
        """Seconds, and whether they are on a local clock."""
        text = cell.strip()
        if len(text) == 10 and unit == 1 and text.isascii() and text.isdigit():
            return float(text), False
        if text[4:5] == "-" == text[7:8] and "1900" < text < "3000":
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                pass
            else:
                local = moment.tzinfo is None
                return (moment - (_EPOCH if local else _EPOCH_UTC)).total_seconds(), local
        try:
            seconds = self._number(text) * unit
        except InputError:
            return self.spelling.date(text)[:2]
        if seconds > LATEST_TIME:
            raise InputError(f"{text[:40]!r} is too large for seconds. For milliseconds, use --columns submit=NAME:ms.")
        return seconds, False


def cell_text(value: object) -> str:
    """A value from JSON or a DataFrame, as a cell of text. A list of hosts or dependencies gets commas."""
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def check_twins(choice: Choice, cells: list[str], twin: list[str], where: str, numbers: Sequence[int]) -> None:
    """Refuse a column that comes twice with different cells."""
    for number, one, other in zip(numbers, cells, twin, strict=True):
        if one.strip() != other.strip():
            raise InputError(
                f"{where} {number}: the column {choice.header} comes twice, with {one[:40]!r} and {other[:40]!r}. "
                "Remove or rename one of them."
            )


def _is_unknown(cell: str) -> bool:
    # In fixed-width output, sacct ends with + what it had to cut.
    return cell.strip().lower() in _NOT_KNOWN or cell.endswith("+")


def _flag(cell: str) -> bool:
    if not _is_unknown(cell) and cell.strip().lower() not in _FLAGS:
        raise InputError(f"{cell[:40]!r} is neither true nor false.")
    return bool(_FLAGS.get(cell.strip().lower()))


def _state(cell: str) -> str:
    word = _WORD.findall(cell.strip().lower())[0].partition("_by_")[0]
    return "" if word in _NOT_KNOWN else sys.intern(_STATES.get(word, word))
