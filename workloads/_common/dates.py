"""Dates as logs and people write them, and the step from a local clock to seconds since the Unix epoch."""

import re
from datetime import UTC, datetime, timedelta, timezone as fixed_zone, tzinfo
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

import numpy as np

from workloads.errors import InputError
from workloads.table import Column

_EPOCH = datetime(1970, 1, 1)
_YEARS = range(1900, 3001)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_OFFSET = r"(?:z|utc|gmt|(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)"
_TIME = re.compile(
    r"(?:(?<=\d)[t_-]|\s|^)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    rf"(?:\s?(?P<half>[ap])\.?m\.?)?(?:\s?(?P<zone>{_OFFSET}))?(?=\s|$)"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)t(\d\d):?(\d\d):?(\d\d)")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_QUARTER_HOUR = 900  # every change of a clock falls on one


class Reading(NamedTuple):
    """One way to read a date."""

    seconds: float
    """Since the epoch if the date has an offset; else as if its clock showed UTC."""
    local: bool
    """Whether it has no offset."""
    day_first: bool | None
    """The order that this reading takes 01/02/2024 to be in; None if the spelling leaves no choice."""


def parse_date(text: str, timezone: str | None = None) -> float:
    """Seconds since the epoch, from that number or a date. A date with no offset is in `timezone`, by default UTC."""
    text = str(text).strip()
    zone = find_zone(timezone)
    if re.fullmatch(r"[0-9]{9,11}(\.[0-9]*)?", text):
        return float(text)
    first, *others = readings(text)
    if others:
        raise InputError(f"{text!r} could have the day or the month first. Write it like 2024-01-31T08:00:00.")
    return float(local_to_epoch(np.array([first.seconds]), zone)[0][0]) if first.local else first.seconds


def readings(text: str) -> list[Reading]:
    """What `text` can mean: one time, or two if the day and the month could be either way round."""
    try:
        found = _readings(text)
    except ValueError:
        found = []
    if not found:
        raise InputError(f"{text[:60]!r} is not a date. Write it like 2024-01-31T08:00:00, or as epoch seconds.")
    return found


@cache
def find_zone(name: str | None) -> tzinfo:
    """The zone with this name, such as Europe/Oslo, or this offset, such as +01:00. None is UTC."""
    if name is None:
        return UTC
    if (offset := re.fullmatch(_OFFSET, name.strip().lower())) and int(offset["hours"] or 0) < 24:
        return fixed_zone(timedelta(seconds=_offset_seconds(offset)))
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if name.lower() in known:
        return zoneinfo.ZoneInfo(known[name.lower()])
    close = get_close_matches(name.lower(), known, n=1, cutoff=0.8)
    hint = f"Did you mean {known[close[0]]!r}?" if close else "Write it like Europe/Oslo or +01:00."
    raise InputError(f"Unknown time zone {name!r}. {hint}")


def local_to_epoch(clock: Column, zone: tzinfo) -> tuple[Column, Column]:
    """The earlier and the later instant at which a local clock showed these times. They differ when it was put back."""
    if (fixed := zone.utcoffset(None)) is not None:
        return clock - fixed.total_seconds(), clock - fixed.total_seconds()
    quarters, codes = np.unique(np.nan_to_num(clock) // _QUARTER_HOUR, return_inverse=True)
    moments = [_EPOCH + timedelta(seconds=quarter * _QUARTER_HOUR) for quarter in quarters.tolist()]
    before, after = (
        np.array([(zone.utcoffset(moment.replace(fold=fold)) or timedelta()).total_seconds() for moment in moments])
        for fold in (0, 1)
    )
    return clock - before[codes], clock - np.minimum(before, after)[codes]


def _readings(text: str) -> list[Reading]:
    if len(text) > 60:
        return []
    text = _COMPACT.sub(r"\1-\2-\3 \4:\5:\6", " ".join(text.lower().split()))
    time = _TIME.search(text)
    since_midnight = _time_of_day(time) if time else 0.0
    found: dict[float, Reading] = {}
    for (year, month, day), day_first in _orders(f"{text[: time.start()]} {text[time.end() :]}" if time else text):
        try:
            seconds = (datetime(year, month, day) - _EPOCH).total_seconds() + since_midnight
        except (ValueError, OverflowError):
            continue
        if year in _YEARS:
            found[seconds] = Reading(seconds, not (time and time["zone"]), None if seconds in found else day_first)
    return list(found.values())


def _time_of_day(time: re.Match[str]) -> float:
    hour, minute, second = int(time["hour"]), int(time["minute"]), float((time["second"] or "0").replace(",", "."))
    if hour > (12 if time["half"] else 24) or minute > 59 or second >= 61:
        raise ValueError(time[0])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "p")
    return hour * 3600 + minute * 60 + second - _offset_seconds(time)


def _offset_seconds(match: re.Match[str]) -> int:
    return (-1 if match["sign"] == "-" else 1) * (int(match["hours"] or 0) * 3600 + int(match["minutes"] or 0) * 60)


def _orders(text: str) -> list[tuple[tuple[int, int, int], bool | None]]:
    """Each (year, month, day) that a date with no time of day could be."""
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\bat\b", "", _WEEKDAY.sub("", text))
    parts = [part for part in re.split(r"[-/.,\s]+", text) if part]
    if len(parts) != 3:
        return []
    named = [
        (place, number)
        for place, part in enumerate(parts)
        for number, month in enumerate(_MONTHS, 1)
        if len(part) >= 3 and month.startswith(part)
    ]
    if named:
        place, month = named[0]
        day, year = sorted(parts[:place] + parts[place + 1 :], key=lambda part: len(part) == 4)
        return [((_year(year), month, int(day)), None)]
    if len(parts[0]) == 4:
        return [((int(parts[0]), int(parts[1]), int(parts[2])), None)]
    first, second, last = int(parts[0]), int(parts[1]), _year(parts[2])
    if "." in text:  # nobody puts the month first with dots
        return [((last, second, first), None)]
    return [((last, second, first), True), ((last, first, second), False)]


def _year(text: str) -> int:
    year = int(text)
    return year + (1900 if year >= 70 else 2000) if len(text) == 2 else year
