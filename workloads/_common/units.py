"""Durations and memory sizes, as people write them in configs and options, and amounts as they read them."""

import math
import re

from workloads.errors import InputError

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0
WEEK = 7 * DAY

_SECONDS = {"": 1.0, "s": 1.0, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_MEGABYTES = {"": 1.0, "k": 1 / 1024, "m": 1.0, "g": 1024.0, "t": 1024.0**2}
_NUMBER = r"(\d+(?:\.\d*)?(?:e[+-]?\d+)?|\.\d+)"
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d(?:\.\d+)?)")


def parse_duration(value: object) -> float:
    """Seconds, from a number of seconds or text such as 90m, 12h, 7d or 1-00:00:00."""
    text = str(value).strip().lower()
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return days * DAY + hours * HOUR + minutes * MINUTE + seconds
    return _scaled(value, rf"{_NUMBER}\s*(s|min|m|h|d|w|)", _SECONDS, "a duration. Write 3600, 90m, 12h or 1-00:00:00")


def parse_memory(value: object) -> float:
    """Megabytes of 1024 KB, as Slurm counts them, from a number of megabytes or text such as 2GB."""
    return _scaled(value, rf"{_NUMBER}\s*(?:([kmgt])(?:i?b)?)?", _MEGABYTES, "a memory size. Write 512MB or 2GB")


def _scaled(value: object, pattern: str, units: dict[str, float], expected: str) -> float:
    match = re.fullmatch(pattern, str(value).strip().lower())
    if match is None or not math.isfinite(amount := float(match[1]) * units[match[2] or ""]):
        raise InputError(f"{value!r} is not {expected}.")
    return amount


def format_duration(seconds: float) -> str:
    """A duration for people to read, in the largest unit that suits it."""
    for unit, size, least in (("d", DAY, 2 * DAY), ("h", HOUR, 2 * HOUR), ("min", MINUTE, 5 * MINUTE)):
        if abs(seconds) >= least:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.1f} s"


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 job", "2 jobs"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
