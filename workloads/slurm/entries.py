"""Slurm's named values, each of which remembers where it was written."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from workloads._common.hostlist import expand_hostlist
from workloads.errors import InputError
from workloads.readers.log import naming
from workloads.readers.slurm.values import slurm_seconds

_PAIR = re.compile(r'([^\s=]+)\s*=(?:\s*"([^"]*)"|\s+(?![^\s=]+\s*=)(\S+)|(\S*))\s*')
_SPACED_PAIR = re.compile(r"([^\s=]+)\s+=\s*(\S*)\s*")
_NUMBER = re.compile(r"\+?(?:[0-9]{1,20}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:[\s,.'][0-9]{3})+")
_NOT_SET = {"", "(null)", "n/a", "none"}
_ENDLESS = {"unlimited", "infinite", "-1"}


class Entry(NamedTuple):
    """One `Name=value`. `place` is its file and line, which its errors name."""

    name: str
    text: str
    place: str

    def __str__(self) -> str:
        return f"{self.name}={self.text}" if self.text else self.name

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {str(self)[:80]} {problem}")

    def count(self, least: int = 0, below: float = 1e10) -> int:
        """The value as a whole number, which a spreadsheet may have saved as 30.0, 3.0E+01, 30 000 or 30.500."""
        if re.fullmatch("[1-9][0-9]{0,2}[,.]000", self.text):
            raise self.error("is ambiguous: the mark could be for decimals or thousands. Save it without the mark.")
        text = re.sub("[^0-9]", "", self.text) if _GROUPED.fullmatch(self.text) else self.text
        number = float(text) if _NUMBER.fullmatch(text) else math.nan
        if not (least <= number < below and number.is_integer()):
            raise self.error(f"must be a whole number of at least {least}.")
        return int(number)

    def number(self) -> float:
        """The value as a number that is not negative."""
        if not _NUMBER.fullmatch(self.text):
            raise self.error("must be a number, such as 1.0.")
        return float(self.text)

    def duration(self) -> float:
        """Seconds; infinite for UNLIMITED."""
        seconds = math.inf if self.text.lower() in _ENDLESS else slurm_seconds(self.text)
        if seconds is None:
            raise self.error("is not a time. Write minutes, or the like of 12:00:00 or 7-0.")
        return seconds

    def hosts(self) -> list[str]:
        with naming(self.place):
            return expand_hostlist(self.text)

    def items(self) -> list[Entry]:
        """The parts of a list such as `bf_continue,bf_window=60`."""
        parts = (item.partition("=") for item in self.text.split(",") if item.strip())
        return [Entry(name.strip(), text.strip(), self.place) for name, _, text in parts]


class Entries(dict[str, Entry]):
    """Entries by name in lower case, as Slurm ignores case. The last of a name counts."""

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Entries:
        return cls({entry.name.lower(): entry for entry in entries})

    def find(self, *names: str) -> Entry | None:
        """The first of these that has a value."""
        return next((self[name] for name in names if name in self and self[name].text.lower() not in _NOT_SET), None)

    def text(self, *names: str) -> str:
        entry = self.find(*names)
        return entry.text if entry else ""

    def count(self, *names: str, default: int = 0, least: int = 0) -> int:
        entry = self.find(*names)
        return entry.count(least) if entry else default

    def limit(self, *names: str) -> Entry | None:
        """Like `find`, but UNLIMITED is no value either."""
        entry = self.find(*names)
        return entry if entry and entry.text.lower() not in _ENDLESS else None

    def is_yes(self, name: str) -> bool:
        return self.text(name).lower() in ("yes", "true", "1")

    def within(self, name: str) -> Entries:
        """The parts of an entry that is a list."""
        entry = self.find(name)
        return Entries.of(entry.items() if entry else ())


def parse_pairs(line: str, place: str) -> list[Entry]:
    """The entries of `Name=value Other = "a b"`."""
    entries, position, line = [], 0, line.strip()
    while position < len(line):
        match = None if '"' in line else _SPACED_PAIR.match(line, position)
        match = match or _PAIR.match(line, position)
        if match:
            entries.append(Entry(match[1], match[match.lastindex or 2], place))
            position = match.end()
        elif entries:  # the rest belongs to the last value, as in `Reason=bad disk` or a list with spaces
            word = line[position:].split(maxsplit=1)[0]
            entries[-1] = entries[-1]._replace(text=f"{entries[-1].text} {word}")
            position = len(line) - len(line[position + len(word) :].lstrip())
        else:
            raise InputError(f"{place}: expected Name=value, not {line[:40]!r}. Check that it is the right file.")
    return entries
