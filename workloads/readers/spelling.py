"""How one file spells numbers and dates. `1,234` and `01/02/2024` are settled by its other cells, or refused."""

import re

from workloads._common.dates import Reading, readings
from workloads.errors import InputError

_SPACERS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": " ", "'": " "})
_SPACED = re.compile(r"[+-]?\d{1,3}(?:\s\d{3})+(?:[.,]\d*)?")
_SHORT_DATE = re.compile(r"\s*(\d\d)([/-])(\d\d)\2(\d\d)(?![\d/-])")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_BY_DECIMAL_MARK = {
    decimal: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d*)(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


class Spelling:
    """Learns from the cells that can be read one way only. Ask `needs_second_pass` once all have been seen."""

    def __init__(self, *, point_is_sure: bool = True) -> None:
        self.point_is_sure = point_is_sure
        """False for a table with semicolons, in which `1.234` may well be over a thousand."""
        self.decimal_marks: set[str] = set()
        self.day_first: bool | None = None
        self.doubts: dict[str, str] = {}
        """The first cell that was guessed at, by kind: "number", "date" or "year"."""
        self.doubt_places: dict[str, str] = {}
        self._short_dates: set[tuple[int, int, int]] = set()

    def number(self, text: str) -> float:
        """Parse a number with either decimal mark and any grouping."""
        if text.isascii() and text.isdigit():
            return float(text)
        text = text.translate(_SPACERS).strip()
        if _SPACED.fullmatch(text):
            text = "".join(text.split())
        marks = [mark for mark, form in _BY_DECIMAL_MARK.items() if len(text) < 400 and form.fullmatch(text)]
        if len(marks) == 1:
            self.decimal_marks.add(marks[0])
        elif marks and _EITHER.fullmatch(text):
            marks = [self._decimal_mark_of(text)]
        try:
            return float(text.replace("," if marks[0] == "." else ".", "").replace(",", "."))
        except (ValueError, IndexError):
            raise InputError(f"{text[:40]!r} is not a number.") from None

    def whole_number(self, text: str) -> float:
        """A count has no fraction, so 1.024 can only be over a thousand."""
        if _EITHER.fullmatch(text) and not text.endswith("000") and ("," in text or not self.point_is_sure):
            self.decimal_marks.add("." if "," in text else ",")
            return float(text.replace(",", "").replace(".", ""))
        number = self.number(text)
        if number % 1:
            raise InputError(f"{text[:40]!r} is not a whole number.")
        return number

    def date(self, text: str) -> Reading:
        """Parse a date, in the order of day and month that the file has shown so far."""
        if short := _SHORT_DATE.match(text):
            self._short_dates.add((int(short[1]), int(short[3]), int(short[4])))
            self.doubts.setdefault("year", text)
        found = readings(text)
        if len(found) == 2:
            if self.day_first is None:
                self.doubts.setdefault("date", text)
            return found[self.day_first is False]
        if (day_first := found[0].day_first) is not None:
            if self.day_first not in (None, day_first):
                raise InputError(f"{text!r} has day and month the other way round from earlier dates. Use 2024-01-31.")
            self.day_first = day_first
        return found[0]

    def locate_doubts(self, place: str) -> None:
        """Say where the cells just read stand, for the message if one stays ambiguous."""
        for kind in self.doubts:
            self.doubt_places.setdefault(kind, place)

    def needs_second_pass(self) -> bool:
        """Whether cells were guessed at that can now be read for sure. If they still cannot, that is an error."""
        if "year" in self.doubts:
            if self._year_could_be_first():
                raise self._ambiguous("year", "the year or the day could come first. Write dates like 2024-01-31")
            del self.doubts["year"]
        if "date" in self.doubts and self.day_first is None:
            raise self._ambiguous("date", "the day or the month could come first. Write dates like 2024-01-31 08:00:00")
        if "number" in self.doubts and len(self.decimal_marks) != 1:
            raise self._ambiguous(
                "number", "the mark could be for decimals or thousands. Save numbers without grouping"
            )
        return bool(self.doubts) or (self.point_is_sure and self.decimal_marks == {","})

    def _year_could_be_first(self) -> bool:
        """In a log, days vary more than years do, so 14/03/24 and 15/03/24 are two days of 2024."""
        firsts, middles, lasts = map(set, zip(*self._short_dates, strict=True))
        return max(middles) <= 12 and min(lasts) >= 1 and max(lasts) <= 31 and len(firsts) <= len(lasts)

    def _decimal_mark_of(self, text: str) -> str:
        if len(self.decimal_marks) == 1:
            return next(iter(self.decimal_marks))
        if "," in text or not self.point_is_sure:
            self.doubts.setdefault("number", text)
        return "."

    def _ambiguous(self, kind: str, reason: str) -> InputError:
        return InputError(f"{self.doubt_places[kind]}: {self.doubts[kind]!r} is ambiguous: {reason}.")
